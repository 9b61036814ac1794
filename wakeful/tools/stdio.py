"""Serving MCP over standard input and output."""

import sys
from collections import deque
from collections.abc import AsyncIterator
from typing import Any, cast

import anyio
from mcp import types
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server
from mcp.shared.message import SessionMessage

from wakeful.tools.mcp_server import arguments_as_sent

LAST_ANSWER_SECONDS = 60


async def serve_stdio(server: Server[Any]) -> None:
    """The SDK drops its unanswered requests when the input ends, so that end is held back."""
    unanswered: set[object] = set()
    to_server, requests = anyio.create_memory_object_stream[SessionMessage | Exception]()
    answers, from_server = anyio.create_memory_object_stream[SessionMessage]()
    lines: deque[str] = deque()

    async def read_lines() -> AsyncIterator[str]:
        async for line in anyio.wrap_file(sys.stdin.buffer):
            lines.append(line.decode(errors="replace"))
            yield lines[-1]

    async def carry_requests() -> None:
        async with to_server:
            async for item in incoming:
                line = lines.popleft()  # The SDK makes one item of each line.
                match getattr(item, "message", None):
                    case types.JSONRPCRequest(id=id, params=dict(params)) if '"data"' in line:
                        params["arguments"] = arguments_as_sent(line)
                        unanswered.add(id)
                    case types.JSONRPCRequest(id=id):
                        unanswered.add(id)
                    case types.JSONRPCNotification(params={"requestId": int(id) | str(id)}):
                        unanswered.discard(id)  # It is cancelled, so it gets no answer.
                await to_server.send(item)
            with anyio.move_on_after(LAST_ANSWER_SECONDS):
                while unanswered:
                    await anyio.sleep(0.01)

    async def carry_answers() -> None:
        async with outgoing, from_server:
            async for item in from_server:
                await outgoing.send(item)
                if isinstance(item.message, types.JSONRPCResponse | types.JSONRPCError):
                    unanswered.discard(item.message.id)

    stdin = cast(Any, read_lines())
    async with stdio_server(stdin) as (incoming, outgoing), anyio.create_task_group() as tasks:
        tasks.start_soon(carry_requests)
        tasks.start_soon(carry_answers)
        async with answers:
            await server.run(requests, answers, server.create_initialization_options())

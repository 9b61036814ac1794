"""Serving MCP over standard input and output."""

from typing import Any

import anyio
from mcp import types
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server
from mcp.shared.message import SessionMessage

LAST_ANSWER_SECONDS = 60


async def serve_stdio(server: Server[Any]) -> None:
    """The SDK drops its unanswered requests when the input ends, so that end is held back."""
    unanswered: set[object] = set()
    to_server, requests = anyio.create_memory_object_stream[SessionMessage | Exception]()
    answers, from_server = anyio.create_memory_object_stream[SessionMessage]()

    async def carry_requests() -> None:
        async with to_server:
            async for item in incoming:
                match getattr(item, "message", None):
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

    async with stdio_server() as (incoming, outgoing), anyio.create_task_group() as tasks:
        tasks.start_soon(carry_requests)
        tasks.start_soon(carry_answers)
        async with answers:
            await server.run(requests, answers, server.create_initialization_options())

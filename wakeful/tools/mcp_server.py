"""The tools as an MCP server, over HTTP and over standard input and output."""

import sys
from collections import deque
from collections.abc import AsyncIterator, Callable, Mapping
from importlib.metadata import version
from typing import Any, cast

import anyio
from django.conf import settings
from django.db import DatabaseError
from mcp import types
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server
from mcp.server.transport_security import TransportSecuritySettings
from mcp.shared.message import SessionMessage

from wakeful import exact_json
from wakeful.auth.callers import Caller
from wakeful.db.connections import in_thread
from wakeful.errors import Refusal
from wakeful.runners.mcp_config import SESSION_ARGUMENT
from wakeful.tools.registry import Result, Tool, call_tool, tools_of

Context = ServerRequestContext[Any, Any]

INSTRUCTIONS = (
    "Wakeful wakes you, or a conversation, later. Don't wait or poll: set a wake-up and end your "
    "turn. Tell the person the local time in the result, and any warning."
)

LAST_ANSWER_SECONDS = 60


def mcp_server(
    caller_of: Callable[[Context], Caller],
    placed: Callable[[Caller, Mapping[str, Any]], Caller] = lambda caller, meta: caller,
) -> Server[Any]:
    """Build the MCP server. `placed` adds the folder and session to a caller, from `_meta`.

    This uses the SDK's low-level server, since the high-level one validates arguments more strictly
    than Wakeful does.
    """

    async def list_tools(context: Context, params: object) -> types.ListToolsResult:
        def offer() -> list[types.Tool]:
            caller = caller_of(context)
            return [_declared(each, caller, not context.request) for each in tools_of(caller)]

        try:
            return types.ListToolsResult(tools=await in_thread(offer))
        except (Refusal, DatabaseError):
            return types.ListToolsResult(tools=[])

    async def call(context: Context, params: types.CallToolRequestParams) -> types.CallToolResult:
        key = context.request.headers.get("idempotency-key") if context.request else None
        arguments = params.arguments
        if context.request and arguments and "data" in arguments:
            arguments = arguments_as_sent(await context.request.body())

        meta: dict[str, Any] = dict(params.meta or {})
        if arguments and SESSION_ARGUMENT in arguments:
            meta[SESSION_ARGUMENT] = arguments.pop(SESSION_ARGUMENT)

        def run() -> Result:
            caller = placed(caller_of(context), meta)
            return call_tool(caller, params.name, arguments, key)

        try:
            result = await in_thread(run)
        except Refusal as refusal:
            result = {"success": False, **refusal.as_json()}
        return _answer(result)

    return Server(
        "wakeful",
        version=version("wakeful"),
        instructions=INSTRUCTIONS,
        on_list_tools=list_tools,
        on_call_tool=call,
    )


def http_app() -> Any:
    """Build the ASGI app for /mcp. It expects the caller in each request's state."""
    origins = [settings.WAKEFUL_URL, "http://localhost:*", "http://127.0.0.1:*"]
    # A DNS rebinding attack has no key to send, so the Host header needs no check.
    security = TransportSecuritySettings(validate_host=False, allowed_origins=origins)
    server = mcp_server(lambda context: context.request.state.caller)  # type: ignore[union-attr]
    return server.streamable_http_app(
        stateless_http=True, json_response=True, transport_security=security
    )


def arguments_as_sent(request: bytes | str) -> Any:
    """Parse a call's arguments again, since the SDK has rounded the numbers in their `data`."""
    return exact_json.loads(request)["params"].get("arguments")


def _declared(tool: Tool, caller: Caller, is_local: bool) -> types.Tool:
    # Allow extra arguments locally: Gemini CLI validates after its hook has added the session.
    is_open = {"additionalProperties": True} if is_local else {}
    return types.Tool(
        name=tool.name,
        description=tool.description,
        input_schema=tool.schema(caller.is_a_user) | is_open,
        # Without these hints, Codex asks before each call, or refuses it when unattended.
        annotations=types.ToolAnnotations(
            read_only_hint=tool.read_only, destructive_hint=False, open_world_hint=False
        ),
    )


def _answer(result: Result) -> types.CallToolResult:
    return types.CallToolResult(
        content=[types.TextContent(text=exact_json.dumps(result))],
        structured_content=result,
        is_error=not result["success"],
    )


async def serve_stdio(server: Server[Any]) -> None:
    """Serve MCP on standard input and output.

    The SDK drops unanswered requests at the end of input, so that is delayed until they finish.
    """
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
                        unanswered.discard(id)  # A cancelled request gets no answer.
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

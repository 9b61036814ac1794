"""Requests that are served outside Django: a worker's long poll for a run, and /mcp."""

import asyncio
from functools import cached_property
from importlib import import_module
from typing import cast

from project.front_door import (
    Answer,
    App,
    Receive,
    Scope,
    Send,
    answer_of,
    replaying,
    send_all,
    send_refusal,
)
from wakeful.auth.authentication import bearer_in, count_call
from wakeful.auth.callers import Caller
from wakeful.auth.tokens import identify
from wakeful.cluster.claim_watcher import ClaimWatcher
from wakeful.db.connections import in_thread
from wakeful.errors import Refusal, Unauthenticated
from wakeful.runs.api.executions import WAIT_HEADER

CLAIM_PATH = "/api/executions/claim"


class ClaimDoor:
    """Holds a worker's claim open, without a thread, and repeats it when its agent has work."""

    def __init__(self, app: App) -> None:
        self.app, self.closing = app, asyncio.Event()

    @cached_property
    def watcher(self) -> ClaimWatcher:
        """Start the watcher at the first long poll, since it takes two database connections."""
        watcher = ClaimWatcher()
        watcher.start()
        return watcher

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope.get("path") != CLAIM_PATH:
            await self.app(scope, receive, send)
            return
        request, clock = await receive(), asyncio.get_running_loop().time
        began = clock()
        while True:
            answer = await answer_of(self.app, scope, replaying(request, receive))
            if not (wait := _take_wait(answer)):
                break
            agent_id, seconds_left = int(wait[0]), began + float(wait[1]) - clock()
            if not await self._wait_for_work(agent_id, seconds_left, receive):
                break
        await send_all(send, answer)

    async def _wait_for_work(self, agent_id: int, seconds: float, receive: Receive) -> bool:
        """Return True once the agent has work, or False on timeout, disconnect or shutdown."""
        loop, has_work = asyncio.get_running_loop(), asyncio.Event()
        ends = [asyncio.ensure_future(e) for e in (has_work.wait(), receive(), self.closing.wait())]
        try:
            with self.watcher.watching(agent_id, lambda: loop.call_soon_threadsafe(has_work.set)):
                done, _ = await asyncio.wait(ends, timeout=seconds, return_when="FIRST_COMPLETED")
        finally:
            for each in ends:
                each.cancel()
        return done == {ends[0]}


def _take_wait(answer: Answer) -> list[bytes]:
    """Remove the view's wait header, and return its agent id and seconds, or [] if it has none."""
    headers, name = answer[0]["headers"], WAIT_HEADER.lower().encode()
    if value := dict(headers).get(name, b""):
        headers.remove((name, value))
    return list(value.split())


class NotAllowed(Refusal):
    status, code, headers = 405, "method_not_allowed", {"Allow": "POST"}


class McpDoor:
    """Authenticates requests to /mcp, and passes them to the MCP app."""

    def __init__(self, others: App) -> None:
        self.others = others
        self.mcp: asyncio.Task[App] | None = None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope.get("path") not in ("/mcp", "/mcp/"):
            return await self.others(scope, receive, send)
        # GET opens a stream, which Wakeful never uses, and which would hold a request slot.
        if scope["method"] == "GET":
            return await send_refusal(send, NotAllowed("Send MCP's requests with POST."))
        header = dict(scope["headers"]).get(b"authorization", b"").decode("latin-1")
        try:
            if not (bearer := bearer_in(header)):
                raise Unauthenticated(Unauthenticated.NO_KEY)
            caller = await in_thread(lambda: _admit(bearer))
        except Refusal as refusal:
            return await send_refusal(send, refusal)
        self.mcp = self.mcp or asyncio.create_task(self._start())
        app = await asyncio.shield(self.mcp)
        return await app(scope | {"path": "/mcp", "state": {"caller": caller}}, receive, send)

    async def _start(self) -> App:
        """Start the MCP app. The SDK is loaded only now, as many servers never need its 40 MB."""
        module = await asyncio.to_thread(import_module, "wakeful.tools.mcp_server")
        app, is_started = module.http_app(), asyncio.Event()

        async def live() -> None:
            async with app.router.lifespan_context(app):
                is_started.set()
                await asyncio.Future()

        self.life = asyncio.create_task(live())
        await is_started.wait()
        return cast(App, app)


def _admit(bearer: str) -> Caller:
    caller = identify(bearer)
    count_call(caller, bearer)
    return caller

"""/mcp, beside Django in one server. Django's middleware never sees these requests."""

import asyncio
from importlib import import_module
from typing import cast

from project.front_door import App, Receive, Scope, Send, send_refusal
from wakeful.auth.authentication import bearer_in, count_call
from wakeful.auth.callers import Caller
from wakeful.auth.tokens import identify
from wakeful.db.threads import in_thread
from wakeful.errors import Refusal, Unauthenticated


class NotAllowed(Refusal):
    status, code, headers = 405, "method_not_allowed", {"Allow": "POST"}


class McpDoor:
    def __init__(self, others: App) -> None:
        self.others = others
        self.mcp: asyncio.Task[App] | None = None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope.get("path") not in ("/mcp", "/mcp/"):
            return await self.others(scope, receive, send)
        if scope["method"] == "GET":  # Nothing is ever streamed, and a stream would take a place.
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
        """Load the SDK at the first call, since it takes 40 MB that many servers never need."""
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
    count_call(caller := identify(bearer), bearer)
    return caller

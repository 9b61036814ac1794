"""/mcp, beside Django in one server. Django's middleware never sees these requests."""

from typing import cast

from django.conf import settings
from mcp.server.transport_security import TransportSecuritySettings

from project.front_door import App, Receive, Scope, Send, send_refusal
from wakeful.auth.authentication import bearer_in, count_call
from wakeful.auth.callers import Caller
from wakeful.auth.tokens import identify
from wakeful.db.threads import in_thread
from wakeful.errors import Refusal, Unauthenticated
from wakeful.tools.mcp_server import mcp_server


class NotAllowed(Refusal):
    status, code, headers = 405, "method_not_allowed", {"Allow": "POST"}


class McpDoor:
    def __init__(self, others: App) -> None:
        self.others = others
        origins = [settings.WAKEFUL_URL, "http://localhost:*", "http://127.0.0.1:*"]
        # A rebound name has no key to send, so the Host header needs no check.
        security = TransportSecuritySettings(validate_host=False, allowed_origins=origins)
        server = mcp_server(lambda context: context.request.state.caller)  # type: ignore[union-attr]
        app = server.streamable_http_app(
            stateless_http=True, json_response=True, transport_security=security
        )
        self.mcp = cast(App, app)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self.mcp(scope, receive, send)
        if scope["path"] not in ("/mcp", "/mcp/"):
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
        return await self.mcp(scope | {"path": "/mcp", "state": {"caller": caller}}, receive, send)


def _admit(bearer: str) -> Caller:
    count_call(caller := identify(bearer), bearer)
    return caller

"""What every HTTP request passes before it costs a thread and a database connection."""

import asyncio
import json
from collections.abc import Awaitable, Callable, Mapping
from typing import Any

from wakeful.errors import Refusal, TooLarge
from wakeful.events import HOOKS, LARGEST_DELIVERY

Scope = dict[str, Any]
Headers = list[tuple[bytes, bytes]]
Receive = Callable[[], Awaitable[Mapping[str, Any]]]
Send = Callable[[Mapping[str, Any]], Awaitable[None]]
App = Callable[[Scope, Receive, Send], Awaitable[None]]

AT_ONCE = 16
"""Each request in Django holds a connection, of which PostgreSQL allows 100 in all."""


class FrontDoor:
    """Reads the body, up to its limit, then lets a bounded number of requests in at once."""

    def __init__(self, app: App) -> None:
        self.app = app
        self.places = asyncio.Semaphore(AT_ONCE)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        largest = LARGEST_DELIVERY if scope["path"].startswith(HOOKS) else TooLarge.LARGEST_BODY
        try:
            unread = [await _whole_body(receive, largest)]
        except TooLarge as refusal:
            return await send_refusal(send, refusal)

        async def replay() -> Mapping[str, Any]:
            return unread.pop() if unread else await receive()

        headers = _for_wsgi(scope["headers"], len(unread[0].get("body", b"")))
        async with self.places:
            return await self.app(scope | {"headers": headers}, replay, send)


def _for_wsgi(headers: Headers, length: int) -> Headers:
    """WSGI reads no body without a length, and takes X_Forwarded_Proto for X-Forwarded-Proto."""
    kept = [each for each in headers if each[0] != b"content-length" and b"_" not in each[0]]
    return [*kept, (b"content-length", b"%d" % length)]


async def _whole_body(receive: Receive, largest: int) -> Mapping[str, Any]:
    body = bytearray()
    while (message := await receive())["type"] == "http.request":
        body += message.get("body", b"")
        TooLarge.check(body, largest)
        if not message.get("more_body"):
            return {"type": "http.request", "body": bytes(body)}
    return message


async def send_refusal(send: Send, refusal: Refusal) -> None:
    named = {"Content-Type": "application/json", **refusal.headers}
    headers = [(name.lower().encode(), value.encode()) for name, value in named.items()]
    await send({"type": "http.response.start", "status": refusal.status, "headers": headers})
    await send({"type": "http.response.body", "body": json.dumps(refusal.as_json()).encode()})

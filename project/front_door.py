"""ASGI layers that limit the size and number of requests, and run Django in a thread pool."""

import asyncio
import json
from collections.abc import Awaitable, Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from contextvars import copy_context
from io import BytesIO
from typing import Any

from a2wsgi.wsgi import build_environ

from wakeful.errors import Refusal, TooLarge
from wakeful.events import HOOKS, LARGEST_DELIVERY

Scope = dict[str, Any]
Headers = list[tuple[bytes, bytes]]
Receive = Callable[[], Awaitable[Mapping[str, Any]]]
Send = Callable[[Mapping[str, Any]], Awaitable[None]]
App = Callable[[Scope, Receive, Send], Awaitable[None]]
Answer = list[Mapping[str, Any]]

NO_BODY = {"type": "http.request", "body": b""}
AT_ONCE = 16
"""The limit on concurrent requests. Each holds a connection, and PostgreSQL allows only 100."""


class FrontDoor:
    """Reads each request's whole body before passing it on, and refuses one that is too large."""

    def __init__(self, app: App) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        largest = TooLarge.LARGEST_BODY
        if scope["path"].startswith(HOOKS):
            # Webhook bodies may be large, so check the token with OPTIONS before reading one.
            inquiry = scope | {"method": "OPTIONS", "headers": _for_wsgi(scope["headers"], 0)}
            answer = await answer_of(self.app, inquiry, replaying(NO_BODY, receive))
            if answer[0]["status"] != 204:
                return await send_all(send, answer)
            largest = LARGEST_DELIVERY
        try:
            request = await _whole_body(receive, largest)
        except TooLarge as refusal:
            return await send_refusal(send, refusal)
        if "body" in request:  # There is no body if the client disconnected while sending it.
            headers = _for_wsgi(scope["headers"], len(request["body"]))
            await self.app(scope | {"headers": headers}, replaying(request, receive), send)
        return None


class RequestLimit:
    """Limits how many requests are handled at once."""

    def __init__(self, app: App) -> None:
        self.app, self.slots = app, asyncio.Semaphore(AT_ONCE)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        async with self.slots:
            answer = await answer_of(self.app, scope, receive)
        # Send after releasing the semaphore, so that a client that stops reading blocks nobody.
        return await send_all(send, answer)


class InThreads:
    """Serves a WSGI app from a pool of threads, each of which keeps its database connection.

    Django's own ASGI handler makes a thread and a connection for each request, which takes longer
    than most requests do. Bodies are not streamed, so each crosses between threads only once.
    """

    def __init__(self, app: Any) -> None:
        self.app, self.threads = app, ThreadPoolExecutor(AT_ONCE)

    async def __call__(self, scope: Any, receive: Receive, send: Send) -> None:
        if scope["type"] == "http":
            body: Any = BytesIO((await receive())["body"])
            work = self.threads.submit(copy_context().run, self._serve, build_environ(scope, body))
            await send_all(send, await asyncio.wrap_future(work))

    def _serve(self, environ: Any) -> Answer:
        answer: Answer = []

        def start(status: str, named: list[tuple[str, str]]) -> None:
            headers = [(n.lower().encode(), value.strip().encode("latin-1")) for n, value in named]
            answer.append(
                {"type": "http.response.start", "status": int(status[:3]), "headers": headers}
            )

        with closing(self.app(environ, start)) as chunks:
            return [*answer, {"type": "http.response.body", "body": b"".join(chunks)}]


async def answer_of(app: App, scope: Scope, receive: Receive) -> Answer:
    """Call the app, and return its response messages instead of sending them."""
    answer: Answer = []

    async def keep(message: Mapping[str, Any]) -> None:
        answer.append(message)

    await app(scope, receive, keep)
    return answer


async def send_all(send: Send, answer: Answer) -> None:
    for message in answer:
        await send(message)


def replaying(request: Mapping[str, Any], receive: Receive) -> Receive:
    unread = [request]

    async def replay() -> Mapping[str, Any]:
        return unread.pop() if unread else await receive()

    return replay


def _for_wsgi(headers: Headers, length: int) -> Headers:
    """Set Content-Length, without which WSGI reads no body, and drop headers with underscores.

    WSGI can't tell X_Forwarded_Proto from X-Forwarded-Proto, so the first could spoof the second.
    """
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

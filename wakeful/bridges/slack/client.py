"""Clients for Slack's Web API and Socket Mode."""

import asyncio
import json
import time
from collections import defaultdict
from collections.abc import AsyncIterator, Awaitable, Callable
from typing import Any

import aiohttp
from aiohttp import WSMsgType

from wakeful.bridges.base import Gone, Json, NoAnswer, Outage, Refused
from wakeful.bridges.http import request
from wakeful.bridges.models import Bot
from wakeful.errors import quote
from wakeful.runners.connections import shared_session

TEMPORARY = "internal_error", "fatal_error", "service_unavailable", "request_timeout"
GONE = "channel_not_found", "not_in_channel", "is_archived"
SIGNED_OUT = "invalid_auth", "not_authed", "token_revoked", "token_expired", "account_inactive"

PING_SECONDS, DEAD_SECONDS = 10, 30

Call = Callable[..., Awaitable[Json]]


async def call(bot: Bot, method: str, **arguments: Any) -> Json:
    """Call a Web API method. Arguments are form-encoded, since every method accepts that."""
    token = bot.socket_token if method.startswith("apps.") else bot.token
    form = {name: v if isinstance(v, str) else json.dumps(v) for name, v in arguments.items()}
    url, headers = f"{bot.server}/api/{method}", {"Authorization": f"Bearer {token}"}
    status, body, wait = await request("Slack", "POST", url, data=form, headers=headers)
    if body.get("ok"):
        return body
    error = str(body.get("error", ""))
    reason = f"Slack answered {method} with {quote(error) if error else status}."
    if status == 429 or error in ("ratelimited", "rate_limited"):
        raise NoAnswer(reason, wait, is_surely_undone=True)
    if error in SIGNED_OUT:
        advice = "Check the tokens, and run `wakeful slack login`."
        raise NoAnswer(f"{reason} {advice}", 5, is_surely_undone=True)
    if error in GONE:
        raise Gone(reason)
    raise Refused(reason) if error and error not in TEMPORARY and status < 500 else Outage(reason)


class RetryingCaller:
    """Retries calls through a rate limit or an outage.

    Slack's limits are per method, so the callers of one method queue, and other methods don't wait.
    """

    def __init__(self) -> None:
        self.turns: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)

    async def call(self, bot: Bot, method: str, **arguments: Any) -> Json:
        async with self.turns[method]:
            while True:
                try:
                    return await call(bot, method, **arguments)
                except NoAnswer as error:
                    await asyncio.sleep(error.wait)


async def pages(
    bot: Bot, method: str, key: str, by: Call = call, **arguments: Any
) -> AsyncIterator[list[Any]]:
    while True:
        page = await by(bot, method, limit=200, **arguments)
        yield page.get(key) or []
        cursor = (page.get("response_metadata") or {}).get("next_cursor")
        if not cursor:
            return
        arguments["cursor"] = cursor


async def every(bot: Bot, method: str, key: str, **arguments: Any) -> list[Any]:
    return [each async for page in pages(bot, method, key, **arguments) for each in page]


class Socket:
    def __init__(self, bot: Bot) -> None:
        self.bot, self.heard_at = bot, time.time()
        self.is_open, self.payloads = asyncio.Event(), asyncio.Queue[Json]()

    async def read(self) -> None:
        """Read forever, reconnecting when Slack asks. It resends events that fall in the gap."""
        while True:
            url = (await call(self.bot, "apps.connections.open"))["url"]
            try:
                async with asyncio.timeout(DEAD_SECONDS):
                    socket = await shared_session(url).ws_connect(url, autoping=False)
                async with socket:
                    await self._read_one(socket)
            except (aiohttp.ClientError, TimeoutError) as error:
                raise NoAnswer(f"Slack's socket has failed ({type(error).__name__}).") from None

    async def _read_one(self, socket: aiohttp.ClientWebSocketResponse) -> None:
        while True:
            try:
                frame = await socket.receive(PING_SECONDS)
            except TimeoutError:
                frame = None
                await socket.ping()
            # Use the wall clock, since the monotonic one stops while this machine sleeps.
            if time.time() - self.heard_at > DEAD_SECONDS:
                raise NoAnswer("Slack's socket has gone silent.", 0)
            if frame is None:
                continue
            self.heard_at = time.time()
            if frame.type == WSMsgType.PING:
                await socket.pong(frame.data)
            elif frame.type == WSMsgType.TEXT:
                if not await self._take(socket, frame.json()):
                    return
            elif frame.type != WSMsgType.PONG:
                raise NoAnswer("Slack has closed its socket.", 1)

    async def _take(self, socket: aiohttp.ClientWebSocketResponse, envelope: Json) -> bool:
        if "envelope_id" in envelope:
            self.payloads.put_nowait(envelope.get("payload") or {})
            await socket.send_json({"envelope_id": envelope["envelope_id"]})
        self.is_open.set()
        return envelope.get("type") != "disconnect"

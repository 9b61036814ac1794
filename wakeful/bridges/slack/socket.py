"""Socket Mode. Envelopes are acknowledged before they are handled, as Slack allows 3 seconds."""

import asyncio
import time

import aiohttp
from aiohttp import WSMsgType

from wakeful.bridges.base import Json, NoAnswer
from wakeful.bridges.models import Bot
from wakeful.bridges.slack.client import call
from wakeful.runners.connections import shared_session

PING_SECONDS, DEAD_SECONDS = 10, 30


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

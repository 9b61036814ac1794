"""Handles live events from the socket, while each channel catches up on what it has missed."""

import asyncio
import logging
import re
import time
from collections import deque
from contextlib import suppress
from dataclasses import replace
from datetime import timedelta
from functools import partial

import aiohttp
from aiohttp import WSMsgType
from django.db.models import OuterRef, Subquery

from wakeful.bridges import buttons, inbox, people, rooms
from wakeful.bridges.base import CaughtUp, Connection, Gone, Json, NoAnswer, Refused, Service
from wakeful.bridges.models import Bot, Delivery, Event, Room, User
from wakeful.bridges.slack import content
from wakeful.bridges.slack.client import Call, RetryingCaller, call, every, pages
from wakeful.bridges.slack.content import delivery_in
from wakeful.conversations.models import Message
from wakeful.db import clock
from wakeful.db.connections import in_thread
from wakeful.runners.connections import shared_session

logger = logging.getLogger(__name__)

PING_SECONDS, DEAD_SECONDS = 10, 30
OVERLAP_SECONDS = 60
"""Re-read this much history, since clocks may differ and events may arrive out of order."""
MOST_OLD_MESSAGES = 600
"""Read this many messages from before the downtime too, since they may have new replies."""
MOST_OLD_THREADS = 200

NO_THREAD = re.compile("thread_not_found|cannot_reply_to_message|restricted_action_thread_locked")
IDLE_SECONDS = 10
MOST_LOOKED_UP = 10


def active_threads(room: Room) -> set[str]:
    recent = room.conversation.messages.filter(created_at__gt=clock.now() - timedelta(7))
    roots = Event.objects.filter(room_id=room.room_id, message__in=recent.values("thread"))
    return set(roots.order_by("-pk").values_list("event_id", flat=True)[:MOST_OLD_THREADS])


async def since(bot: Bot, channel: str, oldest: float, threads: set[str], by: Call) -> list[Json]:
    """Return messages after `oldest`. History omits replies, so fetch active threads too."""
    found: list[Json] = []
    older = 0
    async for page in pages(bot, "conversations.history", "messages", by, channel=channel):
        found += page
        older += sum(float(each["ts"]) < oldest for each in page)
        if older >= MOST_OLD_MESSAGES:
            break
    threads = threads - {each["ts"] for each in found}
    for root in threads | {e["ts"] for e in found if float(e.get("latest_reply") or 0) > oldest}:
        which = {"channel": channel, "ts": root, "oldest": f"{oldest:.6f}"}
        with suppress(Refused):  # The thread has been deleted.
            found += await every(bot, "conversations.replies", "messages", by=by, **which)
    news = {each["ts"]: each | {"channel": channel} for each in found if float(each["ts"]) > oldest}
    return [news[ts] for ts in sorted(news, key=float)]


async def arrival_of(bot: Bot, delivery: Delivery) -> str | None:
    """Return the id of the message that an earlier attempt at this delivery posted, if any."""
    began = (delivery.first_tried_at or clock.now()).timestamp() - OVERLAP_SECONDS
    which = {
        "channel": delivery.room.room_id,
        "oldest": f"{began:.6f}",
        "include_all_metadata": True,
    }
    if root := (delivery.content or {}).get("thread_ts"):
        messages = await every(bot, "conversations.replies", "messages", ts=root, **which)
    else:
        messages = await every(bot, "conversations.history", "messages", **which)
    return next((each["ts"] for each in messages if delivery_in(each) == delivery.id), None)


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


class SlackConnection(Connection):
    def __init__(self, bot: Bot, service: Service) -> None:
        super().__init__(bot)
        self.service, self.socket, self.retrying = service, Socket(bot), RetryingCaller()
        self.behind: dict[str, deque[Json]] = {}
        """The live events that are buffered for each channel until it has caught up."""

    async def listen(self, caught_up: CaughtUp) -> None:
        await call(self.bot, "auth.test")  # Check the bot token, which the socket doesn't use.
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(self.socket.read())
            await self.socket.is_open.wait()
            for room in await in_thread(self._mark_as_behind):
                self.behind[room.room_id] = deque()
                tasks.create_task(self._catch_up(room))
            while True:
                if self.socket.payloads.empty():
                    read_to = self.socket.heard_at - OVERLAP_SECONDS
                    position = str(read_to // IDLE_SECONDS * IDLE_SECONDS)
                    await caught_up(self.bot.position if self.behind else position)
                payload = await self._next()
                channel = str((payload.get("event") or {}).get("channel"))
                if channel in self.behind:
                    self.behind[channel].append(payload)
                else:
                    await self._take(payload)

    async def send(self, delivery: Delivery) -> str:
        if delivery.may_have_arrived:
            with suppress(Refused):
                if id := await arrival_of(self.bot, delivery):
                    return id
        message = {"channel": delivery.room.room_id, **(delivery.content or {})}
        try:
            return str((await call(self.bot, "chat.postMessage", **message))["ts"])
        except Refused as refusal:
            if not (NO_THREAD.search(str(refusal)) and message.pop("thread_ts", None)):
                raise
        return str((await call(self.bot, "chat.postMessage", **message))["ts"])

    async def _next(self) -> Json:
        with suppress(TimeoutError):
            async with asyncio.timeout(IDLE_SECONDS):
                return await self.socket.payloads.get()
        return {}

    def _mark_as_behind(self) -> list[Room]:
        """Mark all rooms as behind, which holds their firings. Return the latest used first."""
        rooms.open_rooms(self.service).update(is_behind=True)
        latest = Message.objects.filter(conversation=OuterRef("pk")).order_by("-id").values("id")
        order = Subquery(latest[:1]).desc(nulls_last=True)
        return list(rooms.open_rooms(self.service).order_by(order))

    async def _catch_up(self, room: Room) -> None:
        try:
            await self._read_history(room)
        except Gone:
            await in_thread(partial(rooms.lose, room))
        except Refused as refusal:
            logger.error("Not caught up", extra={"ids": {"room": room.room_id, "why": refusal}})
        waiting = self.behind[room.room_id]
        while waiting:
            await self._take(waiting.popleft())
        del self.behind[room.room_id]
        await in_thread(partial(Room.objects.filter(pk=room.pk).update, is_behind=False))

    async def _read_history(self, room: Room) -> None:
        oldest = max(float(self.bot.position or 0), room.opened_at.timestamp())
        threads = await in_thread(partial(active_threads, room))
        events = await since(self.bot, room.room_id, oldest, threads, self.retrying.call)
        members = None if room.person_id else await self._welcome(room, self.retrying.call)
        for event in events:
            await self._take({"event": {"type": "message"} | event})
        if members is not None:
            await in_thread(partial(rooms.see_out_all_but, room, members))

    async def _welcome(self, room: Room, by: Call = call) -> list[str]:
        which = {"channel": room.room_id, "by": by}
        members = await every(self.bot, "conversations.members", "members", **which)
        await in_thread(partial(rooms.welcome, room, members))
        return members

    async def _take(self, payload: Json) -> None:
        with inbox.passing_over("slack", payload.get("event_id")):
            await self._act_on(payload)

    async def _act_on(self, payload: Json) -> None:
        match payload.get("event") or payload:
            case {"type": "block_actions", "actions": [{"value": data}, *_]}:
                await self._press(payload, data)
            case {"type": "message"} as event if said := content.said_in(event, self.bot, {}):
                if aside := await self._hear(event, said):
                    await self._whisper(said.room_id, said.sender, aside)
            case {"type": "member_left_channel", "channel": id, "user": user} if (
                user != self.bot.user_id
            ):
                await in_thread(
                    partial(inbox.take_departure, self.service, id, payload["event_id"], user)
                )
            case {"type": "member_left_channel" | "channel_left" | "group_left", "channel": id}:
                await in_thread(partial(rooms.close, self.service, id))
            case {"type": "channel_id_changed", "old_channel_id": old, "new_channel_id": new}:
                await in_thread(partial(rooms.move, self.service, old, new))

    async def _hear(self, event: Json, said: inbox.Said) -> str | None:
        """Pass a message to the inbox. Look up mentions only for linked users in known rooms."""
        named = set(content.NAMED.findall(event.get("text") or "")) - {f"@{self.bot.user_id}"}
        has_a_code, room = await in_thread(partial(self._code_and_room, said))
        with suppress(NoAnswer, Refused):
            if has_a_code:
                user = (await call(self.bot, "users.info", user=said.sender))["user"]
                said = replace(said, zone=user.get("tz") or "")
            elif room and named:
                names = {each: await self._name_of(each) for each in sorted(named)[:MOST_LOOKED_UP]}
                said = content.said_in(event, self.bot, names) or said
                if not room.person_id:  # A mentioned person may not have spoken here yet.
                    await self._welcome(room)
        return await in_thread(partial(inbox.take, self.service, said))

    def _code_and_room(self, said: inbox.Said) -> tuple[bool, Room | None]:
        is_known = people.person_of(self.service, said.sender)
        room = rooms.find(self.service, said.room_id) if is_known else None
        return bool(people.code_in(self.service, said.text)), room

    async def _name_of(self, target: str) -> str:
        """Return the name behind a mention's id. Slack sends a known name as an id."""
        if target.startswith("!"):
            groups = (await call(self.bot, "usergroups.list"))["usergroups"]
            return next((each["handle"] for each in groups if target.endswith(each["id"])), "")
        linked = User.objects.filter(service=self.service.name, user_id=target[1:])
        if name := await in_thread(linked.values_list("person__name", flat=True).first):
            return name
        user = (await call(self.bot, "users.info", user=target[1:]))["user"]
        return str((user.get("profile") or {}).get("display_name") or user.get("name", ""))

    async def _press(self, press: Json, data: str) -> None:
        user, message = press["user"]["id"], press.get("message") or {}
        pressed = await in_thread(partial(buttons.press, self.service, user, data))
        if not pressed:
            return
        channel = press["channel"]["id"]
        await self._whisper(channel, user, pressed.text)
        if pressed.has_worked and (words := [b for b in message.get("blocks", ()) if "text" in b]):
            text = words[0]["text"]["text"]
            kept = {"text": text, "blocks": [content.section(text)], "parse": "none"}
            with suppress(NoAnswer, Refused):
                await call(self.bot, "chat.update", channel=channel, ts=message["ts"], **kept)

    async def _whisper(self, channel: str, user: str, words: str) -> None:
        with suppress(NoAnswer, Refused):
            text = content.MRKDWN.render(words)
            await call(self.bot, "chat.postEphemeral", channel=channel, user=user, text=text)

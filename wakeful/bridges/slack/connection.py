"""Catches up on each channel's history, and then handles live events from the socket."""

import asyncio
from contextlib import suppress
from dataclasses import replace
from functools import partial

from wakeful.bridges import buttons, inbox, people, rooms
from wakeful.bridges.base import CaughtUp, Connection, Json, NoAnswer, Refused, Service
from wakeful.bridges.models import Bot, Delivery, Room, User
from wakeful.bridges.slack import content, history
from wakeful.bridges.slack.client import call, every
from wakeful.bridges.slack.socket import Socket
from wakeful.db.threads import in_thread

IDLE_SECONDS = 10
MOST_TRIES = 4
MOST_LOOKED_UP = 10


class SlackConnection(Connection):
    def __init__(self, bot: Bot, service: Service) -> None:
        super().__init__(bot)
        self.service, self.socket = service, Socket(bot)

    async def listen(self, caught_up: CaughtUp) -> None:
        await call(self.bot, "auth.test")  # Check the bot token, which the socket doesn't use.
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(self.socket.read())
            await self.socket.is_open.wait()
            for room in await in_thread(lambda: list(rooms.open_rooms(self.service))):
                await self._catch_up(room)
            while True:
                if self.socket.payloads.empty():
                    read_to = self.socket.heard_at - history.OVERLAP_SECONDS
                    await caught_up(str(read_to // IDLE_SECONDS * IDLE_SECONDS))
                payload = await self._next()
                with inbox.passing_over("slack", payload.get("event_id")):
                    await self._take(payload)

    async def send(self, delivery: Delivery) -> str:
        if delivery.unanswered:
            with suppress(Refused):
                if id := await history.arrival_of(self.bot, delivery):
                    return id
        message = {"channel": delivery.room.room_id, **(delivery.content or {})}
        return str((await call(self.bot, "chat.postMessage", **message))["ts"])

    async def _next(self) -> Json:
        with suppress(TimeoutError):
            async with asyncio.timeout(IDLE_SECONDS):
                return await self.socket.payloads.get()
        return {}

    async def _catch_up(self, room: Room) -> None:
        """Read missed messages. Wait out a rate limit here, as reconnecting would hit it again."""
        oldest = max(float(self.bot.position or 0), room.opened_at.timestamp())
        threads = await in_thread(partial(history.lively_threads, room))
        for tries_left in reversed(range(MOST_TRIES)):
            try:
                events = await history.since(self.bot, room.room_id, oldest, threads)
                members = None if room.person_id else await self._welcome(room)
                break
            except Refused:  # The bot is not in the channel, or not yet.
                return
            except NoAnswer as error:
                if not (error.is_surely_undone and tries_left):
                    raise
                await asyncio.sleep(error.wait)
        for event in filter(content.is_speech, events):
            with inbox.passing_over(room.room_id, event["ts"]):
                await self._hear(event)
        if members is not None:
            await in_thread(partial(rooms.see_out_all_but, room, members))

    async def _welcome(self, room: Room) -> list[str]:
        members = await every(self.bot, "conversations.members", "members", channel=room.room_id)
        await in_thread(partial(rooms.welcome, room, members))
        return members

    async def _take(self, payload: Json) -> None:
        match payload.get("event") or payload:
            case {"type": "block_actions", "actions": [{"value": data}, *_]}:
                await self._press(payload, data)
            case {"type": "message"} as event if content.is_speech(event):
                if aside := await self._hear(event):
                    await self._whisper(event["channel"], event["user"], aside)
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

    async def _hear(self, event: Json) -> str | None:
        """Pass a message to the inbox. Look up mentions only for linked users in known rooms."""
        said = content.said_in(event, self.bot, {})
        has_a_code, room = await in_thread(partial(self._standing_of, said))
        with suppress(NoAnswer, Refused):
            if has_a_code:
                user = (await call(self.bot, "users.info", user=said.sender))["user"]
                said = replace(said, zone=user.get("tz") or "")
            elif room and (
                named := set(content.NAMED.findall(event["text"])) - {f"@{self.bot.user_id}"}
            ):
                names = {each: await self._name_of(each) for each in sorted(named)[:MOST_LOOKED_UP]}
                said = content.said_in(event, self.bot, names)
                if not room.person_id:  # One who is mentioned may not have spoken here yet.
                    await self._welcome(room)
        return await in_thread(partial(inbox.take, self.service, said))

    def _standing_of(self, said: inbox.Said) -> tuple[bool, Room | None]:
        is_known = people.person_of(self.service, said.sender)
        room = rooms.find(self.service, said.room_id) if is_known else None
        return bool(people.code_in(self.service, said.text)), room

    async def _name_of(self, target: str) -> str:
        """The name behind a mention's id. Slack sends `@ops` as an id if it knows that name."""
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
        if not (pressed := await in_thread(partial(buttons.press, self.service, user, data))):
            return
        await self._whisper(channel := press["channel"]["id"], user, pressed.text)
        if pressed.has_worked and (words := [b for b in message.get("blocks", ()) if "text" in b]):
            text = words[0]["text"]["text"]
            kept = {"text": text, "blocks": [content.section(text)], "parse": "none"}
            with suppress(NoAnswer, Refused):
                await call(self.bot, "chat.update", channel=channel, ts=message["ts"], **kept)

    async def _whisper(self, channel: str, user: str, words: str) -> None:
        with suppress(NoAnswer, Refused):
            text = content.MRKDWN.render(words)
            await call(self.bot, "chat.postEphemeral", channel=channel, user=user, text=text)

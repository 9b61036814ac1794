"""Follows /sync. The position is stored only once all that came before it has been taken in."""

import asyncio
import logging
from contextlib import suppress
from functools import partial
from typing import Any

import nio
from django.db import OperationalError
from django.utils import timezone

from wakeful.db.threads import in_thread
from wakeful.errors import Refusal
from wakeful.matrix import inbox, rooms
from wakeful.matrix.client import NoAnswer, Refused, answer_to, exchange_keys
from wakeful.matrix.models import Bot

logger = logging.getLogger(__name__)

Source = dict[str, Any]
GONE = ("leave", "ban")
WAIT_MS = 10_000
NOTHING = {"not_types": ["*"]}
FILTER = {"presence": NOTHING, "room": {"ephemeral": NOTHING, "timeline": {"limit": 50}}}


class Listener:
    def __init__(self, client: nio.AsyncClient, bot: Bot) -> None:
        self.client, self.bot = client, bot

    async def sync(self, *, is_first: bool = False) -> None:
        """nio keeps rooms in memory, so the first sync asks for their whole state."""
        since = self.bot.position or None
        request = self.client.sync(0 if is_first else WAIT_MS, FILTER, since, is_first or None)
        response = await answer_to(asyncio.wait_for(request, 120))
        await exchange_keys(self.client)
        for room_id in response.rooms.leave:
            await in_thread(partial(rooms.close, room_id))
        for room_id in response.rooms.invite:
            await self._answer_invitation(room_id)
        for room_id, info in response.rooms.join.items():
            await self._read(room_id, info.timeline)
        for room_id in await in_thread(rooms.abandoned):
            await self._leave(room_id)
        await in_thread(partial(self._remember, response.next_batch))

    def _remember(self, position: str) -> None:
        ours = Bot.objects.filter(pk=self.bot.pk, device_id=self.bot.device_id)
        if not ours.update(position=position, synced_at=timezone.now(), trouble=""):
            raise NoAnswer("The bot has been signed in anew.", wait=0)
        self.bot.position = position

    async def _answer_invitation(self, room_id: str) -> None:
        inviter = self.client.invited_rooms[room_id].inviter or ""
        if await in_thread(partial(rooms.accept_invitation, room_id, inviter)):
            with suppress(Refused):
                await answer_to(self.client.join(room_id))
                return
        logger.warning("An invitation is declined", extra={"ids": {"room": room_id, "by": inviter}})
        await self._leave(room_id)

    async def _leave(self, room_id: str) -> None:
        with suppress(Refused):
            await answer_to(self.client.room_leave(room_id))
        await in_thread(partial(rooms.close, room_id))

    async def _read(self, room_id: str, timeline: nio.Timeline) -> None:
        room = self.client.rooms[room_id]
        joined = {id for id, user in room.users.items() if not user.invited} - {self.bot.user_id}
        events = await self._news(room_id, timeline)
        await in_thread(partial(_take_in, room_id, events, room.display_name, joined))

    async def _news(self, room_id: str, timeline: nio.Timeline) -> list[Source]:
        """Nothing from before the very first sync, or from before the bot came in."""
        if not self.bot.position:
            return []
        gap = await self._gap(room_id, timeline.prev_batch) if timeline.limited else []
        news: list[Source] = []
        for event in (*gap, *timeline.events):
            if event.source.get("sender") != self.bot.user_id:
                news.append(event.source)
            elif isinstance(event, nio.RoomMemberEvent) and event.prev_membership != "join":
                news.clear()
        return news

    async def _gap(self, room_id: str, end: str) -> list[nio.Event]:
        events, start = [], self.bot.position
        with suppress(Refused):  # The bot has been put out since.
            while start:
                forwards = nio.MessageDirection.front
                page = await answer_to(
                    self.client.room_messages(room_id, start, end, forwards, 200)
                )
                events += page.chunk
                start = page.end if page.end != start else ""
        return events


def _take_in(room_id: str, events: list[Source], name: str, joined: set[str]) -> None:
    # Newcomers first: with its last person gone, a conversation would end.
    rooms.welcome(room_id, name, joined)
    for event in events:
        try:
            _take_one(room_id, event)
        except OperationalError:
            raise
        except Exception as error:  # One bad event must not stop every room for good.
            is_expected = isinstance(error, Refusal)
            ids = {"room": room_id, "event": event.get("event_id")}
            logger.error("Passed over", exc_info=not is_expected, extra={"ids": ids})
    rooms.welcome(room_id, name, joined)  # Someone may have left and come back.
    rooms.see_out_all_but(room_id, joined)


def _take_one(room_id: str, event: Source) -> None:
    if said := inbox.said_in(event):
        inbox.take(room_id, said)
    elif event.get("type") == "m.room.member" and event["content"].get("membership") in GONE:
        inbox.take_departure(room_id, event["event_id"], event["state_key"])

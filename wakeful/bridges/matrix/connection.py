"""Follows Matrix's /sync. A position is stored only after every event before it is processed."""

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from functools import partial
from typing import Any

import nio

from wakeful.bridges import inbox, rooms
from wakeful.bridges.base import CaughtUp, Connection, Refused
from wakeful.bridges.matrix.client import answer_to, client_for, exchange_keys
from wakeful.bridges.matrix.content import event_type, said_in
from wakeful.bridges.matrix.service import MATRIX, accept_invitation
from wakeful.bridges.models import Bot, Delivery, Room
from wakeful.conversations.posting import notice, publish
from wakeful.db import clock
from wakeful.db.connections import in_thread

logger = logging.getLogger(__name__)

Source = dict[str, Any]
GONE = ("leave", "ban")
WAIT_MS = 10_000
NOTHING = {"not_types": ["*"]}
FILTER = {"presence": NOTHING, "room": {"ephemeral": NOTHING, "timeline": {"limit": 50}}}


@asynccontextmanager
async def connect(bot: Bot) -> AsyncIterator[Connection]:
    async with client_for(bot.server) as client:
        client.restore_login(bot.user_id, bot.device_id, bot.token)
        yield MatrixConnection(bot, client)


class MatrixConnection(Connection):
    def __init__(self, bot: Bot, client: nio.AsyncClient) -> None:
        super().__init__(bot)
        self.client = client

    async def listen(self, caught_up: CaughtUp) -> None:
        """Sync forever. The first sync fetches the full state, since nio keeps rooms in memory."""
        await caught_up(await self._sync(0, full_state=True))
        while True:
            await caught_up(await self._sync(WAIT_MS))

    async def send(self, delivery: Delivery) -> str:
        assert delivery.message
        request = self.client.room_send(
            *(delivery.room.room_id, event_type(delivery.message), delivery.content),
            tx_id=delivery.transaction_id,
            ignore_unverified_devices=True,
        )
        return str((await answer_to(request)).event_id)

    def can_send_to(self, room_id: str) -> bool:
        """True once a sync has included the room. Until then, its encryption is unknown."""
        return room_id in self.client.rooms

    async def set_typing(self, room_id: str, is_typing: bool) -> None:
        await answer_to(self.client.room_typing(room_id, is_typing))

    async def leave(self, room_id: str) -> None:
        with suppress(Refused):
            await answer_to(self.client.room_leave(room_id))

    async def _sync(self, wait_ms: int, full_state: bool | None = None) -> str:
        response = await answer_to(self._request_sync(wait_ms, full_state))
        await exchange_keys(self.client)
        for room_id in response.rooms.leave:
            await in_thread(partial(rooms.close, MATRIX, room_id))
        for room_id, info in response.rooms.join.items():
            await self._read(room_id, info.timeline)
        # Handle invitations last, since one may be to a room that was just upgraded.
        for room_id in response.rooms.invite:
            await self._answer_invitation(room_id)
        return str(response.next_batch)

    async def _request_sync(self, wait_ms: int, full_state: bool | None) -> Any:
        async with asyncio.timeout(120):
            return await self.client.sync(wait_ms, FILTER, self.bot.position or None, full_state)

    async def _answer_invitation(self, room_id: str) -> None:
        invitation = self.client.invited_rooms.get(room_id)
        inviter = (invitation and invitation.inviter) or ""
        if await in_thread(partial(accept_invitation, room_id, inviter)):
            with suppress(Refused):
                await answer_to(self.client.join(room_id))
                return
        logger.warning("An invitation is declined", extra={"ids": {"room": room_id, "by": inviter}})
        await self.leave(room_id)
        await in_thread(partial(rooms.close, MATRIX, room_id))

    async def _read(self, room_id: str, timeline: nio.Timeline) -> None:
        room, events = self.client.rooms[room_id], await self._new_events(room_id, timeline)
        await in_thread(partial(self._take_in, room_id, events))
        new_id = room.replacement_room
        if new_id and await in_thread(partial(rooms.find, MATRIX, room_id)):
            with suppress(Refused):  # If the join is refused, the bot waits for an invitation.
                await answer_to(self.client.join(new_id))
            await in_thread(partial(rooms.move, MATRIX, room_id, new_id, keeps_members=True))

    async def _new_events(self, room_id: str, timeline: nio.Timeline) -> list[Source]:
        """Return a room's new events, but none from before the first sync or the bot joined."""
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
        with suppress(Refused):  # The bot has since been removed from the room.
            while start:
                forwards = nio.MessageDirection.front
                page = await answer_to(
                    self.client.room_messages(room_id, start, end, forwards, 200)
                )
                events += page.chunk
                start = page.end if page.end != start else ""
        return events

    def _take_in(self, room_id: str, events: list[Source]) -> None:
        room = rooms.find(MATRIX, room_id)
        if not room:
            return
        joined = self._members_of(room_id)
        rooms.rename(room, self.client.rooms[room_id].display_name)
        # Add newcomers first, since a conversation ends when its last person leaves.
        rooms.welcome(room, joined)
        for event in events:
            with inbox.passing_over(room_id, event.get("event_id")):
                self._take_one(room, event, is_alone=len(joined) == 1)
        if room := rooms.find(MATRIX, room_id):
            rooms.welcome(room, joined)  # Someone may have left and come back.
            rooms.see_out_all_but(room, joined | self._members_of(room.former_id))

    def _members_of(self, room_id: str) -> set[str]:
        room = self.client.rooms.get(room_id)
        users = room.users if room else {}
        return {id for id, user in users.items() if not user.invited} - {self.bot.user_id}

    def _take_one(self, room: Room, event: Source, is_alone: bool) -> None:
        if said := said_in(room.room_id, event, self.bot.user_id, is_alone):
            if aside := inbox.take(MATRIX, said):
                publish([notice(room.pk, None, aside, clock.now())])
        elif event.get("type") == "m.room.member" and event["content"].get("membership") in GONE:
            inbox.take_departure(MATRIX, room.room_id, event["event_id"], event["state_key"])

"""The Matrix service, which loads without matrix-nio, and its rule for invitations."""

import re
from contextlib import AbstractAsyncContextManager
from datetime import datetime, timedelta
from importlib import import_module
from importlib.util import find_spec
from types import ModuleType
from typing import cast
from urllib.parse import quote

from django.conf import settings
from django.db import transaction

from wakeful.bridges import rooms
from wakeful.bridges.base import Connection, Json, NoAnswer, Outgoing, Service
from wakeful.bridges.http import request
from wakeful.bridges.matrix import content
from wakeful.bridges.models import Bot, Delivery, Room
from wakeful.bridges.people import person_of
from wakeful.errors import Refusal

USER_ID = re.compile(r"@[^\s:]+:\S+")
NOT_INSTALLED = "Matrix needs the extra `matrix`: pip install 'wakeful[matrix]'."
REMEMBERED_FOR = timedelta(hours=23)
"""Synapse remembers a transaction id for 24 hours, so a later retry could be a duplicate."""


class Matrix(Service):
    name, title, prefix = "matrix", "Matrix", "con_mx"
    takes_codes = False
    sends_silent_triggers = True
    typing_seconds = 20

    def connect(self, bot: Bot) -> AbstractAsyncContextManager[Connection]:
        return cast(AbstractAsyncContextManager[Connection], with_nio("connection").connect(bot))

    def parts_of(self, text: str) -> list[str]:
        return content.parts_of(text)

    def content_of(self, outgoing: Outgoing) -> Json:
        message, meant = outgoing.delivery.message, [each.user_id for each in outgoing.meant]
        assert message
        return content.content_of(message, outgoing.text, outgoing.root, meant)

    async def is_in(self, bot: Bot, room: Room, user_id: str) -> bool:
        for room_id in filter(None, [room.room_id, room.former_id]):
            # List all members: a 404 for one member's state could just as well come from a proxy.
            url = f"{bot.server}/_matrix/client/v3/rooms/{quote(room_id, safe='')}/joined_members"
            headers = {"Authorization": f"Bearer {bot.token}"}
            answer = await request("The homeserver", "GET", url, headers=headers)
            if answer.status != 200 or "joined" not in answer.body:
                raise NoAnswer(f"The homeserver answered {answer.status}.")
            if user_id in answer.body["joined"]:
                return True
        return False

    def doubt_about(self, delivery: Delivery, bot: Bot, now: datetime) -> str:
        if delivery.device_id != bot.device_id:
            return "The bot's device has changed since it was first tried."
        if now - (delivery.first_tried_at or now) > REMEMBERED_FOR:
            return "The homeserver may have forgotten its transaction id."
        return ""

    def obstacle(self) -> str | None:
        if not settings.WAKEFUL_MATRIX_ALLOWED:
            return "Nobody may use the bot. Set WAKEFUL_MATRIX_ALLOWED to users or servers."
        return None if find_spec("nio") else NOT_INSTALLED

    def may_use(self, user_id: str) -> bool:
        allowed = {each.lower() for each in settings.WAKEFUL_MATRIX_ALLOWED}
        return not allowed.isdisjoint({user_id.lower(), user_id.partition(":")[2].lower()})

    def name_for(self, user_id: str) -> str:
        return user_id.partition(":")[0]

    def agents_offered(self, room_id: str) -> list[str]:
        return list(settings.WAKEFUL_MATRIX_AGENTS)


MATRIX = Matrix()


def with_nio(module: str) -> ModuleType:
    """Import a module of this package lazily, since it needs the optional matrix-nio."""
    if not find_spec("nio"):
        raise Refusal(NOT_INSTALLED)
    return import_module(f"{__package__}.{module}")


@transaction.atomic
def accept_invitation(room_id: str, inviter: str) -> bool:
    """Return whether to join a room, and open it if an allowed user sent the invitation.

    Anyone may invite the bot to a room that is open already, as happens after a room upgrade.
    """
    if rooms.find(MATRIX, room_id):
        return True
    if person := person_of(MATRIX, inviter):
        rooms.greet(rooms.open_room(MATRIX, room_id, room_id, person))
    return bool(person)

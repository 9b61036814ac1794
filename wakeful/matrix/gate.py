"""Before anything fires in a room: the bridge has caught up, and its person is still there."""

from dataclasses import replace
from datetime import datetime, timedelta
from urllib.parse import quote

import httpx2
from django.db.models import Q
from django.utils import timezone

from wakeful.db.threads import in_thread
from wakeful.matrix.models import Bot, Room, User, is_a_room
from wakeful.matrix.rooms import see_out
from wakeful.runners.http import shared_client
from wakeful.wakeups.due_times import ON_TIME_SECONDS, DueTime
from wakeful.wakeups.firing.gates import Gate, GateResult
from wakeful.wakeups.firing.guards import End, Stop, Wait
from wakeful.wakeups.models import Cause, Hold, Wakeup

OWN_HOLDS = (Hold.BRIDGE_DOWN, Hold.UNVERIFIED, Hold.IN_LINE)
ASK_AGAIN = timedelta(seconds=5)
A_TURN = timedelta(milliseconds=300)


class RoomGate(Gate):
    rank = 10
    seconds = 5

    def applies(self, due: DueTime) -> bool:
        return is_a_room(due.wakeup.conversation_id)

    async def ask(self, due: DueTime, so_far: GateResult) -> GateResult:
        return replace(so_far, verdict=await self._verdict(due))

    async def _verdict(self, due: DueTime) -> Stop | None:
        bot, room, user, ahead = await in_thread(lambda: _facts(due))
        if not (bot and bot.is_connected and room):
            return Wait(Hold.BRIDGE_DOWN, _in(ASK_AGAIN))
        if ahead:
            return Wait(Hold.IN_LINE, _in(ahead * A_TURN))
        try:
            is_there = not user or await self._is_joined(bot, room, user)
        except (httpx2.HTTPError, ValueError, LookupError, TypeError):
            return Wait(Hold.UNVERIFIED, _in(ASK_AGAIN))
        if user and not is_there:
            await in_thread(lambda: see_out(room.room_id, user.user_id))
            return End(str(user))
        return None

    async def _is_joined(self, bot: Bot, room: Room, user: User) -> bool:
        url = f"{bot.homeserver}/_matrix/client/v3/rooms/{quote(room.room_id, safe='')}"
        headers = {"Authorization": f"Bearer {bot.access_token}"}
        # Not that one member's state: its 404 could as well be a proxy's.
        response = await shared_client().get(
            f"{url}/joined_members", headers=headers, timeout=self.seconds
        )
        return user.user_id in response.raise_for_status().json()["joined"]


def _facts(due: DueTime) -> tuple[Bot | None, Room | None, User | None, int]:
    wakeup = due.wakeup
    room = Room.objects.filter(pk=wakeup.conversation_id).first()
    user = User.objects.filter(person=wakeup.author_id).first()
    return Bot.objects.first(), room, user, _ahead_of(due)


def _ahead_of(due: DueTime) -> int:
    """Overdue work starts oldest first, though workers ask about many at once."""
    wakeup = due.wakeup
    is_overdue = wakeup.hold or (due.now - wakeup.due_at).total_seconds() > ON_TIME_SECONDS
    if due.cause == Cause.MANUAL or not is_overdue:
        return 0
    waiting = Wakeup.objects.all().pending().filter(conversation=wakeup.conversation_id, failures=0)
    earlier = Q(due_at__lt=min(wakeup.due_at, due.now))
    return waiting.filter(earlier, hold__in=["", *OWN_HOLDS]).count()


def _in(delay: timedelta) -> datetime:
    return timezone.now() + delay

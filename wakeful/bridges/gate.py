"""Before anything fires in a room: the bridge has caught up, and its person is still there."""

import asyncio
from dataclasses import replace
from datetime import datetime, timedelta

from django.db.models import Q

from wakeful.bridges.base import SERVICES, Gone, NoAnswer, Refused, service_of
from wakeful.bridges.models import Bot, Room, User
from wakeful.bridges.rooms import lose, see_out
from wakeful.db import clock
from wakeful.db.threads import in_thread
from wakeful.wakeups.due_times import ON_TIME_SECONDS, DueTime
from wakeful.wakeups.firing.gates import Gate, GateResult
from wakeful.wakeups.firing.guards import End, Stop, Wait
from wakeful.wakeups.models import Cause, Hold, Wakeup

OWN_HOLDS = (Hold.BRIDGE_DOWN, Hold.UNVERIFIED, Hold.IN_LINE)
ASK_AGAIN_SECONDS = 5
A_TURN_SECONDS = 0.3


class RoomGate(Gate):
    rank = 10
    seconds = 5

    def applies(self, due: DueTime) -> bool:
        return bool(service_of(due.wakeup.conversation_id))

    async def ask(self, due: DueTime, so_far: GateResult) -> GateResult:
        return replace(so_far, verdict=await self._verdict(due))

    async def _verdict(self, due: DueTime) -> Stop | None:
        bot, room, user, ahead = await in_thread(lambda: _facts(due))
        if not (bot and bot.is_connected and room) or room.is_behind:
            return Wait(Hold.BRIDGE_DOWN, _in(ASK_AGAIN_SECONDS))
        if ahead:
            return Wait(Hold.IN_LINE, _in(ahead * A_TURN_SECONDS))
        if not user or room.person_id:
            return None
        try:
            async with asyncio.timeout(self.seconds):
                if await SERVICES[room.service].is_in(bot, room, user.user_id):
                    return None
        except (NoAnswer, Refused, TimeoutError) as error:
            if isinstance(error, Gone):
                await in_thread(lambda: lose(room))
            return Wait(Hold.UNVERIFIED, _in(max(ASK_AGAIN_SECONDS, getattr(error, "wait", 0))))
        await in_thread(lambda: see_out(room, user.user_id))
        return End(user.person.name)


def _facts(due: DueTime) -> tuple[Bot | None, Room | None, User | None, int]:
    if not (room := Room.objects.filter(pk=due.wakeup.conversation_id).first()):
        return None, None, None, 0
    users = User.objects.filter(service=room.service).select_related("person")
    user = users.filter(person=due.wakeup.author_id).first()
    return Bot.objects.filter(pk=room.service).first(), room, user, _ahead_of(due)


def _ahead_of(due: DueTime) -> int:
    """Overdue work starts oldest first, though workers ask about many at once."""
    wakeup = due.wakeup
    is_overdue = wakeup.hold or (due.now - wakeup.due_at).total_seconds() > ON_TIME_SECONDS
    if due.cause == Cause.MANUAL or not is_overdue:
        return 0
    waiting = Wakeup.objects.all().pending().filter(conversation=wakeup.conversation_id, failures=0)
    earlier = Q(due_at__lt=min(wakeup.due_at, due.now))
    return waiting.filter(earlier, hold__in=["", *OWN_HOLDS]).count()


def _in(seconds: float) -> datetime:
    return clock.now() + timedelta(seconds=seconds)

"""Small pure functions that may stop a due wake-up from being posted. None means: fire."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime

from wakeful.conversations.rosters import Roster, Seat
from wakeful.timing import Backlog
from wakeful.wakeups.models import Wakeup

AUTONOMY_IS_OFF = "their agent's autonomy is disabled"


@dataclass(frozen=True, slots=True)
class Occasion:
    """A wake-up that is due, with all that is known about it."""

    wakeup: Wakeup
    backlog: Backlog
    roster: Roster
    responders: list[Seat]
    now: datetime


@dataclass(frozen=True)
class Hold:
    """Keep the due time, and look again when released."""

    reason: str


@dataclass(frozen=True)
class End:
    """Skip this time and cancel the wake-up."""

    reason: str


Verdict = Hold | End | None
Guard = Callable[[Occasion], Verdict]


def autonomy_is_on(occasion: Occasion) -> Verdict:
    if occasion.responders and not any(seat.autonomy for seat in occasion.responders):
        return Hold(AUTONOMY_IS_OFF)
    return None


def author_is_a_member(occasion: Occasion) -> Verdict:
    if occasion.wakeup.author_id not in occasion.roster.by_id:
        return End("The one it speaks for has left the conversation.")
    return None

"""What a guard or a gate can say about a due time. None means: fire."""

from dataclasses import dataclass
from datetime import datetime

from wakeful.conversations.rosters import Seat


@dataclass(frozen=True)
class Only:
    """Fire, but wake no more than these."""

    responders: list[Seat]


@dataclass(frozen=True)
class Hold:
    """Keep the due time, and look again when released, or at `until`."""

    reason: str
    until: datetime | None = None


@dataclass(frozen=True)
class Skip:
    """Pass over this time."""

    reason: str


@dataclass(frozen=True)
class Miss:
    """It is too late for this time, and for those before it."""

    reason: str


@dataclass(frozen=True)
class Fail:
    """Something is broken. Pass over this time, and say so."""

    reason: str


@dataclass(frozen=True)
class End:
    """Pass over this time, and cancel the wake-up."""

    reason: str


Stop = Hold | Skip | Miss | Fail | End
Verdict = Only | Stop | None

"""What a decision about one wake-up consists of, and writing a batch of them."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, TypedDict

from wakeful.conversations.posting import Post, publish
from wakeful.db import bulk
from wakeful.db.drafts import draft
from wakeful.wakeups.models import Firing, Status, Wakeup


class State(TypedDict):
    """The columns of a wake-up that firing changes."""

    id: str
    status: str
    due_at: datetime
    look_at: datetime | None
    hold: str
    failures: int
    reason: str


@dataclass(frozen=True, slots=True)
class Step:
    state: State
    firings: Sequence[Firing] = ()
    posts: Sequence[Post] = ()


def pending(
    wakeup: Wakeup,
    due_at: datetime,
    *,
    look_at: datetime | None = None,
    hold: str = "",
    failures: int = 0,
    reason: str = "",
) -> State:
    return State(
        id=wakeup.id,
        status=Status.PENDING,
        due_at=due_at,
        look_at=look_at or due_at,
        hold=hold,
        failures=failures,
        reason=reason,
    )


def ended(wakeup: Wakeup, status: Status, reason: str = "") -> State:
    return pending(wakeup, wakeup.due_at, reason=reason) | {"status": status, "look_at": None}


def firing_of(wakeup: Wakeup, outcome: str, reason: str, now: datetime, **more: Any) -> Firing:
    values = {"due_at": wakeup.due_at, "outcome": outcome, "reason": reason} | more
    return draft(Firing, wakeup_id=wakeup.id, fired_at=now, **values)


def record(steps: Sequence[Step]) -> None:
    """The caller holds the wake-ups' locks. The number of queries does not grow with the batch."""
    bulk.insert([firing for step in steps for firing in step.firings])
    bulk.update(Wakeup, [step.state for step in steps])
    publish([post for step in steps for post in step.posts])

"""What a decision about one wake-up consists of, and writing a batch of them."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from operator import itemgetter
from typing import Any

from wakeful.conversations.posting import Post, publish
from wakeful.db import bulk
from wakeful.db.drafts import draft
from wakeful.wakeups.models import Firing, Status, Wakeup
from wakeful.wakeups.models.progress import Progress
from wakeful.wakeups.signals import gatekeepers

State = dict[str, Any]
"""A wake-up's id, and the columns of its Progress."""

COLUMNS = ("id", *(each.attname for each in Progress._meta.fields))
AFRESH = {"hold": "", "reason": "", "failures": 0, "gated": False}
_values_of = itemgetter(*COLUMNS)


@dataclass(frozen=True, slots=True)
class Step:
    state: State
    firings: Sequence[Firing] = ()
    posts: Sequence[Post] = ()
    restored: dict[str, Any] = field(default_factory=dict)
    """Other columns, where an edit is undone."""


def as_it_stands(wakeup: Wakeup, **changes: Any) -> State:
    return dict(zip(COLUMNS, _values_of(vars(wakeup)), strict=True), **changes)


def onward(wakeup: Wakeup, **changes: Any) -> State:
    """Waiting for the soonest of its due times or, with none left, fired."""
    state = as_it_stands(wakeup, **AFRESH | changes)
    rule_at, extra_at = state["rule_at"], state["extra_at"]
    if state["status"] == wakeup.status == Status.PAUSED:
        state["reason"] = wakeup.reason
    if not (rule_at or extra_at):
        return state | {"status": Status.FIRED, "look_at": None}
    posts_at = rule_at
    if rule_at and wakeup.quiet_hours:
        posts_at = next(wakeup.shape.times(wakeup.rule, rule_at), rule_at)
    look_at = _soonest(rule_at, extra_at) if state["status"] == Status.PENDING else None
    return state | {"due_at": _soonest(posts_at, extra_at), "look_at": state["run_at"] or look_at}


def ended(wakeup: Wakeup, status: Status, reason: str = "", **changes: Any) -> State:
    over = {"status": status, "reason": reason, "look_at": None, "run_at": None, "extra_at": None}
    return as_it_stands(wakeup, **AFRESH | changes | over)


def firing_of(wakeup: Wakeup, outcome: str, reason: str, now: datetime, **more: Any) -> Firing:
    """For the rule's next time, unless `more` says otherwise."""
    values = {"due_at": wakeup.rule_at, "outcome": outcome, "reason": reason} | more
    return draft(Firing, wakeup_id=wakeup.id, fired_at=now, **values)


def record(steps: Sequence[Step]) -> None:
    """The caller holds the wake-ups' locks. The number of queries does not grow with the batch."""
    bulk.insert([firing for step in steps for firing in step.firings])
    bulk.update(Wakeup, [step.state for step in steps])
    bulk.update(Wakeup, [step.restored for step in steps if step.restored])
    publish([post for step in steps for post in step.posts])
    if any(step.state["gated"] for step in steps):
        gatekeepers.ring()


def _soonest(*times: datetime | None) -> datetime:
    return min(filter(None, times))

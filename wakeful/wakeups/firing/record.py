"""Writing what transitions have decided. Nothing else writes a stored wake-up's progress."""

from collections.abc import Sequence
from datetime import datetime, timedelta

from wakeful.conversations.executions.control import stop_runs_of
from wakeful.notifications.outbox import announce
from wakeful.wakeups import queries
from wakeful.wakeups.bells import gatekeepers, pollers
from wakeful.wakeups.firing.auditing import audit_changes
from wakeful.wakeups.models import ACTIVE, Change, Cue, Wakeup
from wakeful.wakeups.transitions import Step


def record(steps: Sequence[Step], now: datetime) -> None:
    """The caller holds the wake-ups' locks. Posting takes the same queries for any batch."""
    firings = [firing for step in steps for firing in step.firings]
    queries.save([(step.wakeup.id, step.progress) for step in steps], firings)
    if changes := [change for step in steps for change in step.changes]:
        audit_changes(Change.objects.bulk_create(changes))
    announce([post for step in steps for post in step.posts])
    for step in steps:
        if step.stops_runs and step.wakeup.last_message_id:
            reason = f"Its {step.wakeup.kind} was stopped before it began. {step.progress.reason}"
            stop_runs_of(step.wakeup.id, reason, now)
    ended = [step.wakeup.id for step in steps if step.progress.status not in ACTIVE]
    cue_followers([(id, None) for id in ended])
    if any(step.progress.gated for step in steps):
        gatekeepers.ring()


def commit(steps: Sequence[Step], now: datetime) -> None:
    """Record those steps that do anything, and bring their wake-ups up to date in memory."""
    steps = [step for step in steps if not step.is_idle]
    if steps:
        record(steps, now)
        pollers.ring()
    for step in steps:
        step.wakeup.adopt(step.progress)


def cue_followers(ended: Sequence[tuple[str, str | None]]) -> None:
    """Each is a wake-up's id, with a message's if it is a run that has ended."""
    if ended and (ids := {id for (id,) in queries.followed([id for id, _ in ended])}):
        Cue.objects.bulk_create(Cue(wakeup_id=id, message_id=of) for id, of in ended if id in ids)
        pollers.ring()


def unused(wakeup: Wakeup, cause: str, at: datetime) -> datetime:
    """A due time is a firing's identity, and it may be taken: by a skip, or by a clock set back."""
    while wakeup.firings.filter(cause=cause, due_at=at).exists():
        at += timedelta.resolution
    return at

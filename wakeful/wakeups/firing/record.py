"""Writing what transitions have decided. Nothing else writes a stored wake-up's progress."""

import logging
from collections.abc import Sequence
from datetime import datetime, timedelta
from functools import partial

from wakeful.db.faults import if_possible, summary_of
from wakeful.notifications.outbox import announce
from wakeful.wakeups import queries, signals, transitions
from wakeful.wakeups.firing.auditing import audit_changes
from wakeful.wakeups.models import ACTIVE, BrokenRule, Change, LeaderEnding, Wakeup
from wakeful.wakeups.signals import gatekeepers, pollers
from wakeful.wakeups.transitions import Step

logger = logging.getLogger(__name__)


def record(steps: Sequence[Step], now: datetime) -> None:
    """The caller holds the wake-ups' locks. Posting takes the same queries for any batch."""
    firings = [firing for step in steps for firing in step.firings]
    queries.save([(step.wakeup.id, step.progress) for step in steps], firings)
    if changes := [change for step in steps for change in step.changes]:
        audit_changes(Change.objects.bulk_create(changes))
    announce([post for step in steps for post in step.posts])
    stop_runs([step for step in steps if step.stops_runs], now)
    if resumed := [step.wakeup for step in steps if step.wakeup.pause and not step.progress.pause]:
        signals.revised.send(Wakeup, wakeups=resumed, were_resumed=True)
    ended = [step.wakeup.id for step in steps if step.progress.status not in ACTIVE]
    note_for_followers([(id, None) for id in ended])
    if any(step.progress.gated for step in steps):
        gatekeepers.notify()


def commit(steps: Sequence[Step], now: datetime) -> None:
    """Record those steps that do anything, and bring their wake-ups up to date in memory."""
    steps = [step for step in steps if not step.is_idle]
    if steps:
        record(steps, now)
        pollers.notify()
    for step in steps:
        step.wakeup.adopt(step.progress)


def set_aside(wakeup: Wakeup, error: Exception, now: datetime) -> None:
    """Record that deciding on a locked wake-up, or recording its step, has raised."""
    logger.error("Set aside", exc_info=error, extra={"ids": {"wakeup": wakeup.id}})
    if isinstance(error, BrokenRule):
        step = transitions.break_down(wakeup, str(error).partition("\n")[0][:300], now)
    else:
        step = transitions.fail_to_post(wakeup, summary_of(error), now)
    # The database may refuse the notice or the firing for the same reason, so try without them.
    for less in (step, step._replace(firings=()), step._replace(posts=())):
        if if_possible(partial(record, [less], now)):
            return
    record([step._replace(posts=(), firings=())], now)


def stop_runs(steps: Sequence[Step], now: datetime) -> None:
    if stopped := {wakeup.id: after for wakeup, after, *_ in steps if wakeup.last_message_id}:
        signals.stopped.send(Wakeup, stopped=stopped, now=now)


def note_for_followers(ended: Sequence[tuple[str, str | None]]) -> None:
    """Note endings for the poller: each is a wake-up's id, with a message's if a run has ended."""
    if ended and (ids := {id for (id,) in queries.followed([id for id, _ in ended])}):
        LeaderEnding.objects.bulk_create(
            LeaderEnding(wakeup_id=id, message_id=of) for id, of in ended if id in ids
        )
        pollers.notify()


def unused(wakeup: Wakeup, cause: str, at: datetime) -> datetime:
    """A due time is a firing's identity, and it may be taken: by a skip, or by a clock set back."""
    while wakeup.firings.filter(cause=cause, due_at=at).exists():
        at += timedelta.resolution
    return at

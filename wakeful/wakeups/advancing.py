"""Leaving a due time behind, whether or not it was posted."""

from datetime import datetime, timedelta
from typing import Any

from django.conf import settings

from wakeful.timing.rules import MOST_COUNTED
from wakeful.timing.words import counted
from wakeful.wakeups.models import Cause, Firing, Wakeup
from wakeful.wakeups.occasions import Occasion, backlog_of
from wakeful.wakeups.steps import firing_of


def times_left(occasion: Occasion, *, was_posted: bool) -> dict[str, Any]:
    """The changes to its due times and counts."""
    wakeup, cause = occasion.wakeup, occasion.cause
    if cause == Cause.MANUAL:
        return {"run_at": None}
    changes: dict[str, Any] = {"extra_at": None, "nags": wakeup.nags + (cause == Cause.NAG)}
    if cause == Cause.RULE:
        runs = wakeup.runs + was_posted
        rule_at = None if runs == wakeup.max_runs else occasion.backlog.next
        changes = {"runs": runs, "rule_at": rule_at, "nags": 0}
        if wakeup.extra_at and wakeup.extra_cause != Cause.NAG:
            return changes  # A snooze stands, and the nagging begins after it.
        changes["extra_at"] = None
    most_nags = wakeup.max_nags or settings.WAKEFUL_MAX_NAGS
    if wakeup.nag_seconds and (was_posted or cause == Cause.NAG) and changes["nags"] < most_nags:
        nag_at = occasion.now + timedelta(seconds=wakeup.nag_seconds)
        changes |= {"extra_at": nag_at, "extra_cause": Cause.NAG}
    return changes


def firings_of(occasion: Occasion, outcome: str, reason: str, **more: Any) -> list[Firing]:
    """One for the latest due time, and one that stands for all those before it."""
    wakeup, now, count = occasion.wakeup, occasion.now, occasion.backlog.earlier
    own = firing_of(
        wakeup, outcome, reason, now, due_at=occasion.due_at, cause=occasion.cause, **more
    )
    if not count:
        return [own]
    reason = f"{due_times(count)} passed before it could fire; the latest one stands for them."
    return [firing_of(wakeup, Firing.Outcome.MISSED, reason, now, count=count), own]


def passed_by(wakeup: Wakeup, when: str, now: datetime) -> tuple[dict[str, Any], list[Firing]]:
    """Moves one that repeats on to a future time, and accounts for those that it leaves out."""
    changes: dict[str, Any] = {}
    firings, skipped = [], Firing.Outcome.SKIPPED
    if wakeup.recurring and wakeup.rule_at and wakeup.rule_at <= now:
        backlog = backlog_of(wakeup, Cause.RULE, wakeup.rule_at, now)
        reason = f"{due_times(backlog.earlier + 1)} passed {when}."
        firings.append(firing_of(wakeup, skipped, reason, now, count=backlog.earlier + 1))
        changes["rule_at"] = backlog.next
    if wakeup.recurring and wakeup.extra_at and wakeup.extra_at <= now:
        extra = {"due_at": wakeup.extra_at, "cause": wakeup.extra_cause}
        firings.append(firing_of(wakeup, skipped, f"It passed {when}.", now, **extra))
        changes["extra_at"] = None
    return changes, firings


def due_times(count: int) -> str:
    return counted(count, "due time") + (" or more" if count >= MOST_COUNTED else "")

"""Pause, resume, run now, snooze and done."""

from datetime import datetime, timedelta
from typing import Any

from django.db import transaction
from django.utils import timezone
from rest_framework import serializers

from wakeful.accounts.models import PermissionMode
from wakeful.api.inputs import Data, Input, Text
from wakeful.conversations.callers import Caller
from wakeful.conversations.models import Conversation
from wakeful.errors import Conflict, Forbidden, Invalid
from wakeful.timing.words import duration_in_words, in_words
from wakeful.wakeups import chains, lifecycle
from wakeful.wakeups.advancing import passed_by
from wakeful.wakeups.approval import mode_for
from wakeful.wakeups.firing import fire_locked
from wakeful.wakeups.models import ACTIVE, Cause, Status, Wakeup
from wakeful.wakeups.policy import W, policy_of
from wakeful.wakeups.steps import Step, as_it_stands, ended, onward

AGENTS_LEAST_SNOOZE = 60


class NoteInput(Input):
    reason = Text(required=False, max_length=500, help_text="Kept with the wake-up.")


class SnoozeInput(Input):
    seconds = serializers.IntegerField(
        default=600, min_value=1, max_value=30 * 86_400, help_text="From now."
    )


@transaction.atomic
def pause(caller: Caller, wakeup: W, data: Data = None) -> W:
    note, wakeup = NoteInput.read(data).get("reason", ""), lifecycle.to_change(caller, wakeup)
    if wakeup.status == Status.PAUSED:
        return wakeup
    _must_be(wakeup, "paused", Status.PENDING)
    reason = f"Paused by {caller.principal}. {note}".strip()
    step = Step(onward(wakeup, status=Status.PAUSED, reason=reason))
    return lifecycle.apply(wakeup, step, caller.principal, "paused", note)


@transaction.atomic
def resume(caller: Caller, wakeup: W, data: Data = None) -> W:
    """Repeats that fell in the pause are not made up for. A single time fires, late."""
    note, now = NoteInput.read(data).get("reason", ""), timezone.now()
    wakeup = _to_set_going(caller, wakeup)
    if wakeup.status == Status.PENDING:
        return wakeup
    if gave_up(wakeup):
        policy_of(wakeup).check_may_revive(wakeup)
        step = Step(onward(wakeup, status=Status.PENDING, **_after_giving_up(wakeup, now)))
    else:
        _must_be(wakeup, "resumed", Status.PAUSED)
        changes, firings = passed_by(wakeup, "while it was paused", now)
        step = Step(onward(wakeup, status=Status.PENDING, **changes), firings)
    if not wakeup.recurring and step.state["look_at"]:
        step.state["look_at"] = max(step.state["look_at"], now)
    return lifecycle.apply(wakeup, step, caller.principal, "resumed", note)


def run_now(caller: Caller, wakeup: W, data: Data = None) -> W:
    """One firing more, through the same guards. Its cadence stays."""
    note = NoteInput.read(data).get("reason", "")
    chains.check_depth(caller)
    with transaction.atomic():
        wakeup = _to_set_going(caller, wakeup)
        _must_be(wakeup, "run", Status.PENDING, Status.PAUSED)
        if wakeup.run_at:
            raise Conflict("It is being run already.")
        now = _unused(wakeup, Cause.MANUAL, timezone.now())
        asked = {"run_at": now, "look_at": now, "extra_depth": chains.lineage_of(caller)["depth"]}
        lifecycle.apply(wakeup, Step(as_it_stands(wakeup, **asked)), caller.principal, "ran", note)
        fire_locked([wakeup], now)
        lifecycle.reconsider(Wakeup.objects.all().filter(pk=wakeup.pk))
        return lifecycle.locked(wakeup)


def snooze(caller: Caller, wakeup: W, data: Data = None) -> W:
    """One firing more, in a while. It takes the place of an earlier snooze, or of the next nag."""
    seconds = SnoozeInput.read(data)["seconds"]
    if caller.agent and seconds < AGENTS_LEAST_SNOOZE:
        raise Invalid(f"Snooze for {duration_in_words(AGENTS_LEAST_SNOOZE)} or more.", "seconds")
    chains.check_depth(caller)
    with transaction.atomic():
        wakeup = _to_set_going(caller, wakeup)
        _must_be(wakeup, "snoozed", Status.PENDING, Status.FIRING, Status.FIRED)
        if wakeup.status != Status.PENDING:
            policy_of(wakeup).check_may_revive(wakeup)
            wakeup.rule_at = None  # It may have been marked done with repeats to come.
        at = _unused(wakeup, Cause.SNOOZE, timezone.now() + timedelta(seconds=seconds))
        extra = {"extra_at": at, "extra_cause": Cause.SNOOZE}
        depth = chains.lineage_of(caller)["depth"]
        step = Step(onward(wakeup, status=Status.PENDING, extra_depth=depth, **extra))
        note = f"Until {in_words(at, wakeup.zone)}."
        return lifecycle.apply(wakeup, step, caller.principal, "snoozed", note)


@transaction.atomic
def mark_done(caller: Caller, wakeup: W, data: Data = None) -> W:
    """Of one that repeats and nags, or is snoozed, only this round is done. Any other ends."""
    note, wakeup = NoteInput.read(data).get("reason", ""), lifecycle.to_change(caller, wakeup)
    if wakeup.status not in ACTIVE:
        return wakeup
    _must_be(wakeup, "marked done", Status.PENDING, Status.PAUSED)
    if wakeup.recurring and wakeup.rule_at and (wakeup.nag_seconds or wakeup.extra_at):
        step = Step(onward(wakeup, extra_at=None))
    else:
        status = Status.FIRED if wakeup.last_message_id else Status.CANCELLED
        _, overdue = passed_by(wakeup, "before it was marked done", timezone.now())
        step = Step(ended(wakeup, status, f"Marked done by {caller.principal}."), overdue)
    return lifecycle.apply(wakeup, step, caller.principal, "marked done", note)


def gave_up(wakeup: Wakeup) -> bool:
    """It was ended by failed deliveries, and so can be resumed."""
    return wakeup.status in (Status.CANCELLED, Status.FAILED) and wakeup.failures > 0


def _after_giving_up(wakeup: Wakeup, now: datetime) -> dict[str, Any]:
    """The time that failed has its firing already."""
    if not wakeup.recurring or wakeup.runs == wakeup.max_runs:
        at = _unused(wakeup, Cause.RESUME, now)
        return {"rule_at": None, "extra_at": at, "extra_cause": Cause.RESUME}
    rule_at = wakeup.rule.next_after(max(now, wakeup.rule_at or now))
    return {"rule_at": rule_at if rule_at and rule_at <= (wakeup.until or rule_at) else None}


def _to_set_going(caller: Caller, wakeup: W) -> W:
    # If this revives it, it is like a creation: neither a cap nor a dissolving may be overtaken.
    Conversation.objects.select_for_update(no_key=True).get(pk=wakeup.conversation_id)
    wakeup = lifecycle.to_change(caller, wakeup)
    if mode_for(caller, wakeup) != PermissionMode.AUTO_ALLOW:
        raise Forbidden("What makes it fire needs approval here. Ask a person to do this.")
    return wakeup


def _must_be(wakeup: Wakeup, done: str, *statuses: Status) -> None:
    if wakeup.status not in statuses:
        raise Conflict(f"This {wakeup.kind} is {wakeup.status}, so it can't be {done}.")


def _unused(wakeup: Wakeup, cause: Cause, at: datetime) -> datetime:
    """A due time is a firing's identity, and clocks can be set back."""
    while wakeup.firings.filter(cause=cause, due_at=at).exists():
        at += timedelta.resolution
    return at

"""Cancelling and retrying runs, and having them follow changes to their wake-ups and agents."""

from collections import Counter
from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta
from typing import NamedTuple

from django.db import transaction
from django.dispatch import receiver
from rest_framework import serializers

from wakeful import language
from wakeful.accounts.models import Agent
from wakeful.accounts.principals import ME, find_agent
from wakeful.api.inputs import Data, Input, Moment, Name, Values
from wakeful.auth import rights
from wakeful.auth.callers import Caller
from wakeful.auth.views import instant_in_a_query
from wakeful.conversations.models import Conversation, Execution, WaitingFor
from wakeful.conversations.models.execution import SINGLED_OUT, ExecutionQuerySet
from wakeful.conversations.queries import lock_conversation
from wakeful.conversations.rosters import rosters_in
from wakeful.conversations.signals import dispatchers
from wakeful.db import clock
from wakeful.errors import Conflict, Forbidden, Invalid
from wakeful.runs import state
from wakeful.runs.follow import follow_retries, follow_runs, lock_wakeups_of
from wakeful.runs.record import record
from wakeful.timing.instants import LONGEST_SECONDS
from wakeful.wakeups import signals
from wakeful.wakeups.models import Ending, Progress, Status, Wakeup
from wakeful.wakeups.waits import with_waits

AT_ONCE = 200
"""The number of runs retried in one transaction. It is small, so firing never waits long."""


class RetryInput(Input):
    agent = Name(required=False, help_text="Only this agent's runs.")
    since = Moment(
        required=False,
        help_text="Only runs that failed since this time, or within a duration such as `2h`.",
    )
    before = Moment(required=False, help_text="Only runs that failed before this time.")
    dry_run = serializers.BooleanField(
        default=False, help_text="Count the runs without retrying them."
    )


class Retried(NamedTuple):
    retried: int
    refused: int


@transaction.atomic
def cancel(caller: Caller, run: Execution) -> Execution:
    """Cancel one run. Cancelling it twice is not an error."""
    caller.require(rights.CANCEL_RUN)
    _lock_as_member(caller, run, "cancel a run")
    its_row = Execution.objects.filter(pk=run.pk)
    cancel_all(its_row, f"{caller.principal} cancelled it.", clock.now())
    run = _reloaded(run)
    if run.status != state.CANCELLED:
        hint = " Use retry to run it again." if run.can_be_retried else ""
        raise Conflict(f"It is too late to cancel this run: it has {run.status}.{hint}")
    return run


def cancel_all(runs: ExecutionQuerySet, reason: str, now: datetime) -> int:
    """Cancel those runs that are unfinished, and return how many. Call this in a transaction."""
    unfinished = runs.filter(finished_at=None)
    wakeups = lock_wakeups_of(list(unfinished.only("wakeup_id", "in_loop")))
    locked = unfinished.locked().prefetch_related("agent")
    cancelled = record([state.cancel(run, reason, now) for run in locked])
    follow_runs(wakeups, cancelled, {}, now)
    dispatchers.notify()  # The dispatchers end the calls that are under way.
    return len(cancelled)


@transaction.atomic
def retry(caller: Caller, run: Execution) -> Execution:
    """Retry a run that failed or was cancelled, or end a queued run's wait.

    This is idempotent. An agent may retry only its own failures.
    """
    caller.require(rights.RETRY_RUN)
    if caller.agent:
        lock_conversation(run.conversation_id)
    else:
        _lock_as_member(caller, run, "retry a run")
    run = _reloaded(run)
    if run.can_be_retried and not (run.finished_at or caller.agent):
        if run.awaits_its_agent:
            try_now(run.agent)
        _release(Execution.objects.filter(pk=run.pk), WaitingFor.RETRY, SINGLED_OUT)
        return _reloaded(run)
    if run.retried_at and not run.finished_at:
        return run
    if caller.agent and run.status == state.CANCELLED:
        raise Forbidden("This run was cancelled, so only a person may retry it.")
    if run.status not in (state.FAILED, state.CANCELLED):
        hint = "" if run.finished_at else " Use cancel to stop it."
        raise Conflict(
            f"Only a run that failed or was cancelled can be retried. "
            f"This one's status is {run.status}.{hint}"
        )
    refusals = _retry(Execution.objects.filter(pk=run.pk), by_hand=not caller.agent)
    if refusal := refusals.get(run.id):
        raise Conflict(refusal)
    return _reloaded(run)


def retry_failed(caller: Caller, data: Data) -> Retried:
    """Retry the runs that failed, oldest first. A paused wake-up's runs wait for its resume."""
    caller.require(rights.RETRY_IN_BULK)
    values, now = RetryInput.read(data), clock.now()
    failed = failed_runs(_agent_named(caller, values.get("agent")))
    since, before = (_instant(caller, values, name, now) for name in ("since", "before"))
    if since and before and since > before:
        raise Invalid("since is later than before.", "since", "before")
    failed = failed.filter(finished_at__gte=since) if since else failed
    failed = failed.filter(finished_at__lt=before) if before else failed

    retried, refused, last = 0, 0, ""
    in_order = failed.order_by("id").values_list("id", flat=True)
    while ids := list(in_order.filter(pk__gt=last)[:AT_ONCE]):
        with transaction.atomic():
            refusals = _retry(failed.filter(pk__in=ids), by_hand=False, dry_run=values["dry_run"])
        retried += sum(not refusal for refusal in refusals.values())
        refused += sum(bool(refusal) for refusal in refusals.values())
        last = ids[-1]
    return Retried(retried, refused)


def failed_runs(agent: Agent | None) -> ExecutionQuerySet:
    failed = Execution.objects.filter(status=state.FAILED)
    return failed.filter(agent=agent) if agent else failed


def try_now(agent: Agent) -> None:
    """Clear the agent's waits. If it is still down or limited, the first run will find out."""
    Agent.objects.filter(pk=agent.pk).update(limited_until=None, probe_at=None, next_probe=None)
    _release(agent.executions.all(), WaitingFor.USAGE_LIMIT, WaitingFor.AGENT_DOWN)


def ask_guards_again(runs: ExecutionQuerySet) -> None:
    """Release the runs that a pause or a budget put off, so that the guards are checked again."""
    _release(runs, WaitingFor.PAUSED, WaitingFor.BUDGET)


@receiver(signals.stopped)
def stop_runs(stopped: Mapping[str, Progress], now: datetime, **signal: object) -> None:
    runs = Execution.objects.unfinished_of(list(stopped)).locked().prefetch_related("agent")
    causes = ((run, stopped[str(run.wakeup_id)]) for run in runs)
    record([state.stop(run, e.reason, e.status == Status.PAUSED, now) for run, e in causes])


@receiver(signals.revised)
def follow_revision(
    wakeups: Sequence[Wakeup], were_resumed: bool = False, **signal: object
) -> None:
    """Copy the wake-ups' `retries` to their unfinished runs, and recheck those runs' guards.

    A resume also lets a run have more attempts, which stopping its wake-up had ruled out.
    """
    retries = {wakeup.id: wakeup.retries for wakeup in wakeups}
    unfinished = Execution.objects.unfinished_of(list(retries))
    if runs := list(unfinished.locked().only("wakeup_id")):
        for run in runs:
            run.retries = retries[str(run.wakeup_id)]
        Execution.objects.bulk_update(runs, ["retries"])
        if were_resumed:
            unfinished.update(last_attempt=False)
        ask_guards_again(unfinished)


def _retry(rows: ExecutionQuerySet, by_hand: bool, dry_run: bool = False) -> dict[str, str]:
    """Requeue these ended runs. Return the reason for refusing each, by id, or "" if accepted."""
    places = Conversation.objects.open().filter(pk__in=rows.values("conversation")).lock_all()
    theirs = Wakeup.objects.all().filter(pk__in=rows.values("wakeup_id"))
    wakeups = {wakeup.id: wakeup for wakeup in theirs.locked()}
    runs, rosters = list(rows.exclude(finished_at=None).locked()), rosters_in(places, ())
    authors = dict(rows.values_list("id", "message__author"))
    refusals = {}
    for run in runs:
        wakeup, refusals[run.id] = wakeups.get(run.wakeup_id or ""), ""
        members = rosters[run.conversation_id].by_id
        is_orphan = authors.get(run.id) not in (None, *members)
        if run.agent_id not in members:
            refusals[run.id] = "Its agent has left the conversation, so this run can't be retried."
        elif wakeup and wakeup.status == Status.CANCELLED:
            refusals[run.id] = (
                f"Its {wakeup.kind} {wakeup.id} is cancelled, so this run can't be retried. "
                f"Set a new {wakeup.kind} instead."
            )
        elif not by_hand and (is_orphan or (wakeup and wakeup.ending == Ending.DONE)):
            refusals[run.id] = "It is done, or its author has left, so only a person may retry it."
    if not dry_run:
        now, accepted = clock.now(), [run for run in runs if not refusals[run.id]]
        follow_retries(wakeups, accepted, now)
        record([state.retry(run, 0, by_hand, now) for run in accepted if not run.coordinates])
        coordinators = [run for run in accepted if run.coordinates]
        left = _members_left(coordinators)
        record([state.retry(run, left[run.message_id], by_hand, now) for run in coordinators])
        dispatchers.notify()
    return refusals


def _members_left(coordinators: Sequence[Execution]) -> Counter[str]:
    """Count the unfinished runs of these coordinators' teams, by the message that they answer."""
    theirs = Execution.objects.filter(message__in=[run.message_id for run in coordinators])
    members = theirs.filter(coordinates=False, finished_at=None).exclude(team="")
    return Counter(members.values_list("message", flat=True))


def _release(runs: ExecutionQuerySet, *codes: str) -> None:
    waiting = runs.filter(status=state.QUEUED, look_at__isnull=False, put_off_for__in=codes)
    with transaction.atomic():
        ids = waiting.select_for_update(no_key=True).order_by("id").values("id")
        Execution.objects.filter(pk__in=ids).update(look_at=None)
        dispatchers.notify()


def _agent_named(caller: Caller, name: str | None) -> Agent | None:
    if not caller.agent:
        return find_agent(name) if name else None
    if name not in (None, ME, caller.agent.name):
        raise Forbidden("An agent retries only its own runs.")
    return caller.agent


def _instant(caller: Caller, values: Values, name: str, now: datetime) -> datetime | None:
    """Parse a time, or a duration before now such as "2h"."""
    if name not in values:
        return None
    seconds = language.seconds_in(values[name].strip().lower().removesuffix(" ago"))
    if seconds is None:
        return instant_in_a_query(caller, name, values[name])
    return now - timedelta(seconds=min(seconds, LONGEST_SECONDS))


def _reloaded(run: Execution) -> Execution:
    runs = with_waits(Execution.objects.select_related("agent", "message", "requester"))
    return runs.get(pk=run.pk)


def _lock_as_member(caller: Caller, run: Execution, to: str) -> None:
    conversation = lock_conversation(run.conversation_id)
    stands_in = conversation.key and caller.is_operator
    if not (stands_in or caller.conversations().contains(conversation)):
        raise Forbidden(f"Only a member of its conversation may {to}.")

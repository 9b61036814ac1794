"""The end of an execution, with all that follows for its conversation and its wake-up."""

from collections.abc import Sequence
from datetime import datetime

from django.db import transaction
from django.db.models import QuerySet

from wakeful.conversations.auth.callers import Caller
from wakeful.conversations.chat.discussions import lock_for
from wakeful.conversations.chat.posting import Severity
from wakeful.conversations.executions import control, leases, results, sessions
from wakeful.conversations.executions.answers import about_run, posts_of
from wakeful.conversations.models import Execution
from wakeful.conversations.queries import lock_conversation
from wakeful.conversations.rosters import roster_of
from wakeful.db import clock
from wakeful.errors import Conflict, Forbidden
from wakeful.notifications.outbox import announce, clear_findings
from wakeful.runners.outcomes import Limited, Outcome, Reply
from wakeful.wakeups.firing import budgets, replies
from wakeful.wakeups.firing.results import follow_retry, follow_runs, lock_wakeups_of
from wakeful.workspace import limits

Status = Execution.Status


def settle(attempt: Execution, outcome: Outcome, now: datetime) -> bool:
    """False if this attempt no longer holds the lease."""
    return bool(settle_all([(attempt, outcome)], now))


@transaction.atomic
def settle_all(outcomes: Sequence[tuple[Execution, Outcome]], now: datetime) -> list[Execution]:
    """Record and post the outcomes of those attempts that still hold their leases."""
    outcomes = [(a, budgets.within_budget(a, outcome, now)) for a, outcome in outcomes]
    settled = [results.with_outcome(attempt, outcome, now) for attempt, outcome in outcomes]
    lock_for((each.conversation_id, each.reply) for each in settled)
    notices = limits.impose([(a, o) for a, o in outcomes if isinstance(o, Limited)], now)
    awaiting = replies.awaiting_in({each.conversation_id for each in settled if each.reply})
    wakeups = lock_wakeups_of(settled, also=awaiting)
    settled = results.record(settled, now)
    ended = [each for each in settled if each.finished_at]
    if notices:
        announce(notices)

    # A reply with a mention is posted by itself, since it may use up a reply of the discussion.
    plain = [each for each in ended if "@" not in each.reply]
    for together in (plain, *([each] for each in ended if "@" in each.reply)):
        announce(posts := [post for each in together for post in posts_of(each, now)])
        replies.end_answered(wakeups, [post.message for post in posts], now)

    by_attempt = {(attempt.pk, attempt.attempt): outcome for attempt, outcome in outcomes}
    said = {e.pk: o for e in ended if isinstance(o := by_attempt[e.pk, e.attempt], Reply)}
    quiet = [e for e in ended if e.silent and e.pk in said and not (e.reply or e.conversation_key)]
    clear_findings(
        [about_run(e, Severity.SUCCESS) for e in quiet if not said[e.pk].is_withheld], now
    )
    follow_runs(wakeups, ended, said, now)
    costs = []
    for each in settled:
        outcome = by_attempt[each.pk, each.attempt]
        if outcome.session:
            sessions.remember(each, outcome.session)
        if outcome.usage.cost_usd:
            costs.append((each, outcome.usage.cost_usd))
    budgets.count_costs(costs, now)
    return settled


def reap(now: datetime, **which: str) -> None:
    for attempt, outcome in leases.expired(now, **which):
        settle(attempt, outcome, now)


def cancel_all(executions: QuerySet[Execution], reason: str, now: datetime) -> int:
    """Inside a transaction. Returns how many were unfinished."""
    unfinished = list(executions.filter(finished_at=None).only("wakeup_id", "status", "in_loop"))
    wakeups = lock_wakeups_of(unfinished)
    cancelled = control.cancel([each.pk for each in unfinished], reason, now)
    follow_runs(wakeups, cancelled, {}, now)
    return len(cancelled)


@transaction.atomic
def cancel(caller: Caller, execution: Execution) -> Execution:
    """Stop one run. Cancelling twice is no error."""
    _lock_as_member(caller, execution, "cancel a run")
    its_row = Execution.objects.filter(pk=execution.pk)
    cancel_all(its_row, f"{caller.principal} cancelled it.", clock.now())
    execution.refresh_from_db()
    if execution.status != Status.CANCELLED:
        hint = " Use retry to run it again." if execution.can_be_retried else ""
        raise Conflict(f"It is too late to cancel this run: it has {execution.status}.{hint}")
    return execution


@transaction.atomic
def retry(caller: Caller, execution: Execution) -> Execution:
    """Run one again that failed or was cancelled, or stop waiting for a usage limit. Asking twice
    runs it once.
    """
    _lock_as_member(caller, execution, "retry a run")
    execution.refresh_from_db()
    if execution.awaits_reset and execution.can_be_retried:
        limits.lift(execution.agent)
        execution.refresh_from_db()
        return execution
    if execution.retried_at and not execution.finished_at:
        return execution
    if not execution.can_be_retried:
        hint = "" if execution.finished_at else " Use cancel to stop it."
        raise Conflict(
            f"Only a run that failed or was cancelled can be retried. "
            f"This one's status is {execution.status}.{hint}"
        )
    if execution.agent_id not in roster_of(execution.conversation_id).by_id:
        raise Conflict("Its agent has left the conversation, so this run can't be retried.")
    follow_retry(execution)
    control.requeue(execution, clock.now())
    execution.refresh_from_db()
    return execution


def _lock_as_member(caller: Caller, execution: Execution, to: str) -> None:
    caller.must_be_a_person(to)
    conversation = lock_conversation(execution.conversation_id)
    stands_in = conversation.key and caller.is_operator
    if not (stands_in or caller.conversations().contains(conversation)):
        raise Forbidden(f"Only a member of its conversation may {to}.")

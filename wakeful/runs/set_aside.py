"""Failing a run that makes Wakeful itself raise, so that it blocks no other run.

The same error may recur here. So the row is ended by the simplest possible UPDATE, and each
follow-up is tried separately.
"""

import logging
from dataclasses import asdict
from datetime import datetime

from django.db import transaction
from django.db.models import F
from django.db.models.functions import Coalesce

from wakeful.accounts.addresses import public_url
from wakeful.conversations.models import Execution
from wakeful.conversations.posting import OWNER, About, Severity, notice, storable
from wakeful.conversations.signals import dispatchers
from wakeful.db.faults import if_possible, summary_of
from wakeful.notifications.outbox import announce, tell_owner_once
from wakeful.runners.outcomes import Outcome, Reply
from wakeful.runs.follow import follow_runs
from wakeful.runs.guards import count_costs
from wakeful.runs.record import count_team_members
from wakeful.runs.state import FAILED, QUEUED, RUNNING
from wakeful.wakeups import queries, transitions
from wakeful.wakeups.firing.record import commit
from wakeful.wakeups.models import Wakeup

logger = logging.getLogger(__name__)

NEEDED = "agent", "conversation", "thread_id", "wakeup_id", "requester"


@transaction.atomic
def set_aside(
    run_id: str,
    attempt: int | None,
    doing: str,
    error: Exception,
    now: datetime,
    outcome: Outcome | None = None,
) -> None:
    """Fail this attempt of the run, or the queued run if `attempt` is None.

    `doing` completes the sentence "Wakeful could not …".
    """
    logger.error("Set aside", exc_info=error, extra={"ids": {"execution": run_id}})
    row = Execution.objects.filter(pk=run_id)
    current = row.filter(status=RUNNING, attempt=attempt) if attempt else row.filter(status=QUEUED)
    if not (run := current.only(*NEEDED).first()):
        return
    wakeups: list[Wakeup] = []
    if wakeup_id := run.wakeup_id:
        if_possible(lambda: wakeups.extend(queries.lock_affected([], [wakeup_id])))
    if not current.locked().values_list("id"):
        return
    why = storable(f"It was set aside, since Wakeful could not {doing}. {summary_of(error)}")
    ending = {"status": FAILED, "finished_at": now, "look_at": None, "put_off_for": ""}
    if if_possible(lambda: row.update(**ending, error=why)):
        if outcome:
            _save_outcome(run, outcome, now)
        if_possible(lambda: count_team_members([(run, -1)]))
        if not _follow(run, wakeups, now):
            if_possible(lambda: _tell_conversation(run, why, now))
        dispatchers.notify()
    page = f"{public_url()}/executions/{run.id}"
    if_possible(
        lambda: tell_owner_once(
            run.agent,
            "set aside",
            f"Wakeful could not handle a run of {run.agent}. The log says why. See {page}",
            now,
            Severity.FAILURE,
        )
    )


def _save_outcome(run: Execution, outcome: Outcome, now: datetime) -> None:
    """Save the attempt's usage, and the reply that could not be posted."""
    row = Execution.objects.filter(pk=run.id)
    used = {n: Coalesce(F(n) + v, v) for n, v in asdict(outcome.usage).items() if v is not None}
    if used:
        if_possible(lambda: row.update(**used))
    if usd := outcome.usage.cost_usd:
        if_possible(lambda: count_costs([(run, usd)], now))
    if isinstance(outcome, Reply):
        if_possible(lambda: row.update(reply=storable(outcome.text)))


def _follow(run: Execution, wakeups: list[Wakeup], now: datetime) -> bool:
    """Have the run's wake-up count and report the failure. Return whether that worked."""
    if not wakeups:
        return False
    # Each try reloads the wake-up, since a failed try may have changed it in memory.
    fresh = Wakeup.objects.filter(pk=wakeups[0].pk)
    if if_possible(lambda: follow_runs(list(fresh.all()), [run], {}, now)):
        return True
    # Try again without posting, so that a reminder does not stay `firing` for ever.
    if_possible(
        lambda: commit(
            [transitions.finish_run(fresh.get(), run, False, now)._replace(posts=())], now
        )
    )
    return False


def _tell_conversation(run: Execution, why: str, now: datetime) -> None:
    asked = f" {run.wakeup_id}" if run.wakeup_id else ""
    text = f"{run.agent} could not answer{asked}. {why}"
    about = About(Severity.FAILURE, page=f"executions/{run.id}")
    person = run.requester_id or OWNER
    announce([notice(run.conversation_id, run.thread_id, text, now, person, about)])

"""What the end of its executions means for a wake-up: its cost, its streak, and its status."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any

from django.db.models import Q, QuerySet

from wakeful.conversations.models import Execution
from wakeful.conversations.posting import OWNER, notice, publish
from wakeful.db.compiled import compiled
from wakeful.db.drafts import columns, load
from wakeful.timing.words import dollars
from wakeful.wakeups import budgets
from wakeful.wakeups.models import ACTIVE, Status, Wakeup
from wakeful.wakeups.notices import alert
from wakeful.wakeups.steps import Step, as_it_stands, record
from wakeful.wakeups.streaks import with_failure, with_recovery

UNTIL_TOMORROW = "Until the next day, repeats are skipped and one-time wake-ups are held."


def follow_up(executions: Sequence[Execution], now: datetime) -> None:
    theirs = [each for each in executions if each.wakeup_id]
    failed = [each.wakeup_id for each in theirs if each.status == Execution.Status.FAILED]
    for wakeup in load(Wakeup, _lock_concerned([each.wakeup_id for each in theirs], failed)):
        for execution in (each for each in theirs if each.wakeup_id == wakeup.id):
            step = _step_after(wakeup, execution, now)
            record([step])
            vars(wakeup).update(step.state)
    # In one order everywhere, since each takes a lock.
    costly = [each for each in executions if each.cost_usd]
    for execution in sorted(costly, key=lambda each: each.agent_id):
        _count_cost(execution, now)


@compiled
def _lock_concerned(ids: list[str | None], failed: list[str | None]) -> QuerySet[Any, Any]:
    is_concerned = Q(status=Status.FIRING) | Q(streak__gt=0) | Q(pk__in=failed)
    concerned = Wakeup.objects.all().filter(is_concerned, pk__in=ids)
    return concerned.locked().values_list(*columns(Wakeup))


def _step_after(wakeup: Wakeup, execution: Execution, now: datetime) -> Step:
    """The executions of one message make one firing, which fails if any of them does."""
    has_failed, message_id = execution.status == Execution.Status.FAILED, execution.message_id
    step = Step(as_it_stands(wakeup))
    if wakeup.status == Status.FIRING and message_id == wakeup.last_message_id:
        step.state.update(
            status=Status.FAILED if has_failed else Status.FIRED, reason=execution.error
        )
    if message_id <= (wakeup.failed_message_id or ""):
        return step
    if has_failed:
        step.state["failed_message_id"] = message_id
        return with_failure(
            wakeup, step, f"{execution.agent} could not answer. {execution.error}", now
        )
    others = Execution.objects.unfinished().filter(message=message_id)
    is_mended = wakeup.streak and execution.status == Execution.Status.SUCCEEDED
    return with_recovery(wakeup, step, now) if is_mended and not others.exists() else step


def _count_cost(execution: Execution, now: datetime) -> None:
    """The run that uses a budget up is the one that says so."""
    agent, cost = execution.agent, execution.cost_usd or 0
    before, after = budgets.spend(budgets.account_of_agent(agent.pk, now), cost)
    if (budget := agent.daily_budget_usd) and before < budget <= after:
        text = f"{agent} has spent its daily budget of {dollars(budget)}. {UNTIL_TOMORROW}"
        publish([notice(execution.conversation_id, execution.thread_id, text, now, OWNER)])
    if wakeup := Wakeup.objects.filter(pk=execution.wakeup_id).first():
        before, after = budgets.spend(budgets.account_of(wakeup, now), cost)
        budget = wakeup.daily_budget_usd
        if budget and before < budget <= after and wakeup.status in ACTIVE:
            news = f"has spent its daily budget of {dollars(budget)}, and rests until the next day."
            publish([alert(wakeup, news, now)])

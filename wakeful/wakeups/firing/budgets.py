"""What wake-ups and agents have spent today. An agent's day is the workspace's."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import datetime, time, timedelta, tzinfo

from django.conf import settings

from wakeful.conversations.chat.posting import OWNER, notice
from wakeful.conversations.models import Execution
from wakeful.conversations.rosters import Seat
from wakeful.notifications.outbox import announce, tell_owner
from wakeful.runners.outcomes import Failed, Outcome
from wakeful.timing import find_zone
from wakeful.timing.clock_changes import instant_of
from wakeful.wakeups.due_times import Account
from wakeful.wakeups.models import Spending, Wakeup
from wakeful.wakeups.notices import alert
from wakeful.words import dollars

UNTIL_TOMORROW = "Until the next day, repeats are skipped and one-time wake-ups are held."


def account_of(wakeup: Wakeup, now: datetime) -> Account:
    return wakeup.id, now.astimezone(wakeup.zone).date()


def account_of_agent(agent_id: int, now: datetime) -> Account:
    return f"agent_{agent_id}", now.astimezone(agents_zone()).date()


def agents_zone() -> tzinfo:
    return find_zone(settings.WAKEFUL_TIMEZONE)


def next_day(now: datetime, zone: tzinfo) -> datetime:
    return instant_of(datetime.combine(now.astimezone(zone).date() + timedelta(1), time()), zone)


def spent_by(
    wakeups: Iterable[Wakeup], seats: Iterable[Seat], now: datetime
) -> dict[Account, float]:
    """Today's totals of the wake-ups and agents that have a budget."""
    accounts = {account_of(wakeup, now) for wakeup in wakeups if wakeup.daily_budget_usd}
    accounts |= {account_of_agent(seat.id, now) for seat in seats if seat.budget}
    if not accounts:
        return {}
    subjects, days = map(set, zip(*accounts, strict=True))
    rows = Spending.objects.filter(subject__in=subjects, day__in=days)
    return {(row.subject, row.day): row.usd for row in rows}


def count_costs(costs: Sequence[tuple[Execution, float]], now: datetime) -> None:
    """Add what runs have cost to the day's totals. The run that uses a budget up announces it."""
    # Each total is a row that is locked, so all transactions take agents first, and in order.
    for run, usd in sorted(costs, key=lambda each: each[0].agent_id):
        if _uses_up(budget := run.agent.daily_budget_usd, account_of_agent(run.agent_id, now), usd):
            text = f"{run.agent} has spent its daily budget of {dollars(budget or 0)}."
            text += f" {UNTIL_TOMORROW}"
            if run.conversation_key:
                tell_owner(run.agent, text, now)
            else:
                post = notice(run.conversation_id, run.thread_id, text, now, OWNER)
                announce([replace(post, for_members_only=False)])
    for run, usd in sorted(costs, key=lambda each: each[0].wakeup_id or ""):
        if not (wakeup := Wakeup.objects.filter(pk=run.wakeup_id).first()):
            continue
        budget = wakeup.daily_budget_usd
        if _uses_up(budget, account_of(wakeup, now), usd) and wakeup.is_active:
            news = f"has spent its daily budget of {dollars(budget or 0)}"
            announce([alert(wakeup, f"{news}, and rests until the next day.", now)])


def within_budget(run: Execution, outcome: Outcome, now: datetime) -> Outcome:
    """A failure is not retried once the day's budget is spent."""
    if not (run.retries > run.failures and isinstance(outcome, Failed)):
        return outcome
    budgets = {account_of_agent(run.agent_id, now): run.agent.daily_budget_usd}
    if wakeup := Wakeup.objects.filter(pk=run.wakeup_id).first():
        budgets[account_of(wakeup, now)] = wakeup.daily_budget_usd
    for (subject, day), budget in budgets.items():
        spent = sum(Spending.objects.filter(subject=subject, day=day).values_list("usd", flat=True))
        if budget and spent + (outcome.usage.cost_usd or 0) >= budget:
            error = f"{outcome.error} It is not retried, since the day's budget is spent."
            return replace(outcome, error=error, is_final=True)
    return outcome


def _uses_up(budget: float | None, account: Account, usd: float) -> bool:
    """Add the cost to the account, and tell whether that takes it to its budget."""
    subject, day = account
    row, _ = Spending.objects.select_for_update().get_or_create(subject=subject, day=day)
    before, row.usd = row.usd, round(row.usd + usd, 9)
    row.save(update_fields=["usd"])
    return bool(budget and before < budget <= row.usd)

"""The guards that are checked when a run starts, and the budgets that runs count towards.

A due time has already passed its own guards, but its run may have been queued for hours since.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import datetime, timedelta, tzinfo
from typing import NamedTuple

from wakeful.conversations.models import Execution, WaitingFor
from wakeful.conversations.posting import OWNER, notice
from wakeful.conversations.queries import pauses_beyond
from wakeful.notifications.outbox import announce, tell_owner, tell_owner_once
from wakeful.runs import queries, state
from wakeful.wakeups.due_times import Account
from wakeful.wakeups.firing.guards import (
    account_of,
    account_of_agent,
    account_of_user,
    agents_zone,
    next_day,
    spent_on,
)
from wakeful.wakeups.models import Pause, Spending, Wakeup
from wakeful.wakeups.notices import alert
from wakeful.wakeups.policy import POLICIES
from wakeful.words import dollars

PAUSE_RECHECK = timedelta(hours=6)
"""This recheck is only a safety net, since ending a pause releases its runs at once."""


class Budget(NamedTuple):
    account: Account
    usd: float | None
    zone: tzinfo


def put_off(runs: Sequence[Execution], now: datetime) -> list[state.Step]:
    """Return a step for each run that a pause or a budget holds back. Budgets never stop chat."""
    timed = [run for run in runs if run.wakeup_id]
    wakeups, pauses = queries.restricted_wakeups(timed), pauses_beyond(now) if runs else []
    spent_budgets, steps = _spent_budgets(timed, wakeups, {}, now), []
    for run in runs:
        if pause := next((each for each in pauses if each.stops(run)), None):
            steps.append(state.put_off(run, WaitingFor.PAUSED, pause.until or now + PAUSE_RECHECK))
        elif run.wakeup_id and _is_paused(run, wakeups.get(run.wakeup_id)):
            steps.append(state.put_off(run, WaitingFor.PAUSED, now + PAUSE_RECHECK))
        elif budget := spent_budgets.get(run.id):
            steps.append(state.put_off(run, WaitingFor.BUDGET, next_day(now, budget.zone)))
    return steps


def over_budget(costs: Sequence[tuple[Execution, float]], now: datetime) -> set[str]:
    """Return the ids of the runs that will be over a budget once these costs are counted."""
    runs = [run for run, _ in costs]
    uncounted = {run.id: usd for run, usd in costs}
    return set(_spent_budgets(runs, queries.restricted_wakeups(runs), uncounted, now))


def count_costs(costs: Sequence[tuple[Execution, float]], now: datetime) -> None:
    """Add the runs' costs to the day's totals, and announce each budget that this uses up."""
    if not costs:
        return
    wakeups = queries.restricted_wakeups([run for run, _ in costs])
    budgets = {run.id: _budgets_of(run, wakeups.get(run.wakeup_id), now) for run, _ in costs}
    totals = _lock_totals({budget.account for each in budgets.values() for budget in each})
    used_up = []
    for run, usd in costs:
        for budget in budgets[run.id]:
            total = totals[budget.account]
            before, total.usd = total.usd, round(total.usd + usd, 9)
            if budget.usd and before < budget.usd <= total.usd:
                used_up.append((run, budget.account, dollars(budget.usd)))
    Spending.objects.bulk_update(totals.values(), ["usd"])

    posts = []
    for run, (subject, _), amount in used_up:
        news = f"has spent its daily budget of {amount}"
        if subject == run.wakeup_id:
            if wakeups[subject].is_active:
                posts.append(alert(wakeups[subject], f"{news}, and rests until the next day.", now))
            continue
        effect = "Until the next day, repeats are skipped and all else waits."
        text = f"{run.agent} {news}. {effect}"
        if subject == run.conversation_id:
            posts.append(notice(subject, None, f"This conversation {news}. {effect}", now))
            text = f"A user of {run.agent} has spent their daily budget of {amount}."
            tell_owner_once(run.agent, "share", f"{text} Others are not affected.", now)
        elif run.conversation_key:
            tell_owner(run.agent, text, now)
        else:
            post = notice(run.conversation_id, run.thread_id, text, now, OWNER)
            posts.append(replace(post, for_members_only=False))
    if posts:
        announce(posts)


def _is_paused(run: Execution, wakeup: Wakeup | None) -> bool:
    """Return whether a pause, or its agent's autonomy being off, holds back a wake-up's run.

    A wake-up that paused itself after failures lets retries run, to show whether it is fixed.
    """
    needs_autonomy = POLICIES[run.triggered_by].needs_autonomy or run.event_id
    if needs_autonomy and not run.agent.autonomy:
        return True
    return bool(wakeup and wakeup.pause not in ("", Pause.FAILING) and not run.despite_pause)


def _budgets_of(run: Execution, wakeup: Wakeup | None, now: datetime) -> list[Budget]:
    """List the budgets that a run counts towards, capped or not: agent, user and wake-up."""
    agent, zone = run.agent, agents_zone()
    budgets = [Budget(account_of_agent(run.agent_id, now), agent.daily_budget_usd, zone)]
    if run.conversation_key:
        account = account_of_user(run.conversation_id, now)
        budgets.append(Budget(account, agent.user_daily_budget_usd, zone))
    if wakeup:
        budgets.append(Budget(account_of(wakeup, now), wakeup.daily_budget_usd, wakeup.zone))
    elif run.wakeup_id:
        budgets.append(Budget((run.wakeup_id, now.astimezone(run.zone).date()), None, run.zone))
    return budgets


def _spent_budgets(
    runs: Sequence[Execution],
    wakeups: Mapping[str | None, Wakeup],
    uncounted: Mapping[str, float],
    now: datetime,
) -> dict[str, Budget]:
    """Map each run that has a spent budget to that budget."""
    capped = [
        (run, budget)
        for run in runs
        if run.agent.daily_budget_usd or run.agent.user_daily_budget_usd or run.wakeup_id in wakeups
        for budget in _budgets_of(run, wakeups.get(run.wakeup_id), now)
        if budget.usd
    ]
    spent = defaultdict(float, spent_on({budget.account for _, budget in capped}))
    return {
        run.id: budget
        for run, budget in capped
        if spent[budget.account] + uncounted.get(run.id, 0) >= (budget.usd or 0)
    }


def _lock_totals(accounts: set[Account]) -> dict[Account, Spending]:
    """Create and lock the accounts' totals, always in the same order to prevent deadlocks."""
    new = [Spending(subject=subject, day=day) for subject, day in sorted(accounts)]
    Spending.objects.bulk_create(new, ignore_conflicts=True)
    subjects, days = map(set, zip(*accounts, strict=True))
    rows = Spending.objects.filter(subject__in=subjects, day__in=days).select_for_update()
    return {(row.subject, row.day): row for row in rows.order_by("subject", "day")}

"""What a wake-up is likely to cost, and whether that can be known."""

from statistics import mean

from wakeful.accounts.models import Agent
from wakeful.conversations.models import Execution
from wakeful.conversations.rosters import Roster, roster_of
from wakeful.wakeups.models import Wakeup
from wakeful.wakeups.policy import policy_of
from wakeful.words import counted, dollars

RUNS_LOOKED_AT = 20


def likely_cost(wakeup: Wakeup) -> float | None:
    """Of one firing: by its own last runs, or else by those of its agents."""
    if wakeup.notify_only:
        return None
    messages = wakeup.firings.exclude(message_id=None).values_list("message_id", flat=True)
    own = Execution.objects.filter(
        message__in=list(messages[:RUNS_LOOKED_AT]), cost_usd__isnull=False
    )
    if runs := list(own.values_list("message", "cost_usd")):
        return round(sum(cost or 0 for _, cost in runs) / len(dict(runs)), 6)
    agents = _agents(wakeup, roster_of(wakeup.conversation_id, wakeup.mentions))
    usual = [mean(agent.recent_costs) for agent in agents if agent.recent_costs]
    return round(sum(usual), 6) if usual else None


def estimate(wakeup: Wakeup, cost: float | None) -> str:
    """Such as "48 runs a day, likely to cost $19.20 a day"."""
    if wakeup.has_no_times or wakeup.paces_itself:
        most = f"{counted(n, 'run')} at most" if (n := wakeup.most_runs) else "1 run for each event"
        return most if cost is None else f"{most}, likely to cost {dollars(cost)} each"
    if not wakeup.recurring:
        return "1 run" if cost is None else f"1 run, likely to cost {dollars(cost)}"
    runs = wakeup.runs_per_day
    pace = f"{runs:,.0f}" if runs >= 10 else f"{runs:.2g}"
    words = f"{pace} run{'' if runs == 1 else 's'} a day"
    return words if cost is None else f"{words}, likely to cost {dollars(cost * runs)} a day"


def budget_notes(wakeup: Wakeup, roster: Roster) -> list[str]:
    notes = []
    if budget := wakeup.daily_budget_usd:
        expected = estimate(wakeup, likely_cost(wakeup))
        notes.append(f"It has {expected}, and rests once a day's runs cost {dollars(budget)}.")
    for agent in _agents(wakeup, roster):
        if (budget or agent.daily_budget_usd) and (doubt := _doubt_about(agent)):
            notes.append(f"{agent} {doubt}, and a budget counts only what is reported.")
    return notes


def _doubt_about(agent: Agent) -> str:
    if agent.runner_class.reports_cost == "never":
        return "reports no cost"
    if agent.model and agent.model.input_price is None and agent.model.output_price is None:
        return "reports no cost, since its model alias has no prices"
    is_unproven = agent.runner_class.reports_cost == "if it likes" and not agent.recent_costs
    return "has reported no cost so far" if is_unproven else ""


def _agents(wakeup: Wakeup, roster: Roster) -> list[Agent]:
    return roster.load(policy_of(wakeup).responders(wakeup, roster))

"""What a wake-up is likely to cost, and whether that can be known."""

from statistics import mean

from wakeful.conversations.models import Execution
from wakeful.conversations.rosters import RUNS_LOOKED_AT, Roster, roster_of
from wakeful.wakeups.models import Wakeup
from wakeful.wakeups.policy import policy_of
from wakeful.words import counted, dollars


def likely_cost(wakeup: Wakeup, roster: Roster | None = None) -> float | None:
    """Of one firing: by its own last runs, or else by those of its agents."""
    if wakeup.notify_only:
        return None
    if runs := _own_costs(wakeup) if wakeup.last_message_id else []:
        return round(sum(cost or 0 for _, cost in runs) / len(dict(runs)), 6)
    roster = roster or roster_of(wakeup.conversation_id, wakeup.mentions)
    participants = policy_of(wakeup).responders(wakeup, roster)
    usual = [
        mean(costs)
        for participant in participants
        if (costs := roster.recent_costs(participant.id))
    ]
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
        expected = estimate(wakeup, likely_cost(wakeup, roster))
        notes.append(f"It rests once a day's runs cost {dollars(budget)}. Expect {expected}.")
    participants = policy_of(wakeup).responders(wakeup, roster)
    for agent in roster.load(
        [participant for participant in participants if budget or participant.budget]
    ):
        if agent.why_no_cost():
            notes.append(f"{agent} reports no cost, and a budget counts only what is reported.")
        elif agent.runner_class.reports_cost == "if it likes" and not roster.recent_costs(agent.pk):
            notes.append(
                f"{agent} has reported no cost so far, and a budget counts only what is reported."
            )
    return notes


def _own_costs(wakeup: Wakeup) -> list[tuple[str, float | None]]:
    """Of each run, with its message."""
    messages = wakeup.firings.exclude(message_id=None).values_list("message_id", flat=True)
    own = Execution.objects.filter(message__in=list(messages[:RUNS_LOOKED_AT]))
    return list(own.filter(cost_usd__isnull=False).values_list("message", "cost_usd"))

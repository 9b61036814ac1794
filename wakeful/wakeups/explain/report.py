"""Wake-ups' likely costs and last results, and the report of totals by agent, wake-up or day."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta, tzinfo
from statistics import mean
from typing import Any

from django.conf import settings
from django.db.models import Count, Exists, F, OuterRef, Q, QuerySet, Subquery, Sum

from wakeful.accounts.models import Principal
from wakeful.auth.callers import Caller
from wakeful.conversations.models import Conversation, Execution
from wakeful.conversations.rosters import RUNS_LOOKED_AT, Roster, roster_of
from wakeful.db import clock
from wakeful.db.totals import QUARTER_HOUR, OverAllGroups, QuarterHour, room_for_many_groups
from wakeful.timing import find_zone
from wakeful.wakeups.access import visible_to
from wakeful.wakeups.models import Firing, Wakeup
from wakeful.wakeups.policy import policy_of, rosters_for
from wakeful.words import counted, dollars

RESULTS = Execution.Status.SUCCEEDED.value, Execution.Status.FAILED.value

BY = "agent", "wakeup", "day"
MOST_ROWS = 1000
OTHERS = "others"
AT_ONCE = 5000
DECIDING = "kind", "conversation", "agent", "mentions", "notify_only", "silent", "created_by"
"""The columns that decide which agents a wake-up wakes."""
OF_RUNS = {
    "runs": Count("*"),
    "failed": Count("status", filter=Q(status=Execution.Status.FAILED)),
    "runs_without_cost": Count("status", filter=Q(cost_usd=None, attempt__gt=0)),
    "cost": Sum("cost_usd", default=0),
}


def likely_cost(wakeup: Wakeup, roster: Roster | None = None) -> float | None:
    """Estimate the cost of one firing from the wake-up's last runs, or else from its agents'."""
    if wakeup.notify_only:
        return None
    runs = _own_costs(wakeup) if wakeup.last_message_id else []
    if runs:
        return round(sum(cost or 0 for _, cost in runs) / len(dict(runs)), 6)
    roster = roster or roster_of(wakeup.conversation_id, wakeup.mentions)
    participants = policy_of(wakeup).responders(wakeup, roster)
    recent = [roster.recent_costs(each.id) for each in participants]
    usual = [mean(costs) for costs in recent if costs]
    return round(sum(usual), 6) if usual else None


def estimate(wakeup: Wakeup, cost: float | None) -> str:
    """Describe the pace and the cost, such as "48 runs a day, likely to cost $19.20 a day"."""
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
    for agent in roster.load([each for each in participants if budget or each.budget]):
        if agent.why_no_cost():
            notes.append(f"{agent} reports no cost, and a budget counts only what is reported.")
        elif agent.runner_class.reports_cost == "if it likes" and not roster.recent_costs(agent.pk):
            notes.append(
                f"{agent} has reported no cost so far, and a budget counts only what is reported."
            )
    return notes


def _own_costs(wakeup: Wakeup) -> list[tuple[str, float | None]]:
    """Return (message id, cost) for each of the wake-up's recent runs that reported a cost."""
    messages = wakeup.firings.exclude(message_id=None).values_list("message_id", flat=True)
    own = Execution.objects.filter(message__in=list(messages[:RUNS_LOOKED_AT]))
    return list(own.filter(cost_usd__isnull=False).values_list("message", "cost_usd"))


def last_results_of(wakeups: Iterable[Wakeup]) -> dict[str, str | None]:
    """Return each wake-up's latest result, by id. A firing has failed if any of its runs has."""
    ids = [wakeup.id for wakeup in wakeups if wakeup.last_message_id]
    if not ids:
        return {}
    runs = Execution.objects.filter(message=OuterRef("message_id"), status__in=RESULTS)
    answered = Firing.objects.filter(Exists(runs), wakeup=OuterRef("pk")).order_by("-due_at")
    results = answered.annotate(result=Subquery(runs.order_by("status").values("status")[:1]))
    found = Wakeup.objects.filter(pk__in=ids).annotate(last=Subquery(results.values("result")[:1]))
    return dict(found.order_by().values_list("id", "last"))


@dataclass
class Totals:
    key: str | None = None
    """An agent's name, a wake-up's id or a date. None for the row with no agent or no wake-up."""
    name: str | None = None
    runs: int = 0
    failed: int = 0
    missed: int = 0
    skipped: int = 0
    cost_usd: float = 0
    runs_without_cost: int = 0

    def add(self, **figures: float | None) -> None:
        for name, figure in figures.items():
            setattr(self, name, getattr(self, name) + (figure or 0))


def report(
    caller: Caller,
    by: str,
    since: datetime | None,
    before: datetime | None,
    conversation_key: str | None = None,
) -> list[Totals]:
    """Total the runs, the costs and the missed or skipped times by agent, wake-up or day.

    A run is dated by when it was queued, and a missed or skipped time by when it was due.
    """
    zone, rows = find_zone(caller.zone_name), defaultdict[Any, Totals](Totals)
    runs = _between(visible_to(caller, Execution), "created_at", since, before)
    users = Conversation.objects.filter(key=conversation_key).order_by().values("pk")
    runs = runs.filter(conversation__in=users) if conversation_key else runs
    whole: dict[str, Any] = {}
    for key, figures in _totals_of_runs(runs, by, zone):
        whole = {name: figures.pop(f"all_{name}") for name in OF_RUNS}
        rows[key].add(cost_usd=figures.pop("cost"), **figures)
    unrun = Firing.objects.filter(
        ~Q(outcome=Firing.Outcome.POSTED), outcome__in=("missed", "skipped")
    )
    # Outside the console an operator's totals cover every run, so they cover every firing too.
    if not caller.is_operator or caller.in_console:
        unrun = unrun.filter(wakeup__in=visible_to(caller, Wakeup).order_by().values("pk"))
    unrun = unrun.filter(wakeup__conversation__in=users) if conversation_key else unrun
    for key, outcome, count in _totals_of_times(_between(unrun, "due_at", since, before), by, zone):
        rows[key].add(**{outcome: count})
    for key, row in rows.items():
        row.key, row.cost_usd = key, round(row.cost_usd, 6)
    if by == "day":
        return sorted(rows.values(), key=lambda row: str(row.key))
    ranked = sorted(rows.values(), key=lambda r: (-r.cost_usd, -r.runs, -r.missed, str(r.key)))
    return _with_names(_with_the_rest_as_one(ranked, whole), by)


def records_since() -> datetime:
    """Return when the records begin: at the workspace's creation, or at the limit of retention."""
    began, days = Principal.objects.owner().created_at, min(settings.WAKEFUL_RETENTION_DAYS, 36_600)
    return max(began, clock.now() - timedelta(days)) if days else began


def _between(
    rows: QuerySet[Any], column: str, since: datetime | None, before: datetime | None
) -> Any:
    bounds = {f"{column}__gte": since, f"{column}__lt": before}
    return rows.filter(**{name: time for name, time in bounds.items() if time}).order_by()


def _totals_of_runs(runs: Any, by: str, zone: tzinfo) -> Iterator[tuple[Any, dict[str, Any]]]:
    group = {"agent": F("agent"), "wakeup": F("wakeup_id"), "day": QuarterHour("created_at")}[by]
    of_all = {f"all_{name}": OverAllGroups(total) for name, total in OF_RUNS.items()}
    totals = runs.values(group=group).annotate(**OF_RUNS, **of_all)
    if by != "day":  # Fetch one extra row, to learn whether there are more than are shown.
        totals = totals.order_by("-cost", "-runs", "group")[: MOST_ROWS + 1]
    with room_for_many_groups():
        rows = list(totals)
    for row in rows:
        key = row.pop("group")
        yield _day_of(key, zone) if by == "day" else key, row


def _totals_of_times(firings: Any, by: str, zone: tzinfo) -> Iterator[tuple[Any, str, int]]:
    """Yield (key, outcome, count). By agent, a time counts for each agent its wake-up now wakes."""
    group = QuarterHour("due_at") if by == "day" else F("wakeup_id")
    rows = list(
        firings.annotate(group=group).values_list("group", "outcome").annotate(Sum("count"))
    )
    agents = _agents_of(list({row[0] for row in rows})) if by == "agent" else {}
    for key, outcome, count in rows:
        keys = [_day_of(key, zone)] if by == "day" else agents.get(key, [key])
        yield from ((each, outcome, count) for each in keys)


def _agents_of(ids: list[str]) -> dict[str, list[int | None]]:
    agents: dict[str, list[int | None]] = {id: [None] for id in ids}
    for start in range(0, len(ids), AT_ONCE):
        wakeups = list(Wakeup.objects.filter(pk__in=ids[start : start + AT_ONCE]).only(*DECIDING))
        rosters = rosters_for(wakeups)
        for each in wakeups:
            participants = policy_of(each).responders(each, rosters[each.conversation_id])
            agents[each.id] = [participant.id for participant in participants] or [each.agent_id]
    return agents


def _day_of(quarter_hour: int, zone: tzinfo) -> str:
    return datetime.fromtimestamp(quarter_hour * QUARTER_HOUR, zone).date().isoformat()


def _with_the_rest_as_one(ranked: list[Totals], whole: dict[str, Any]) -> list[Totals]:
    shown, rest = ranked[:MOST_ROWS], ranked[MOST_ROWS:]
    if not rest:
        return shown
    others = Totals(OTHERS)
    whole["cost_usd"] = whole.pop("cost", 0)
    others.add(**{name: whole[name] - sum(vars(row)[name] for row in shown) for name in whole})
    others.add(missed=sum(row.missed for row in rest), skipped=sum(row.skipped for row in rest))
    others.cost_usd = max(0, round(others.cost_usd, 6))
    return [*shown, others]


def _with_names(rows: list[Totals], by: str) -> list[Totals]:
    model = Principal if by == "agent" else Wakeup
    keys = [row.key for row in rows if row.key and row.key != OTHERS]
    names = dict(model.objects.filter(pk__in=keys).values_list("pk", "name"))
    for row in rows:
        if by == "agent":
            row.key = names.get(row.key, row.key)
        else:
            row.name = names.get(row.key)
    return rows

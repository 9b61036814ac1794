"""Bar charts of runs, failures and cost, by day and by agent."""

from collections import Counter
from dataclasses import dataclass
from datetime import date, timedelta
from typing import Any

from django.db.models import Count, Q, QuerySet, Sum
from django.utils import timezone

from wakeful.accounts.models import Principal
from wakeful.console.filters import TRIGGERS
from wakeful.console.times import number_of_day, start_of
from wakeful.conversations.models import Execution
from wakeful.db.ids import first_id_at
from wakeful.words import dollars

MOST_AGENTS = 8
TOTALS = {
    "runs": Count("*"),
    "failed": Count("status", filter=Q(status=Execution.Status.FAILED)),
    "cost": Sum("cost_usd", default=0),
}
RESULTS = [("ran", "Did not fail"), ("failed", "Failed")]


@dataclass(frozen=True)
class Piece:
    tone: str
    label: str
    count: float
    start: float
    size: float
    """`start` and `size` are percentages of the longest bar."""


@dataclass(frozen=True)
class Bar:
    name: Any
    """A day, or an agent's name."""
    total: str
    pieces: list[Piece]


@dataclass(frozen=True)
class Chart:
    title: str
    bars: list[Bar]
    legend: list[tuple[str, str]]


def last_days(count: int) -> list[date]:
    return [timezone.localdate() - timedelta(n) for n in reversed(range(count))]


def by_trigger(runs: QuerySet[Execution], days: list[date]) -> Chart:
    rows = (
        _since(runs, days)
        .annotate(day=number_of_day("exe", days))
        .values_list("day", "triggered_by")
    )
    counts = Counter({(day, trigger): count for day, trigger, count in rows.annotate(n=Count("*"))})
    table = {day: [counts[n, trigger] for trigger, _ in TRIGGERS] for n, day in enumerate(days)}
    return _chart("Executions by day", table, TRIGGERS)


def by_day(runs: QuerySet[Execution], days: list[date]) -> list[Chart]:
    rows = _since(runs, days).values(day=number_of_day("exe", days)).annotate(**TOTALS)
    found = {row["day"]: row for row in rows}
    return _runs_and_cost("by day", {day: found.get(n, {}) for n, day in enumerate(days)})


def by_agent(runs: QuerySet[Execution], days: list[date]) -> list[Chart]:
    """Charts for the top agents, ranked by cost and then by number of runs."""
    totals = _since(runs, days).values("agent").annotate(**TOTALS)
    rows = list(totals.order_by("-cost", "-runs", "agent")[:MOST_AGENTS])
    agents = Principal.objects.in_bulk([row["agent"] for row in rows])
    return _runs_and_cost("by agent", {agents[row["agent"]].name: row for row in rows})


def _since(runs: QuerySet[Execution], days: list[date]) -> Any:
    return runs.filter(id__gte=first_id_at("exe", start_of(days[0]))).order_by()


def _runs_and_cost(by: str, rows: dict[Any, dict[str, Any]]) -> list[Chart]:
    runs = {
        name: [row.get("runs", 0) - row.get("failed", 0), row.get("failed", 0)]
        for name, row in rows.items()
    }
    costs = {name: [row.get("cost", 0)] for name, row in rows.items()}
    return [
        _chart(f"Runs {by}", runs, RESULTS),
        _chart(f"Reported cost {by}", costs, [("cost", "Cost")]),
    ]


def _chart(title: str, table: dict[Any, list[Any]], legend: list[tuple[str, str]]) -> Chart:
    scale = 100 / (max(map(sum, table.values()), default=0) or 1)
    bars = []
    for name, counts in table.items():
        pieces = [
            Piece(tone, label, count, sum(counts[:n]) * scale, count * scale)
            for n, ((tone, label), count) in enumerate(zip(legend, counts, strict=True))
        ]
        total = dollars(sum(counts)) if len(legend) == 1 else f"{sum(counts):,}"
        bars.append(
            Bar(name, total if sum(counts) else "", [each for each in pieces if each.count])
        )
    return Chart(title, bars, legend if legend[1:] else [])

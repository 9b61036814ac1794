"""Executions by day and by what triggered them, as the bars of a chart."""

from dataclasses import dataclass
from datetime import date, datetime, time, timedelta, tzinfo
from itertools import pairwise

from django.db.models import Count, Q, QuerySet

from wakeful.console.filters import TRIGGERS
from wakeful.conversations.models import Execution
from wakeful.db.ids import first_id_at
from wakeful.timing.clock_changes import instant_of

DAYS = 14


@dataclass(frozen=True)
class Piece:
    trigger: str
    label: str
    count: int
    top: float
    height: float
    """Both in hundredths of the chart's height."""


@dataclass(frozen=True)
class Bar:
    day: date
    total: int
    pieces: list[Piece]


def timeline(executions: QuerySet[Execution], today: date, zone: tzinfo) -> list[Bar]:
    days = [today - timedelta(n) for n in range(DAYS - 1, -2, -1)]
    # Ids sort by time, and they have an index.
    edges = [first_id_at("exe", instant_of(datetime.combine(day, time()), zone)) for day in days]
    counts = {
        f"day{n}": Count("id", filter=Q(id__gte=a, id__lt=b))
        for n, (a, b) in enumerate(pairwise(edges))
    }
    rows = executions.filter(id__gte=edges[0]).order_by().values_list("triggered_by")
    by_trigger = {trigger: by_day for trigger, *by_day in rows.annotate(**counts)}
    table = [
        [by_trigger.get(trigger, [0] * DAYS)[n] for trigger, _ in TRIGGERS] for n in range(DAYS)
    ]
    scale = 100 / max(1, *map(sum, table))
    return [_bar(day, row, scale) for day, row in zip(days[:-1], table, strict=True)]


def _bar(day: date, counts: list[int], scale: float) -> Bar:
    pieces = [
        Piece(trigger, label, count, 100 - sum(counts[: n + 1]) * scale, count * scale)
        for n, ((trigger, label), count) in enumerate(zip(TRIGGERS, counts, strict=True))
    ]
    return Bar(day, sum(counts), [piece for piece in pieces if piece.count])

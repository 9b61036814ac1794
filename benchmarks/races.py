"""Measures that every contender runs. Each gives its figures by their units."""

from dataclasses import replace
from statistics import median, quantiles

from django.utils import timezone

from benchmarks.contenders.apscheduler import APScheduler
from benchmarks.contenders.base import Contender, Plan
from benchmarks.contenders.celery import CeleryBeat
from benchmarks.contenders.floor import Floor
from benchmarks.contenders.procrastinate import Procrastinate
from benchmarks.contenders.q2 import Q2
from benchmarks.contenders.temporal import Temporal
from benchmarks.contenders.wakeful import Wakeful

Figures = dict[str, float]

CONTENDERS = {
    "wakeful": Wakeful(),
    "floor": Floor(),
    "apscheduler": APScheduler(),
    "procrastinate": Procrastinate(),
    "django-q2": Q2(),
    "celery": CeleryBeat(),
    "temporal": Temporal(),
}
STEADY = Plan([n / 20 for n in range(400)])


def burst(contender: Contender) -> Figures:
    """10,000 due at one instant."""
    return {"firings a second": _pace(contender, Plan([0] * 10_000))}


def crons(contender: Contender) -> Figures:
    """10,000 due at one instant, which repeat by 1,000 distinct crons."""
    hour = timezone.now().hour + 2  # None comes again during the run.
    distinct = [f"{n % 60} {(hour + n // 60) % 24} * * *" for n in range(1000)]
    plan = Plan([0] * 10_000, distinct)
    return {"firings a second": _pace(contender, plan)} if contender.repeats else {}


def lateness(contender: Contender) -> Figures:
    """400 due at 20 a second."""
    return percentiles(contender.lateness(STEADY))


def executions(contender: Contender) -> Figures:
    """3,000 due at one instant, each done once an instant agent has answered."""
    plan = Plan([0] * 3000, calls=True)
    return {} if isinstance(contender, Floor) else {"completed a second": _pace(contender, plan)}


def in_flight(contender: Contender) -> Figures:
    """The same with 300 in flight: 9,000, so that each of 300 conversations has as many."""
    plan = Plan([0] * 9000, calls=True, in_flight=300)
    return {"completed a second": _pace(contender, plan)} if contender.widens else {}


def end_to_end(contender: Contender) -> Figures:
    """10,000 created, fired a second later, answered by an instant agent, and recorded."""
    plan = Plan([0] * 10_000, calls=True, is_created_at_start=True)
    return {"completed a second": _pace(contender, plan)} if contender.creates else {}


def percentiles(seconds: list[float], of: str = "") -> Figures:
    p99 = quantiles(seconds, n=100, method="inclusive")[98]
    return {f"{of}p50 ms": median(seconds) * 1000, f"{of}p99 ms": p99 * 1000}


def _pace(contender: Contender, plan: Plan) -> float:
    late = contender.lateness(replace(plan, patience=30))
    return len(late) / max(late)


RACES = [burst, crons, lateness, executions, in_flight, end_to_end]

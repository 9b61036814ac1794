"""Each measure runs one contender once, and gives its figures by their units."""

from datetime import timedelta
from statistics import median, quantiles

from benchmarks.contenders.base import Contender

Figures = dict[str, float]


def burst(contender: Contender) -> Figures:
    """10,000 due at one instant."""
    late = contender.lateness([timedelta()] * 10_000)
    return {"firings a second": len(late) / max(late)}


def lateness(contender: Contender) -> Figures:
    """400 due at 20 a second."""
    late = contender.lateness([timedelta(seconds=n / 20) for n in range(400)])
    return {"p50 ms": median(late) * 1000, "p99 ms": quantiles(late, n=100)[98] * 1000}


MEASURES = {"burst": burst, "lateness": lateness}

"""The same work for all: at each due time one message is inserted, perhaps after an HTTP call."""

import math
import sys
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from functools import partial
from pathlib import Path
from threading import Timer

from django.core.management import call_command
from django.utils import timezone

from benchmarks.database import count, lateness, sql
from benchmarks.processes import running, wait_until

SETTLING_SECONDS = 2


@dataclass(frozen=True)
class Plan:
    offsets: Sequence[float]
    """Seconds after `start`, one for each job."""
    crons: Sequence[str] = ()
    """If given, the jobs repeat by these in turn."""
    calls: bool = False
    """Whether a job is done only once an agent has answered it."""
    is_created_at_start: bool = False
    """Then each job is created by the contender's own interface, to be due a second later."""
    patience: float | None = None
    """Seconds after which the jobs that are done stand for all. A slow peer would take hours."""
    in_flight: int | None = None
    """If given, each contender is configured to have this many calls under way at once."""
    agent: str = ""
    start: datetime | None = None

    @property
    def jobs(self) -> list[tuple[datetime, str | None]]:
        """Those that are stored beforehand."""
        if self.is_created_at_start:
            return []
        crons = self.crons or [None]
        times = (self.start + timedelta(seconds=offset) for offset in self.offsets)
        return [(due, crons[n % len(crons)]) for n, due in enumerate(times)]

    @property
    def url(self) -> str:
        """For a peer's job to call."""
        return self.agent if self.calls else ""

    def at_start(self, work: Callable[[], object]) -> None:
        Timer((self.start - timezone.now()).total_seconds(), work).start()


class Contender(ABC):
    repeats = False
    """Whether a cron's first time can be set, so that all come due together."""

    creates = False
    """Whether it takes part where the jobs are created against the clock."""

    widens = False
    """Whether it can have hundreds of calls in flight without a process for each."""

    def __init__(self) -> None:
        self.preparing_seconds: dict[int, float] = {}
        """How long it last took to get ready, by the number of jobs."""

    @abstractmethod
    def running(self, plan: Plan) -> AbstractContextManager[object]:
        """Store the jobs and start the real processes. The block begins once they are ready."""

    def results(self, plan: Plan) -> str:
        """SQL for the rows, with an xmin and a scheduled_for, that say a job is done."""
        return "bench_message"

    def lateness(self, plan: Plan) -> list[float]:
        """Jobs are stored with their times, so a round that is not ready by then begins again."""
        size, wait = (
            0 if plan.is_created_at_start else len(plan.offsets),
            self.seconds_after_ready(plan),
        )
        while True:
            with agent() as url:
                empty_the_database()
                began, ahead = timezone.now(), 1.25 * self.preparing_seconds.get(size, 4) + wait
                plan = replace(plan, agent=url, start=began + timedelta(seconds=ahead))
                with self.running(plan):
                    self.preparing_seconds[size] = (timezone.now() - began).total_seconds()
                    if self.preparing_seconds[size] + SETTLING_SECONDS <= ahead:
                        if plan.is_created_at_start:
                            plan.at_start(partial(self.create, plan))
                        return self.see_through(plan)

    def create(self, plan: Plan) -> None:
        raise NotImplementedError

    def seconds_after_ready(self, plan: Plan) -> float:
        return SETTLING_SECONDS

    def see_through(self, plan: Plan) -> list[float]:
        time.sleep(max(0, (plan.start - timezone.now()).total_seconds() + max(plan.offsets) + 1))
        enough_at = time.monotonic() + (plan.patience or math.inf)
        wait_until(
            lambda: (
                count(self.results(plan))
                >= (1 if time.monotonic() > enough_at else len(plan.offsets))
            )
        )
        return lateness(self.results(plan))


@contextmanager
def agent() -> Iterator[str]:
    with running(sys.executable, "-P", str(Path(__file__).parents[1] / "agent.py")) as process:
        yield process.stdout.readline().strip()


def empty_the_database() -> None:
    call_command("flush", interactive=False)
    sql("DROP TABLE IF EXISTS bench_message")
    sql("CREATE TABLE bench_message (id serial PRIMARY KEY, scheduled_for timestamptz, text text)")
    sql("CHECKPOINT")

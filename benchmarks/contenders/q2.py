"""django-q2's own schedules: the ORM broker, 2 workers, a poll every 50 ms."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.core.management import call_command
from django_q.models import Schedule
from django_q.signals import post_spawn

from benchmarks.contenders.base import Contender, Plan
from benchmarks.database import sql
from benchmarks.processes import PYTHON, running, say_ready, wait_for_ready


class Q2(Contender):
    repeats = True

    @contextmanager
    def running(self, plan: Plan) -> Iterator[None]:
        Schedule.objects.bulk_create(
            Schedule(
                func="benchmarks.contenders.jobs.job",
                args=repr((due.isoformat(), plan.url)),
                next_run=due,
                cron=cron,
                schedule_type=Schedule.CRON if cron else Schedule.ONCE,
                cluster="peer",
            )
            for due, cron in plan.jobs
        )
        sql("VACUUM ANALYZE")
        with running(*PYTHON, "benchmarks.contenders", __name__, BENCH_PEER="1") as process:
            wait_for_ready(process)
            yield

    def seconds_after_ready(self, plan: Plan) -> float:
        """It looks every 30 seconds. A burst is put just before a look, which is its best case."""
        return super().seconds_after_ready(plan) if max(plan.offsets) else 25


def serve() -> None:
    post_spawn.connect(say_ready)
    call_command("qcluster", skip_checks=True)

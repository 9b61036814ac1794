"""django-q2's own schedules: the ORM broker, 2 workers, a poll every 50 ms."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from datetime import timedelta

from django.core.management import call_command
from django_q.models import Schedule

from benchmarks.contenders.base import Contender, Plan
from benchmarks.database import sql
from benchmarks.processes import PYTHON, running


class Q2(Contender):
    starts_in = 3
    stores_a_second = 5000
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
        with running(*PYTHON, "benchmarks.contenders", __name__, BENCH_PEER="1"):
            yield

    def scheduled(self, plan: Plan) -> Plan:
        """It looks every 30 seconds. A burst is put just before a look, which is its best case."""
        plan = super().scheduled(plan)
        return (
            plan if max(plan.offsets) else replace(plan, start=plan.start + timedelta(seconds=25))
        )


def serve() -> None:
    call_command("qcluster", skip_checks=True)

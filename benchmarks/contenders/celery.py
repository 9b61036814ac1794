"""Celery with django-celery-beat's clocked tasks, Redis, and 2 worker processes."""

import json
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from celery import Celery
from django_celery_beat.models import ClockedSchedule, PeriodicTask

from benchmarks.contenders.base import Contender, Plan
from benchmarks.contenders.jobs import job
from benchmarks.database import sql
from benchmarks.processes import PYTHON, running

SOCKET = f"{os.environ['BENCH_HOME']}/redis"
app = Celery("peer", broker=f"redis+socket://{SOCKET}")
app.conf.update(task_ignore_result=True, result_expires=None, timezone="UTC")
app.task(job, name="job")


class CeleryBeat(Contender):
    starts_in = 10
    stores_a_second = 1000

    @contextmanager
    def running(self, plan: Plan) -> Iterator[None]:
        clocks = {due: ClockedSchedule(clocked_time=due) for due, _ in plan.jobs}
        ClockedSchedule.objects.bulk_create(clocks.values())
        PeriodicTask.objects.bulk_create(
            PeriodicTask(
                name=f"job {n}",
                task="job",
                args=json.dumps([due.isoformat(), plan.url]),
                clocked=clocks[due],
                one_off=True,
            )
            for n, (due, _) in enumerate(plan.jobs)
        )
        sql("VACUUM ANALYZE")
        celery = (*PYTHON, "benchmarks.contenders", __name__)
        alone = {"BENCH_PEER": "1", "CELERY_SKIP_CHECKS": "1"}
        with (
            running("redis-server", "--port", "0", "--unixsocket", SOCKET, "--save", ""),
            running(*celery, "worker", "--concurrency=2", **alone),
            running(*celery, "beat", "-S", "django", **alone),
        ):
            yield


def serve() -> None:
    app.start(sys.argv[2:])

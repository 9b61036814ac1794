"""Celery with django-celery-beat's clocked tasks, Redis, and 2 worker processes."""

import json
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from celery import Celery, signals
from django_celery_beat.models import ClockedSchedule, PeriodicTask

from benchmarks.contenders.base import Contender, Plan
from benchmarks.contenders.jobs import job
from benchmarks.database import sql
from benchmarks.processes import PYTHON, running, say_ready, wait_for_ready

SOCKET = f"{os.environ['BENCH_HOME']}/redis"
app = Celery("peer", broker=f"redis+socket://{SOCKET}")
app.conf.update(task_ignore_result=True, result_expires=None, timezone="UTC")
app.task(job, name="job")


class CeleryBeat(Contender):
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
            running(*celery, "worker", "--concurrency=2", **alone) as worker,
            running(*celery, "beat", "-S", "django", **alone) as beat,
        ):
            wait_for_ready(worker)
            wait_for_ready(beat)
            yield


def serve() -> None:
    for signal in (signals.worker_ready, signals.beat_init):
        signal.connect(say_ready)
    app.start(sys.argv[2:])

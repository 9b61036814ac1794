"""Celery in place of django-q2: beat fires due wake-ups each second, and workers dispatch runs."""

import os
from functools import cache
from typing import Any

import django
from celery import Celery, signals
from django.conf import settings

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "project.settings")
django.setup()

from wakeful.cluster.poller import Poller  # noqa: E402
from wakeful.cluster.receivers import host_the_loops  # noqa: E402
from wakeful.cluster.sentinel import EVERY_MINUTES, START_METHOD  # noqa: E402
from wakeful.db import clock  # noqa: E402
from wakeful.db.connections import tune_lasting_connections  # noqa: E402

app = Celery("wakeful", broker=settings.WAKEFUL_CELERY_BROKER_URL)
app.conf.update(
    task_default_queue="wakeful",  # The broker may serve other sites too.
    task_ignore_result=True,
    result_expires=None,
    beat_scheduler="django_celery_beat.schedulers:DatabaseScheduler",
    worker_pool="prefork" if START_METHOD == "fork" else "solo",  # macOS can't fork safely.
    worker_concurrency=settings.WAKEFUL_WORKERS,
    worker_prefetch_multiplier=1,
    worker_hijack_root_logger=False,
    broker_connection_retry_on_startup=True,
)
LOOPS: list[Any] = []
poller = cache(Poller)


def fire() -> None:
    while poller().step(now := clock.checked_now()) <= now:
        pass


for job, seconds in [(fire, 1), *((job, 60 * n) for job, n in EVERY_MINUTES.items())]:
    # Tasks expire if no worker takes them in time, or an outage would queue up thousands.
    options = {"expire_seconds": max(seconds, 5)}
    name = app.task(job, name=f"wakeful.{job.__name__}").name
    app.conf.beat_schedule[name] = {"task": name, "schedule": seconds, "options": options}


def _start(**kwargs: Any) -> None:
    tune_lasting_connections()
    LOOPS.extend(host_the_loops())


def _stop(**kwargs: Any) -> None:
    for loop in LOOPS:
        loop.stop()
    poller().finish()


signals.worker_process_init.connect(_start)
signals.worker_process_shutdown.connect(_stop)
signals.worker_shutdown.connect(_stop)  # The solo pool sends only this signal.

"""A burst on SQLite. Each contender is this module, run with a file of its own."""

import os
import sqlite3
import sys
import threading
import time
from datetime import timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

from apscheduler.jobstores.sqlalchemy import SQLAlchemyJobStore
from apscheduler.schedulers.background import BackgroundScheduler
from django.db import connection
from django.utils import timezone

from benchmarks.contenders.base import Plan, agent
from benchmarks.contenders.wakeful import cluster, furnish, store_timers
from benchmarks.database import count, sql
from benchmarks.processes import PYTHON, running
from benchmarks.races import Figures

JOBS = 10_000
PATIENCE_SECONDS = 10


def sqlite_burst() -> Figures:
    """10,000 due at one instant on SQLite, in turn with APScheduler on SQLite."""
    rates = {}
    for name in ("wakeful", "apscheduler"):
        with TemporaryDirectory() as folder:
            url = f"sqlite:///{Path(folder) / 'db'}"
            with running(*PYTHON, __name__, name, WAKEFUL_DATABASE_URL=url) as process:
                rates[name] = float(process.stdout.readline())
    figures = {f"{name}: firings a second": rate for name, rate in rates.items()}
    return figures | {"times APScheduler": rates["wakeful"] / rates["apscheduler"]}


def wakeful() -> float:
    """SQLite has no commit times, so both contenders are watched from outside."""
    with agent() as url:
        rooms = furnish(url)
        with cluster():
            plan = Plan([0] * JOBS, start=timezone.now() + timedelta(seconds=8))
            store_timers(plan, rooms)
            assert timezone.now() < plan.start
            time.sleep((plan.start - timezone.now()).total_seconds())
            return _pace("wakeups_firing", plan.start.timestamp())


def apscheduler() -> float:
    sql("CREATE TABLE bench_message (id integer PRIMARY KEY, text text)")
    store = SQLAlchemyJobStore(url=os.environ["WAKEFUL_DATABASE_URL"])
    scheduler = BackgroundScheduler(jobstores={"default": store})
    scheduler.start(paused=True)
    for _ in range(JOBS):
        scheduler.add_job(job, misfire_grace_time=None)
    scheduler.resume()
    return _pace("bench_message", time.time())


def job() -> None:
    if not hasattr(_own, "database"):
        _own.database = sqlite3.connect(FILE, timeout=30, isolation_level=None)
    _own.database.execute("INSERT INTO bench_message (text) VALUES ('Check the backups')")


def _pace(table: str, began: float) -> float:
    while (done := count(table)) < JOBS and time.time() < began + PATIENCE_SECONDS:
        time.sleep(0.02)
    return done / (time.time() - began)


if __name__ == "__main__":
    FILE, _own = connection.settings_dict["NAME"], threading.local()
    print({"wakeful": wakeful, "apscheduler": apscheduler}[sys.argv[1]](), flush=True)

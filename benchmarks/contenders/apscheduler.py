"""APScheduler 3 with its SQLAlchemy store, and 10 threads or one for each call in flight."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta

from apscheduler.executors.pool import ThreadPoolExecutor
from apscheduler.jobstores.sqlalchemy import SQLAlchemyJobStore
from apscheduler.schedulers.background import BackgroundScheduler
from apscheduler.triggers.cron import CronTrigger
from django.utils import timezone
from sqlalchemy import create_engine

from benchmarks.contenders.base import Contender, Plan
from benchmarks.contenders.jobs import URL, job
from benchmarks.database import sql
from benchmarks.processes import PYTHON, running, say_ready, wait_for_ready

engine = create_engine(
    URL.replace("postgres:", "postgresql+psycopg:"), isolation_level="AUTOCOMMIT"
)


class APScheduler(Contender):
    repeats = creates = widens = True

    @contextmanager
    def running(self, plan: Plan) -> Iterator[None]:
        sql("DROP TABLE IF EXISTS apscheduler_jobs")
        scheduler = BackgroundScheduler(jobstores={"default": SQLAlchemyJobStore(engine=engine)})
        scheduler.start(paused=True)
        for due, cron in plan.jobs:
            when = {"trigger": CronTrigger.from_crontab(cron)} if cron else {"run_date": due}
            when.setdefault("trigger", "date")
            arguments = [due.isoformat(), plan.url]
            scheduler.add_job(
                job, args=arguments, next_run_time=due, misfire_grace_time=None, **when
            )
        scheduler.shutdown()
        sql("VACUUM ANALYZE")
        threads = str(plan.in_flight or 10)
        with running(*PYTHON, "benchmarks.contenders", __name__, BENCH_PEER=threads) as process:
            wait_for_ready(process)
            self.process = process
            yield

    def create(self, plan: Plan) -> None:
        """Only the scheduler's own process can add jobs that it notices."""
        print(
            len(plan.offsets), plan.start.isoformat(), plan.url, file=self.process.stdin, flush=True
        )


def serve() -> None:
    scheduler = BackgroundScheduler(
        jobstores={"default": SQLAlchemyJobStore(engine=engine)},
        executors={"default": ThreadPoolExecutor(int(os.environ["BENCH_PEER"]))},
    )
    scheduler.start()
    say_ready()
    for line in sys.stdin:
        count, *arguments = line.split()
        for _ in range(int(count)):
            due = timezone.now() + timedelta(seconds=1)
            scheduler.add_job(job, "date", args=arguments, run_date=due, misfire_grace_time=None)

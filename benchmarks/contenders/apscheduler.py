"""APScheduler 3 with its SQLAlchemy store and 10 threads."""

from collections.abc import Iterator
from contextlib import contextmanager

from apscheduler.jobstores.sqlalchemy import SQLAlchemyJobStore
from apscheduler.schedulers.background import BackgroundScheduler
from apscheduler.schedulers.blocking import BlockingScheduler
from apscheduler.triggers.cron import CronTrigger
from sqlalchemy import create_engine

from benchmarks.contenders.base import Contender, Plan
from benchmarks.contenders.jobs import URL, job
from benchmarks.database import sql
from benchmarks.processes import PYTHON, running, say_ready, wait_for_ready

engine = create_engine(
    URL.replace("postgres:", "postgresql+psycopg:"), isolation_level="AUTOCOMMIT"
)


class APScheduler(Contender):
    repeats = True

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
        with running(*PYTHON, "benchmarks.contenders", __name__, BENCH_PEER="1") as process:
            wait_for_ready(process)
            yield


def serve() -> None:
    scheduler = BlockingScheduler(jobstores={"default": SQLAlchemyJobStore(engine=engine)})
    say_ready()
    scheduler.start()

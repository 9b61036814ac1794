"""APScheduler 3 with its SQLAlchemy store and 10 threads."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime

from apscheduler.jobstores.sqlalchemy import SQLAlchemyJobStore
from apscheduler.schedulers.background import BackgroundScheduler
from apscheduler.schedulers.blocking import BlockingScheduler
from sqlalchemy import create_engine

from benchmarks.contenders.base import Contender, sql
from benchmarks.processes import running

MODULE = "benchmarks.contenders.apscheduler"
URL = os.environ["WAKEFUL_DATABASE_URL"].replace("postgres:", "postgresql+psycopg:")
engine = create_engine(URL, pool_size=12, isolation_level="AUTOCOMMIT")


class APScheduler(Contender):
    stores_a_second = 400

    @contextmanager
    def running(self, times: list[datetime]) -> Iterator[None]:
        sql("DROP TABLE IF EXISTS apscheduler_jobs")
        scheduler = BackgroundScheduler(jobstores={"default": SQLAlchemyJobStore(engine=engine)})
        scheduler.start(paused=True)
        for due in times:
            scheduler.add_job(post, "date", [due], run_date=due, misfire_grace_time=None)
        scheduler.shutdown()
        with running("benchmarks.contenders", MODULE) as process:
            process.stdout.readline()
            yield


def post(due: datetime) -> None:
    with engine.connect() as database:
        database.exec_driver_sql("INSERT INTO bench_message (scheduled_for) VALUES (%s)", (due,))


def serve() -> None:
    scheduler = BlockingScheduler(jobstores={"default": SQLAlchemyJobStore(engine=engine)})
    print("Ready", flush=True)
    scheduler.start()

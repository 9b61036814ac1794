"""Procrastinate with 2 workers, which poll every 50 ms. Each has 8 jobs, or half of 300."""

import asyncio
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager

from procrastinate import App, PsycopgConnector

from benchmarks.contenders.base import Contender, Plan
from benchmarks.contenders.jobs import INSERT, URL, call
from benchmarks.database import count, sql
from benchmarks.processes import PYTHON, running, say_ready, wait_for_ready

app = App(connector=PsycopgConnector(conninfo=URL, min_size=10))


@app.task(name="job")
async def job(due: str, url: str) -> None:
    text = await call(due, url)
    async with app.connector.pool.connection() as database:
        await database.execute(INSERT, [due, text])


class Procrastinate(Contender):
    creates = widens = True

    @contextmanager
    def running(self, plan: Plan) -> Iterator[None]:
        if not count("pg_tables WHERE tablename = 'procrastinate_jobs'"):
            sql(app.schema_manager.get_schema())
        sql("TRUNCATE procrastinate_jobs CASCADE")
        sql(
            "INSERT INTO procrastinate_jobs (queue_name, task_name, args, scheduled_at) SELECT "
            "'default', 'job', a, (a->>'due')::timestamptz FROM jsonb_array_elements(%s::jsonb) a",
            json.dumps([{"due": due.isoformat(), "url": plan.url} for due, _ in plan.jobs]),
        )
        sql("VACUUM ANALYZE")
        worker = (*PYTHON, "benchmarks.contenders", __name__)
        jobs = str((plan.in_flight or 16) // 2)
        with running(*worker, BENCH_PEER=jobs) as one, running(*worker, BENCH_PEER=jobs) as two:
            wait_for_ready(one)
            wait_for_ready(two)
            yield

    def create(self, plan: Plan) -> None:
        async def defer() -> None:
            async with app.open_async():
                for start in range(0, len(plan.offsets), 1000):
                    jobs = [{"due": plan.start.isoformat(), "url": plan.url}] * len(
                        plan.offsets[start : start + 1000]
                    )
                    await job.configure(schedule_in={"seconds": 1}).batch_defer_async(*jobs)

        asyncio.run(defer())
        # The workers would keep the query plan that they made while the table was empty.
        sql("ANALYZE procrastinate_jobs")


def serve() -> None:
    say_ready()
    app.run_worker(concurrency=int(os.environ["BENCH_PEER"]), fetch_job_polling_interval=0.05)

"""Procrastinate with 2 workers of 8 jobs each, which poll every 50 ms."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

import httpx2
from procrastinate import App, PsycopgConnector

from benchmarks.contenders.base import Contender, Plan
from benchmarks.contenders.jobs import INSERT, URL, body_for
from benchmarks.database import count, sql
from benchmarks.processes import PYTHON, running, say_ready, wait_for_ready

app = App(connector=PsycopgConnector(conninfo=URL, min_size=10))
client = cache(httpx2.AsyncClient)


@app.task(name="job")
async def job(due: str, url: str) -> None:
    text = (await client().post(url, content=body_for(due))).text if url else "Check the backups"
    async with app.connector.pool.connection() as database:
        await database.execute(INSERT, [due, text])


class Procrastinate(Contender):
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
        with running(*worker, BENCH_PEER="1") as one, running(*worker, BENCH_PEER="1") as two:
            wait_for_ready(one)
            wait_for_ready(two)
            yield


def serve() -> None:
    say_ready()
    app.run_worker(concurrency=8, fetch_job_polling_interval=0.05)

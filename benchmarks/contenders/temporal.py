"""Temporal's development server, on its own SQLite file, and one worker with 10 threads.

A job is a workflow with a start delay and one activity.
"""

import asyncio
import socket
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from datetime import datetime, timedelta
from tempfile import TemporaryDirectory
from uuid import uuid4

from django.utils import timezone
from temporalio import activity, workflow
from temporalio.client import Client
from temporalio.worker import UnsandboxedWorkflowRunner, Worker

from benchmarks.contenders.base import Contender, Plan
from benchmarks.contenders.jobs import job
from benchmarks.processes import PYTHON, running, say_ready, wait_for_ready

QUEUE = "bench"
MOST_JOBS = 1000
"""It is judged by its pace with these. Storing 10,000 would take it minutes."""


@activity.defn
def do_job(due: str, url: str) -> None:
    job(due, url)


@workflow.defn
class Job:
    @workflow.run
    async def run(self, due: str, url: str) -> None:
        await workflow.execute_activity(
            do_job, args=[due, url], start_to_close_timeout=timedelta(1)
        )


class Temporal(Contender):
    creates = True

    def lateness(self, plan: Plan) -> list[float]:
        return super().lateness(replace(plan, offsets=plan.offsets[:MOST_JOBS]))

    @contextmanager
    def running(self, plan: Plan) -> Iterator[None]:
        with socket.create_server(("127.0.0.1", 0)) as unused:
            port = unused.getsockname()[1]
        self.address, serve = f"127.0.0.1:{port}", ("temporal", "server", "start-dev", "--headless")
        worker = *PYTHON, "benchmarks.contenders", __name__, self.address
        with (
            TemporaryDirectory() as folder,
            running(*serve, f"--port={port}", f"--db-filename={folder}/db") as server,
        ):
            next(line for line in server.stdout if "Server" in line)
            with running(*worker, BENCH_PEER="1") as process:
                wait_for_ready(process)
                asyncio.run(self._start([due for due, _ in plan.jobs], plan))
                yield

    def create(self, plan: Plan) -> None:
        asyncio.run(self._start([plan.start] * len(plan.offsets), plan))

    async def _start(self, times: list[datetime], plan: Plan) -> None:
        client, at_once = await Client.connect(self.address), asyncio.Semaphore(16)

        async def start(due: datetime) -> None:
            async with at_once:
                delay = max(due - timezone.now(), timedelta(seconds=1))
                options = {"id": uuid4().hex, "task_queue": QUEUE, "start_delay": delay}
                await client.start_workflow(Job.run, args=[due.isoformat(), plan.url], **options)

        await asyncio.gather(*map(start, times))


def serve() -> None:
    async def work() -> None:
        worker = Worker(
            await Client.connect(sys.argv[2]),
            task_queue=QUEUE,
            workflows=[Job],
            activities=[do_job],
            activity_executor=ThreadPoolExecutor(10),
            max_concurrent_activities=10,
            workflow_runner=UnsandboxedWorkflowRunner(),
        )
        say_ready()
        await worker.run()

    asyncio.run(work())

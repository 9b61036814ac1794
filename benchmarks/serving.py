"""`wakeful serve` as it comes, in a home of its own, with clients that set one timer at a time."""

import asyncio
import os
import re
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import datetime
from itertools import count
from statistics import median
from tempfile import mkdtemp
from typing import NamedTuple
from uuid import uuid4

import aiohttp
import httpx2

from benchmarks.contenders.base import agent
from benchmarks.contenders.wakeful import AGENTS, CONVERSATIONS, client
from benchmarks.database import sql
from benchmarks.processes import running, wait_until
from benchmarks.races import Figures, percentiles


class Server(NamedTuple):
    http: httpx2.Client
    rooms: list[str]
    pid: int
    agents_key: str


def creates() -> Figures:
    """Single creates over REST, by 1 client and by 8."""
    figures = {}
    for database in ("SQLite", "PostgreSQL"):
        with agent() as url, serving(url, database) as server:
            for clients in (1, 8):
                rate = median(_rate(server, clients) for _ in range(3))
                figures[f"{database}, {clients} at once: a second"] = rate
    return figures


def crowd() -> Figures:
    """On SQLite, 32 clients set timers for 20 seconds. Every tenth is due in 3 seconds."""
    with agent() as url, serving(url, "SQLite") as server:
        made = asyncio.run(_create(server, 32, 20, soon_every=10))
        wait_until(lambda: len(httpx2.get(url).json()) >= made // 10 * 0.98)
        calls = httpx2.get(url).json().items()
    waits = [at - datetime.fromisoformat(due).timestamp() for due, at in calls]
    return percentiles(waits, "first byte ") | {"creates a second": made / 20}


@contextmanager
def serving(webhook: str, database: str, rate_limit: int = 10**6) -> Iterator[Server]:
    variables = {"WAKEFUL_HOME": mkdtemp(dir=os.environ["BENCH_HOME"])}
    variables |= {"DJANGO_SETTINGS_MODULE": "project.settings", "PYTHONSAFEPATH": "1"}
    variables |= {"WAKEFUL_RATE_LIMIT": str(rate_limit), "WAKEFUL_TIMER_MIN_SECONDS": "1"}
    variables |= {"WAKEFUL_TIMER_MAX_ACTIVE": "1000", "WAKEFUL_DATABASE_URL": _new(database)}
    wakeful = sys.executable, "-m", "project"

    def key_of(name: str) -> str:
        command = [*wakeful, "key", "create", name]
        return subprocess.check_output(command, env=os.environ | variables, text=True).strip()

    key = key_of("owner")
    with running(*wakeful, "serve", "--port=0", **variables) as process:
        address = re.search(r"http://[\d.:]+\d", process.stdout.readline())[0]
        with closing(client(address, key)) as http:
            for n in range(AGENTS):
                http.post("agents", json={"name": f"agent{n}", "webhook_url": webhook})
            rooms = ({"name": "x", "lead": f"agent{n % AGENTS}"} for n in range(CONVERSATIONS))
            wait_until(lambda: http.get(f"{address}/health").is_success)
            ids = [http.post("conversations", json=each).json()["id"] for each in rooms]
            yield Server(http, ids, process.pid, key_of("agent0"))


def _new(database: str) -> str:
    if database == "SQLite":
        return ""
    sql(f"CREATE DATABASE {(name := f'bench_{uuid4().hex}')}")
    return f"{os.environ['WAKEFUL_DATABASE_URL'].rpartition('/')[0]}/{name}"


def _rate(server: Server, clients: int) -> float:
    began = time.monotonic()
    return asyncio.run(_create(server, clients, 2)) / (time.monotonic() - began)


async def _create(server: Server, clients: int, seconds: float, soon_every: int = 0) -> int:
    """With aiohttp, which leaves most of the machine to the server."""
    numbers, end = count(), time.monotonic() + seconds

    async def keep_creating(session: aiohttp.ClientSession) -> None:
        while time.monotonic() < end:
            n = next(numbers)
            delay = 3 if soon_every and not n % soon_every else 3600
            room = server.rooms[n // (soon_every or 1) % len(server.rooms)]
            timer = {"conversation": room, "text": uuid4().hex, "after_seconds": delay}
            async with session.post(f"{server.http.base_url}timers", json=timer) as answer:
                assert answer.status == 201, await answer.text()
                await answer.read()

    key = {"Authorization": server.http.headers["Authorization"]}
    async with aiohttp.ClientSession(headers=key) as session:
        await asyncio.gather(*(keep_creating(session) for _ in range(clients)))
    return next(numbers)

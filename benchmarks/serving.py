"""`wakeful serve` as it comes, in a home of its own, with clients that set one timer at a time."""

import asyncio
import os
import re
import subprocess
import sys
import time
from collections import defaultdict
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
import psutil

from benchmarks.contenders.base import agent
from benchmarks.contenders.wakeful import AGENTS, CONVERSATIONS, client
from benchmarks.database import sql
from benchmarks.processes import megabytes, running, wait_until
from benchmarks.races import Figures, percentiles

WAKEFUL = sys.executable, "-m", "project"


class Server(NamedTuple):
    http: httpx2.Client
    rooms: list[str]
    pid: int
    agents_key: str
    variables: dict[str, str]


def creates() -> Figures:
    """Single creates over REST, by 1 client and by 8, and an agent's by REST and by an MCP tool."""
    figures = {}
    for database in ("SQLite", "PostgreSQL"):
        with agent() as url, serving(url, database) as server:
            for clients in (1, 8):
                rate = median(_rate(server, clients) for _ in range(3))
                figures[f"{database}, {clients} at once: a second"] = rate
            figures |= {f"{database}, {way}: ms": ms for way, ms in _reminders(server).items()}
    return figures


def footprint() -> Figures:
    """The memory of all of an idle `wakeful serve` on SQLite, and a host command's start."""
    with agent() as url, serving(url, "SQLite") as server:
        time.sleep(35)  # Past the housekeeping that all comes due at the start.
        figures, seconds = {"MB": megabytes(psutil.Process(server.pid))}, []
        for _ in range(9):
            began = time.perf_counter()
            subprocess.check_output([*WAKEFUL, "agent", "list"], env=server.variables)
            seconds.append(time.perf_counter() - began)
    return figures | {"agent list, ms": 1000 * median(seconds)}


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
    variables |= {
        "WAKEFUL_TIMER_MAX_ACTIVE": "1000",
        "WAKEFUL_DATABASE_URL": new_database(database),
    }
    variables |= {"WAKEFUL_REMINDER_MAX_PER_DAY": "1000", "PYTHONDONTWRITEBYTECODE": ""}

    def key_of(name: str) -> str:
        command = [*WAKEFUL, "key", "create", name]
        return subprocess.check_output(command, env=os.environ | variables, text=True).strip()

    key = key_of("owner")
    with running(*WAKEFUL, "serve", "--port=0", **variables) as process:
        address = re.search(r"http://[\d.:]+\d", process.stdout.readline())[0]
        with closing(client(address, key)) as http:
            for n in range(AGENTS):
                http.post("agents", json={"name": f"agent{n}", "webhook_url": webhook})
            rooms = ({"name": "x", "lead": f"agent{n % AGENTS}"} for n in range(CONVERSATIONS))
            wait_until(lambda: http.get(f"{address}/health").is_success)
            ids = [http.post("conversations", json=each).json()["id"] for each in rooms]
            yield Server(http, ids, process.pid, key_of("agent0"), os.environ | variables)


def new_database(database: str) -> str:
    if database == "SQLite":
        return ""
    sql(f"CREATE DATABASE {(name := f'bench_{uuid4().hex}')}")
    return f"{os.environ['WAKEFUL_DATABASE_URL'].rpartition('/')[0]}/{name}"


def _reminders(server: Server) -> dict[str, float]:
    """Each is cancelled again, since an agent may have only so many."""
    server.http.patch("agents/agent0", json={"autonomy": True}).raise_for_status()
    seconds = defaultdict(list)
    with closing(
        client(str(server.http.base_url.join("/")).rstrip("/"), server.agents_key)
    ) as http:
        http.headers["Accept"] = "application/json, text/event-stream"
        for n in range(100):
            reminder = {"message": f"Look at {n}", "delay_seconds": 3600}
            call = {"name": "set_reminder", "arguments": reminder | {"message": f"Look up {n}"}}
            call = {"jsonrpc": "2.0", "id": n, "method": "tools/call", "params": call}
            for way, path, body in (("REST", "reminders", reminder), ("MCP", "../mcp", call)):
                began = time.perf_counter()
                answer = http.post(http.base_url.join(path), json=body)
                seconds[way].append(time.perf_counter() - began)
                http.post(f"reminders/{re.search('rem_[0-9a-z]+', answer.text)[0]}/cancel")
    return {way: 1000 * median(each) for way, each in seconds.items()}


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

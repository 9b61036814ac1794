"""A product's load, through the web server: batches, and a great many users."""

import time
from collections import defaultdict
from collections.abc import Callable
from contextlib import closing
from dataclasses import replace
from datetime import datetime, timedelta
from statistics import median

import httpx2
from apscheduler.jobstores.sqlalchemy import SQLAlchemyJobStore
from apscheduler.schedulers.background import BackgroundScheduler
from django.utils import timezone

from benchmarks.contenders.apscheduler import engine
from benchmarks.contenders.jobs import job
from benchmarks.contenders.wakeful import backend, cluster, web_server
from benchmarks.database import count, lateness, sql
from benchmarks.loads import furnished
from benchmarks.processes import wait_until
from benchmarks.races import STEADY, Figures, percentiles

BATCH, BATCHES, BRIEFINGS = 1000, 8, 50_000
UNDONE = "finished_at IS NULL"


def batch() -> Figures:
    """Batches of 1,000 over HTTP, each for 1,000 users, in turn with APScheduler's add_job."""
    with furnished() as (url, _), web_server() as address, closing(backend(address, url)) as http:
        sql("DROP TABLE IF EXISTS apscheduler_jobs")
        scheduler = BackgroundScheduler(jobstores={"default": SQLAlchemyJobStore(engine=engine)})
        scheduler.start(paused=True)

        def add_jobs() -> None:
            for n in range(BATCH):
                due = timezone.now() + timedelta(days=1)
                scheduler.add_job(job, "date", args=[f"user{n}", "Stretch"], run_date=due)

        seconds = defaultdict(list)
        for turn in range(BATCHES):
            for name in ("new users", "known users"):
                seconds[name].append(
                    _seconds(_fill, http, range(turn * BATCH, (turn + 1) * BATCH), name)
                )
            seconds["add_job"].append(_seconds(add_jobs))
        scheduler.shutdown()
    rates = {name: BATCH / median(each) for name, each in seconds.items()}
    ratios = {f"times add_job, {n}": rates[n] / rates["add_job"] for n in rates if n != "add_job"}
    return ratios | {f"{name}, a second": rate for name, rate in rates.items()}


def briefings() -> Figures:
    """Set 50,000 briefings for one minute, and time reminders that come due in their midst."""
    with (
        furnished() as (url, _),
        web_server() as address,
        closing(backend(address, url, builtin_tools=["scheduler"])) as http,
    ):
        at = (timezone.now() + timedelta(seconds=135)).replace(second=0, microsecond=0)
        briefing = {"request": f"every day at {at:%H:%M}: Brief me", "timezone": "UTC"}
        briefing |= {"name": "briefing", "locked": "true", "follow_zone": "true"}
        began = time.perf_counter()
        for start in range(0, BRIEFINGS, BATCH):
            keys = (f"user{n}" for n in range(start, start + BATCH))
            _send(http, [briefing | {"conversation_key": key} for key in keys], "schedules")
        figures = {"seconds to set them": time.perf_counter() - began}
        times = [at + timedelta(seconds=seconds) for seconds in (2, 10, 30)]
        singles = ({"delay_seconds": None, "fire_at": each.isoformat()} for each in times)
        _send(http, [_item(f"user{BRIEFINGS - n}") | each for n, each in enumerate(singles, 1)])
        with cluster():
            time.sleep((times[-1] - timezone.now()).total_seconds() + 5)
            figures["briefings left by then"] = count(f"conversations_execution WHERE {UNDONE}")
        calls = {datetime.fromisoformat(due): t for due, t in httpx2.get(url).json().items()}
    waits = {(due - at).seconds: calls[due] - due.timestamp() for due in times}
    return figures | {f"ms to reach the agent, at +{n} s": 1000 * wait for n, wait in waits.items()}


def slow_agent() -> Figures:
    """20,000 users' reminders due at once, for an agent with capacity 200 that takes 2 seconds."""
    with (
        furnished() as (url, _),
        web_server() as address,
        closing(backend(address, f"{url}busy", capacity=200)) as http,
        cluster(),
    ):
        at = timezone.now() + timedelta(seconds=30)
        when = {"delay_seconds": None, "fire_at": at.isoformat()}
        for start in range(0, 20_000, BATCH):
            _send(http, [_item(f"user{n}") | when for n in range(start, start + BATCH)])
        time.sleep((at - timezone.now()).total_seconds() + 200)
        wait_until(lambda: not count(f"conversations_execution WHERE {UNDONE}"))
        ((last,),) = sql("SELECT max(finished_at) FROM conversations_execution")
    return {"% of the ideal 200 seconds": (last - at).total_seconds() / 2}


def users() -> Figures:
    """Create, list, and 400 due at 20 a second, with 100 and 100,000 users who have a reminder."""
    return _with_users(100) | _with_users(100_000)


def _with_users(users: int) -> Figures:
    with furnished() as (url, _), web_server() as address, closing(backend(address, url)) as http:
        for start in range(0, users, BATCH):
            _fill(http, range(start, min(start + BATCH, users)))
        sql("VACUUM ANALYZE")
        sql("CHECKPOINT")
        keys = [f"user{n}" for n in range(0, users, users // 100)]
        with cluster():
            figures = _requests(http, keys) | _steadily(http, keys, url)
    return {f"{name}, {users:,} users": value for name, value in figures.items()}


def _requests(http: httpx2.Client, keys: list[str]) -> Figures:
    seconds: dict[str, list[float]] = {}
    for key in keys:
        token = http.post("agents/me/tokens", json={"key": key}).json()["token"]
        as_user, body = {"Authorization": f"Bearer {token}"}, _item(key)
        requests = {
            "create by key": http.build_request("POST", "reminders", json=body),
            "create by token": http.build_request("POST", "reminders", json=body, headers=as_user),
            "list by key": http.build_request("GET", f"reminders?conversation_key={key}"),
            "list by token": http.build_request("GET", "reminders", headers=as_user),
        }
        for name, request in requests.items():
            taken = _seconds(lambda each: http.send(each).raise_for_status(), request)
            seconds.setdefault(f"{name} ms", []).append(taken)
    return {name: median(each) * 1000 for name, each in seconds.items()}


def _steadily(http: httpx2.Client, keys: list[str], agent: str) -> Figures:
    plan = replace(STEADY, start=timezone.now() + timedelta(seconds=4))
    times = [{"delay_seconds": None, "fire_at": due.isoformat()} for due, _ in plan.jobs]
    _send(http, [_item(keys[n % len(keys)]) | each for n, each in enumerate(times)])
    time.sleep(4 + max(plan.offsets))
    wait_until(lambda: count("conversations_execution WHERE status = 'succeeded'") == len(times))
    calls = {datetime.fromisoformat(due): at for due, at in httpx2.get(agent).json().items()}
    waits = [at - due.timestamp() for due, at in calls.items()]
    late = lateness("conversations_message WHERE origin = 'reminder'")
    return percentiles(late, "lateness ") | percentiles(waits, "first byte ")


def _item(key: str) -> dict[str, object]:
    return {"conversation_key": key, "message": "Stretch", "delay_seconds": 86_400, "data": [key]}


def _fill(http: httpx2.Client, numbers: range, message: str = "Drink") -> None:
    _send(http, [_item(f"user{n}") | {"message": message} for n in numbers])


def _send(http: httpx2.Client, items: list[dict[str, object]], kind: str = "reminders") -> None:
    results = http.post(f"{kind}/batch", json=items, headers={"Idempotency-Key": str(time.time())})
    assert {each["status"] for each in results.json()} == {201}, results.text[:500]


def _seconds(work: Callable[..., object], *args: object) -> float:
    began = time.perf_counter()
    work(*args)
    return time.perf_counter() - began

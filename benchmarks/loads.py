"""Measures of Wakeful alone, under loads that it must bear."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from datetime import datetime, timedelta
from statistics import median

import httpx2
import psutil
from django.utils import timezone

from benchmarks.contenders.base import Plan, agent, empty_the_database
from benchmarks.contenders.wakeful import Wakeful, cluster, furnish, store_timers
from benchmarks.database import count, lateness, multiply, sql
from benchmarks.processes import megabytes, wait_until
from benchmarks.races import STEADY, Figures, percentiles
from reminders.operations import set_reminder
from timers.operations import create_timer
from wakeful.accounts.models import Principal
from wakeful.auth.callers import Caller
from wakeful.members.agents import add_agent
from wakeful.members.membership import create_conversation
from wakeful.wakeups.signals import pollers

WAKEUPS = "wakeups_wakeup"


def thousand() -> Figures:
    """400 due at 20 a second, with 1,000 pending."""
    return _with_pending(1000)


def million() -> Figures:
    """400 due at 20 a second, with 1,000,000 pending."""
    return _with_pending(1_000_000)


def held() -> Figures:
    """400 due at 20 a second, with 10,000 overdue reminders held."""
    with furnished() as (url, rooms):
        add_agent({"name": "held", "webhook_url": url})
        id = set_reminder(owner(), "held", {"message": "Wait", "delay_seconds": 600}).wakeup.id
        past = dict.fromkeys(["due_at", "rule_at", "look_at"], "now()")
        multiply(WAKEUPS, id, 10_000, id="'rem_' || n", **past)
        sql("VACUUM ANALYZE")
        with cluster():
            wait_until(lambda: not count(f"{WAKEUPS} WHERE look_at < now()"))
            return _steadily(url, rooms)


def overdue() -> Figures:
    """A cluster starts after downtime."""
    figures = {}
    for size in (10_000, 100_000):
        with furnished() as (_, rooms):
            store_timers(Plan([0] * size, start=timezone.now() - timedelta(hours=1)), rooms)
            sql("VACUUM ANALYZE")
            with cluster() as process:
                wait_until(lambda: sql(f"SELECT min(look_at) FROM {WAKEUPS}") == [(None,)])
                figures[f"{size:,}: MB"] = megabytes(process)
            late = lateness(Wakeful().results(STEADY))
            figures[f"{size:,}: seconds"] = max(late) - min(late)
    return figures


def slow() -> Figures:
    """400 due at 20 a second, while 200 executions wait on one agent, with 5,000 behind them."""
    with furnished() as (url, rooms):
        add_agent({"name": "slow", "webhook_url": f"{url}slow", "capacity": 200})
        its = [create_conversation(owner(), {"name": "x", "lead": "slow"}).id for _ in range(200)]
        store_timers(Plan([0] * 5200, start=timezone.now()), its, "slo")
        with cluster() as process:
            wait_until(lambda: count("conversations_execution WHERE status = 'running'") == 200)
            figures = _steadily(url, rooms)
            connections = count("pg_stat_activity WHERE backend_type = 'client backend'") - 1
            return figures | {"MB": megabytes(process), "connections": connections}


def idle() -> Figures:
    """A minute with nothing due, and so one round of the most frequent housekeeping."""
    with furnished() as (_, rooms), _counting_statements():
        store_timers(Plan([0] * 1000, start=timezone.now() + timedelta(1)), rooms)
        with cluster() as process:
            time.sleep(35)  # Past the housekeeping that all comes due at the start.
            sql("SELECT pg_stat_statements_reset()")
            before = _cpu_seconds(process)
            time.sleep(60)
            ((calls,),) = sql("SELECT sum(calls)::int - 1 FROM pg_stat_statements")
            share = (_cpu_seconds(process) - before) / 60
    return {"queries a second": calls / 60, "% of a core": 100 * share}


@contextmanager
def furnished() -> Iterator[tuple[str, list[str]]]:
    with agent() as url:
        empty_the_database()
        yield url, furnish(url)


def owner() -> Caller:
    return Caller(Principal.objects.owner())


def _with_pending(pending: int) -> Figures:
    with furnished() as (url, rooms):
        data = {"text": "Later", "after_seconds": 86_400}
        id = create_timer(owner(), data | {"conversation": rooms[0]}).wakeup.id
        multiply("conversations_conversation", rooms[0], pending // 20, id="'con_' || n")
        later = dict.fromkeys(["due_at", "rule_at", "look_at"], "due_at + n * interval '1 second'")
        where = {"id": "'pen_' || n", "conversation_id": f"'con_' || 1 + n % {pending // 20}"}
        multiply(WAKEUPS, id, pending, **where, **later)
        sql("VACUUM ANALYZE")
        sql("CHECKPOINT")
        with cluster() as process:
            figures, seconds = _steadily(url, rooms), []
            for room in rooms:
                began = time.perf_counter()
                create_timer(owner(), data | {"conversation": room})
                seconds.append(time.perf_counter() - began)
            return figures | {"create ms": median(seconds) * 1000, "MB": megabytes(process)}


def _steadily(url: str, rooms: list[str]) -> Figures:
    plan = replace(STEADY, start=timezone.now() + timedelta(seconds=3))
    store_timers(plan, rooms)
    pollers.notify()
    late = Wakeful().see_through(plan)
    calls = {datetime.fromisoformat(due): at for due, at in httpx2.get(url).json().items()}
    waits = [calls[due] - due.timestamp() for due, _ in plan.jobs]
    return percentiles(late, "lateness ") | percentiles(waits, "first byte ")


def _cpu_seconds(process: psutil.Process) -> float:
    return sum(sum(each.cpu_times()[:2]) for each in (process, *process.children()))


@contextmanager
def _counting_statements() -> Iterator[None]:
    sql("CREATE EXTENSION IF NOT EXISTS pg_stat_statements")
    try:
        sql("ALTER SYSTEM SET pg_stat_statements.track = 'top'")
        sql("SELECT pg_reload_conf()")
        yield
    finally:
        sql("ALTER SYSTEM RESET pg_stat_statements.track")
        sql("SELECT pg_reload_conf()")


LOADS = [thousand, million, held, overdue, slow, idle]

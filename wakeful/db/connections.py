"""Database connections: PostgreSQL's settings, SQLite's statistics and write queue, and threads.

SQLite's writers queue on a file lock. SQLite's own busy handler retries with backoff, so a stream
of requests would keep the poller waiting for seconds.
"""

import asyncio
import fcntl
from collections.abc import Callable
from functools import partial
from threading import Lock
from typing import Any, TypeVar

from django.conf import settings
from django.db import close_old_connections
from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.backends.signals import connection_created

FOR_ALL = {
    # These timeouts disconnect a host that freezes or loses its link, which releases its locks.
    "idle_in_transaction_session_timeout": "30s",
    "tcp_keepalives_idle": "10",
    "tcp_keepalives_interval": "5",
    "tcp_user_timeout": "30s",
    # JIT compilation takes far longer than any of Wakeful's queries takes to run.
    "jit": "off",
}
FOR_A_CLUSTER = FOR_ALL | {
    # PostgreSQL caches a plan that it made while a table was small, and would then scan the whole
    # table in a burst.
    "enable_seqscan": "off",
    # With the default, meant for spinning disks, PostgreSQL would sort a queue to find its head.
    "random_page_cost": "1.1",
    "idle_in_transaction_session_timeout": "10s",
}
SMALL_INDEXES = {
    "conversations_execution": "lease in_inbox asking denied gone_wrong",
    "wakeups_firing": "untold in_inbox",
    "wakeups_wakeup": "gated in_trouble held",
}
"""Partial indexes that stay small, by table. They cover only rows in progress or in trouble."""

WRITES = "BEGIN", "INSERT", "UPDATE", "DELETE"
LONGEST_WAIT_SECONDS = 30

_threads = Lock()
"""A process's threads queue here first, so that each process has one place at the file lock."""

T = TypeVar("T")


def tell_sqlite_of_small_indexes(connection: BaseDatabaseWrapper) -> None:
    """Write fixed statistics for the small indexes, so that SQLite's planner prefers them.

    Without statistics it would scan a conversation's whole history instead. Measured statistics
    would make the plans change as the database grows.
    """
    with connection.cursor() as cursor:
        cursor.execute("ANALYZE sqlite_schema")  # This creates the table sqlite_stat1.
        for table, names in SMALL_INDEXES.items():
            for index in (f"{table.partition('_')[2]}_{name}" for name in names.split()):
                cursor.execute("DELETE FROM sqlite_stat1 WHERE idx = %s", [index])
                cursor.execute("INSERT INTO sqlite_stat1 VALUES (%s, %s, '5 1 1')", [table, index])
        cursor.execute("ANALYZE sqlite_schema")  # This reloads the statistics.


def tune_lasting_connections(settings: dict[str, str] = FOR_A_CLUSTER) -> None:
    connection_created.connect(partial(_tune, settings), weak=False, dispatch_uid=__name__)


def _tune(settings: dict[str, str], connection: BaseDatabaseWrapper, **kwargs: Any) -> None:
    if connection.vendor != "postgresql":
        # Without this, SQLite would write a batch's savepoint to a temporary file.
        if settings is FOR_A_CLUSTER:
            connection.connection.execute("PRAGMA temp_store = MEMORY")
        return
    each = (f"set_config('{name}', '{value}', false)" for name, value in settings.items())
    with connection.cursor() as cursor:
        cursor.execute(f"SELECT pg_backend_pid(), {', '.join(each)}")
        # A pooler reports a different process id, and may not support prepared statements.
        is_direct = cursor.fetchone()[0] == connection.connection.info.backend_pid
    if is_direct:
        # This affects only `db.cursors`. Django's own cursors never prepare statements.
        connection.connection.prepare_threshold = 5


def take_turns(connection: BaseDatabaseWrapper, **signal: object) -> None:
    if connection.vendor == "sqlite" and _in_turn not in connection.execute_wrappers:
        connection.execute_wrappers.insert(0, _in_turn)


def _in_turn(execute: Callable[..., Any], sql: str, params: Any, many: bool, context: Any) -> Any:
    """Hold the writers' file lock while a write or BEGIN waits for SQLite's own lock."""
    if context["connection"].connection.in_transaction or not sql.startswith(WRITES):
        return execute(sql, params, many, context)
    is_first = _threads.acquire(timeout=LONGEST_WAIT_SECONDS)
    try:
        with (settings.WAKEFUL_HOME / "writers.lock").open("ab", buffering=0) as file:
            if is_first:
                fcntl.flock(file, fcntl.LOCK_EX)
            return execute(sql, params, many, context)
    finally:
        if is_first:
            _threads.release()


async def in_thread(work: Callable[[], T]) -> T:
    """Run database work in a thread, for a coroutine.

    As after a request, the thread's connection is then closed, unless this process has persistent
    connections, as the web server does.
    """

    def run() -> T:
        close_old_connections()
        try:
            return work()
        finally:
            close_old_connections()

    return await asyncio.to_thread(run)

"""How connections are set up and used: the planner's settings, SQLite's writers, and threads.

SQLite's writers take turns on a file lock. By itself SQLite lets them retry at rising intervals,
so a stream of requests would keep the poller waiting for seconds.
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
    # A host that freezes or loses its link is cut off, and others get the rows that it locked.
    "idle_in_transaction_session_timeout": "30s",
    "tcp_keepalives_idle": "10",
    "tcp_keepalives_interval": "5",
    "tcp_user_timeout": "30s",
    # Compiling a query that looks costly takes far longer than any of ours does to run.
    "jit": "off",
}
FOR_A_CLUSTER = FOR_ALL | {
    # PostgreSQL keeps the plan that it made while a table was small, and would then scan the
    # whole table in a burst.
    "enable_seqscan": "off",
    # By the default, made for spinning disks, it would read and sort a whole queue for its head.
    "random_page_cost": "1.1",
    "idle_in_transaction_session_timeout": "10s",
}
SMALL_INDEXES = {
    "conversations_execution": "lease in_inbox asking denied gone_wrong",
    "wakeups_firing": "untold in_inbox",
    "wakeups_wakeup": "gated in_trouble held",
}
"""These partial indexes hold what is happening now, or has gone wrong."""

WRITES = "BEGIN", "INSERT", "UPDATE", "DELETE"
LONGEST_WAIT_SECONDS = 30

_threads = Lock()
"""So that a web server, with all its threads, queues as one."""

T = TypeVar("T")


def tell_sqlite_of_small_indexes(connection: BaseDatabaseWrapper) -> None:
    """With no statistics, SQLite would read a conversation's whole history rather than one of
    these. Fixed figures give the same plans at any age, which measured ones would not.
    """
    with connection.cursor() as cursor:
        cursor.execute("ANALYZE sqlite_schema")  # This makes the table of statistics.
        for table, names in SMALL_INDEXES.items():
            for index in (f"{table.partition('_')[2]}_{name}" for name in names.split()):
                cursor.execute("DELETE FROM sqlite_stat1 WHERE idx = %s", [index])
                cursor.execute("INSERT INTO sqlite_stat1 VALUES (%s, %s, '5 1 1')", [table, index])
        cursor.execute("ANALYZE sqlite_schema")  # This reads them in.


def tune_lasting_connections(settings: dict[str, str] = FOR_A_CLUSTER) -> None:
    connection_created.connect(partial(_tune, settings), weak=False, dispatch_uid=__name__)


def _tune(settings: dict[str, str], connection: BaseDatabaseWrapper, **kwargs: Any) -> None:
    if connection.vendor != "postgresql":
        if settings is FOR_A_CLUSTER:  # A batch's savepoint would be written to a temporary file.
            connection.connection.execute("PRAGMA temp_store = MEMORY")
        return
    each = (f"set_config('{name}', '{value}', false)" for name, value in settings.items())
    with connection.cursor() as cursor:
        cursor.execute(f"SELECT pg_backend_pid(), {', '.join(each)}")
        # A pooler gives an id of its own, and may not be able to keep prepared statements.
        is_direct = cursor.fetchone()[0] == connection.connection.info.backend_pid
    if is_direct:
        connection.connection.prepare_threshold = 5  # For `db.cursors`; Django's never prepare.


def take_turns(connection: BaseDatabaseWrapper, **signal: object) -> None:
    if connection.vendor == "sqlite" and _in_turn not in connection.execute_wrappers:
        connection.execute_wrappers.insert(0, _in_turn)


def _in_turn(execute: Callable[..., Any], sql: str, params: Any, many: bool, context: Any) -> Any:
    """Whoever is next to write holds the lock, until the database lets it begin."""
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
    """Use the database from a coroutine. As after a request, the thread's connection is closed
    unless this process keeps its connections, as the web server does.
    """

    def run() -> T:
        close_old_connections()
        try:
            return work()
        finally:
            close_old_connections()

    return await asyncio.to_thread(run)

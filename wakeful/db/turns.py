"""SQLite's writers take turns. By itself it lets them try at rising intervals, so that a stream
of requests would keep the poller waiting for seconds.
"""

import fcntl
from collections.abc import Callable
from threading import Lock
from typing import Any

from django.conf import settings
from django.db.backends.base.base import BaseDatabaseWrapper

WRITES = "BEGIN", "INSERT", "UPDATE", "DELETE"
LONGEST_WAIT_SECONDS = 30

_threads = Lock()
"""So that a web server, with all its threads, queues as one."""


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

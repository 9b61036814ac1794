"""Advisory locks and file locks."""

import fcntl
import logging
import os
import socket
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext

from django.conf import settings
from django.db import connection, transaction

logger = logging.getLogger(__name__)

STRIPES = 64
"""How many advisory locks the names are hashed to. PostgreSQL can hold only a few thousand."""


@contextmanager
def exclusively(name: str) -> Iterator[None]:
    """Run a transaction under a named lock, waiting for as long as another process holds it."""
    on_postgresql = connection.vendor == "postgresql"
    # SQLite needs a file lock, since a wait for its own lock times out after 30 seconds.
    with nullcontext() if on_postgresql else file_lock(name), transaction.atomic():
        if on_postgresql:
            _lock_until_commit(name)
        yield


@contextmanager
def file_lock(name: str) -> Iterator[str]:
    """Hold a named lock in the data folder, and yield an id that is unique to that lock's file."""
    with (settings.WAKEFUL_HOME / f"{name}.lock").open("w") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        facts = os.fstat(file.fileno())
        yield f"{socket.gethostname()} {facts.st_dev}:{facts.st_ino}"


def _lock_until_commit(name: str) -> None:
    """Take a transaction-level lock. Behind a pooler, a session lock would outlive its holder."""
    with connection.cursor() as cursor:
        cursor.execute("SET LOCAL idle_in_transaction_session_timeout = 0")
        cursor.execute("SELECT pg_try_advisory_xact_lock(2, hashtext(%s))", [name])
        if not cursor.fetchone()[0]:
            logger.info("Another process has the lock `%s`. This one waits for it.", name)
            cursor.execute("SELECT pg_advisory_xact_lock(2, hashtext(%s))", [name])


def begin_writing(names: Iterable[str]) -> None:
    """Take a shared lock on each name, which blocks `wait_for_writers` until the commit."""
    if connection.vendor == "postgresql":
        locks = (f"pg_advisory_xact_lock_shared(1, {n})" for n in sorted({*map(_stripe, names)}))
        with connection.cursor() as cursor:
            cursor.execute(f"SELECT {', '.join(locks)}")


def wait_for_writers(name: str) -> None:
    """Wait for the transactions that have called `begin_writing` with this name.

    Outside a transaction, the lock is released at once. SQLite needs none, as it has one writer.
    """
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            cursor.execute("SELECT pg_advisory_xact_lock(1, %s)", [_stripe(name)])


def _stripe(name: str) -> int:
    return zlib.crc32(name.encode()) % STRIPES

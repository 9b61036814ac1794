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
"""Names share so many locks, since PostgreSQL has room for only some thousands."""


@contextmanager
def exclusively(name: str) -> Iterator[None]:
    """Run a transaction, after any other of this name has ended."""
    on_postgresql = connection.vendor == "postgresql"
    # SQLite's own lock would be waited on for 30 seconds only.
    with nullcontext() if on_postgresql else file_lock(name), transaction.atomic():
        if on_postgresql:
            _lock_until_commit(name)
        yield


@contextmanager
def file_lock(name: str) -> Iterator[str]:
    """Wait for any other holder in this data folder. Gives a name that only they can have had."""
    with (settings.WAKEFUL_HOME / f"{name}.lock").open("w") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        facts = os.fstat(file.fileno())
        yield f"{socket.gethostname()} {facts.st_dev}:{facts.st_ino}"


def _lock_until_commit(name: str) -> None:
    """A session's lock would outlive its holder behind a pooler, which keeps the session open."""
    with connection.cursor() as cursor:
        cursor.execute("SET LOCAL idle_in_transaction_session_timeout = 0")
        cursor.execute("SELECT pg_try_advisory_xact_lock(2, hashtext(%s))", [name])
        if not cursor.fetchone()[0]:
            logger.info("Another process has the lock `%s`. This one waits for it.", name)
            cursor.execute("SELECT pg_advisory_xact_lock(2, hashtext(%s))", [name])


def begin_writing(names: Iterable[str]) -> None:
    """Until the commit, `wait_for_writers` waits. Writers don't wait for each other."""
    if connection.vendor == "postgresql":
        locks = (f"pg_advisory_xact_lock_shared(1, {n})" for n in sorted({*map(_stripe, names)}))
        with connection.cursor() as cursor:
            cursor.execute(f"SELECT {', '.join(locks)}")


def wait_for_writers(name: str) -> None:
    """Outside a transaction it holds nothing afterwards. SQLite has one writer at a time."""
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            cursor.execute("SELECT pg_advisory_xact_lock(1, %s)", [_stripe(name)])


def _stripe(name: str) -> int:
    return zlib.crc32(name.encode()) % STRIPES

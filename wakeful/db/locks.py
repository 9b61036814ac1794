"""Advisory locks and file locks."""

import fcntl
import logging
import zlib
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager, nullcontext

from django.conf import settings
from django.db import connection, connections, transaction
from django.db.backends.base.base import BaseDatabaseWrapper

logger = logging.getLogger(__name__)

STRIPES = 64
"""Names share so many locks, since PostgreSQL has room for only some thousands."""


@contextmanager
def exclusively(name: str) -> Iterator[None]:
    """Run a transaction, after any other of this name has ended."""
    on_postgresql = connection.vendor == "postgresql"
    # SQLite's own lock would be waited on for 30 seconds only.
    with nullcontext() if on_postgresql else _file_lock(name), transaction.atomic():
        if on_postgresql:
            _lock_until_commit(connections["default"], name)
        yield


@contextmanager
def as_the_only_process(name: str) -> Iterator[None]:
    """Wait for any other process of this name to end. The block may commit as often as it likes."""
    if connection.vendor != "postgresql":
        with _file_lock(name):
            yield
        return
    with closing(connection.copy()) as holder:
        holder.set_autocommit(False)
        _lock_until_commit(holder, name)
        yield


@contextmanager
def _file_lock(name: str) -> Iterator[None]:
    with (settings.WAKEFUL_HOME / f"{name}.lock").open("w") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        yield


def _lock_until_commit(holder: BaseDatabaseWrapper, name: str) -> None:
    """A session's lock would outlive its holder behind a pooler, which keeps the session open."""
    with holder.cursor() as cursor:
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

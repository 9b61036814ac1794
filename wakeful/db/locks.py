"""Advisory locks and file locks."""

import fcntl
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from django.conf import settings
from django.db import connection

STRIPES = 64
"""Names share so many locks, since PostgreSQL has room for only some thousands."""


@contextmanager
def exclusively(name: str) -> Iterator[None]:
    """Released by the system if its holder dies."""
    if connection.vendor != "postgresql":
        with (settings.WAKEFUL_HOME / f"{name}.lock").open("w") as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            yield
        return
    with connection.cursor() as cursor:
        cursor.execute("SELECT pg_advisory_lock(hashtext(%s))", [name])
        try:
            yield
        finally:
            cursor.execute("SELECT pg_advisory_unlock(hashtext(%s))", [name])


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

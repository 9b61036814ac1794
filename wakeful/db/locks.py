"""A lock for work that no two processes may do at once, before there is a table to lock."""

import fcntl
from collections.abc import Iterator
from contextlib import contextmanager

from django.conf import settings
from django.db import connection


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

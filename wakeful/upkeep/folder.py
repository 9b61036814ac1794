"""The data folder's lock and marker files, which are checked before Django opens the database."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from functools import cache
from pathlib import Path

from wakeful.errors import Refusal

DATABASE = "wakeful.sqlite3"
SNAPSHOT = f"{DATABASE}-snapshot"
"""This file marks the database as a copy, and holds its time. The next start pauses everything."""
HALF_RESTORED = ".half-restored"
"""This file exists while a restore swaps the old home's files for the backup's."""


def share(home: Path) -> None:
    """Take a shared lock on the home, which lasts until this process and its forks have ended."""
    try:
        fcntl.flock(_handle(home), fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        raise Refusal(f"{home} is being restored or moved. Try again after that.") from None


@contextmanager
def alone_in(home: Path) -> Iterator[None]:
    """Lock the home exclusively, or refuse if another Wakeful process is using it."""
    try:
        fcntl.flock(_handle(home), fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        raise Refusal(
            f"Wakeful is running in {home}. First stop the server or its service, each worker, "
            "and each coding agent that is connected to it."
        ) from None
    try:
        yield
    finally:
        share(home)


@cache
def _handle(home: Path) -> int:
    return os.open(home, os.O_RDONLY)


def snapshot_time(home: Path) -> datetime | None:
    try:
        return datetime.fromisoformat((home / SNAPSHOT).read_text().strip())
    except FileNotFoundError:
        return None
    except ValueError:  # A crash has truncated the file, and the home must still be paused.
        return modified_at(home / SNAPSHOT)


def mark_as_snapshot(home: Path, taken_at: datetime) -> None:
    if not snapshot_time(home):
        (home / SNAPSHOT).write_text(taken_at.isoformat())


def modified_at(path: Path) -> datetime:
    return datetime.fromtimestamp(path.stat().st_mtime, UTC)


def drop_foreign_log(home: Path) -> None:
    """Delete a stale write-ahead log, left when a backup was unpacked over a crashed home.

    SQLite would replay the log into the backup and corrupt it. A backup is recognised by its
    header, which says that it is not in WAL mode. Call this before any connection is open, since
    closing the file drops SQLite's locks.
    """
    database, log = home / DATABASE, home / f"{DATABASE}-wal"
    if not (log.exists() and database.exists()):
        return
    with (home / "log.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        # Check for the log first, since SQLite changes the header before it creates a log.
        has_log = log.exists()
        with database.open("rb") as file:
            expects_no_log = file.read(20)[18:] == b"\x01\x01"
        if has_log and expects_no_log and log.stat().st_size:
            mark_as_snapshot(home, modified_at(database))
            log.unlink()


def no_home(place: object) -> Refusal:
    return Refusal(
        f"There is no home in {place}. Check WAKEFUL_HOME and WAKEFUL_DATABASE_URL, or make one "
        "with `wakeful serve`."
    )

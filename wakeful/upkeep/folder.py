"""The files of a home that must be looked at before Django opens its database."""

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
"""This file says that the database is a copy, and as of when. The next start pauses everything."""
HALF_RESTORED = ".half-restored"
"""This file is there while a restore exchanges the old home's files for the new one's."""


def share(home: Path) -> None:
    """Mark the home as in use, until this process and its forks have ended."""
    try:
        fcntl.flock(_handle(home), fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        raise Refusal(f"{home} is being restored or moved. Try again after that.") from None


@contextmanager
def alone_in(home: Path) -> Iterator[None]:
    """Keep every other process of Wakeful out of the home."""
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
    except ValueError:  # A crash has cut the file short, which must not cost the pause.
        return modified_at(home / SNAPSHOT)


def mark_as_snapshot(home: Path, taken_at: datetime) -> None:
    if not snapshot_time(home):
        (home / SNAPSHOT).write_text(taken_at.isoformat())


def modified_at(path: Path) -> datetime:
    return datetime.fromtimestamp(path.stat().st_mtime, UTC)


def drop_foreign_log(home: Path) -> None:
    """Delete the write-ahead log of a crashed home over which a backup was unpacked.

    SQLite would replay it into the backup, and ruin that. A backup's header says that it has no
    log. Call this before any connection is open, since closing the file drops SQLite's locks.
    """
    database, log = home / DATABASE, home / f"{DATABASE}-wal"
    if not (log.exists() and database.exists()):
        return
    with (home / "log.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        # Look for the log before reading the header, which SQLite changes before it starts one.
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

"""Back up the data folder as one archive, even while it is in use, and restore such an archive."""

import gzip
import os
import re
import shutil
import sqlite3
import tarfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, suppress
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from django.conf import settings
from django.db import connection

from wakeful import host
from wakeful.db import clock
from wakeful.errors import Refusal, quote
from wakeful.upkeep import folder
from wakeful.upkeep.setup import run_apart

SERVER_FILES = (host.FILE, "url")
"""Files that lead commands to a running server. A restored home must not reach the old server."""
IGNORED = ("wakeful-*.tar.gz", "replaced-*", ".restoring", folder.HALF_RESTORED)
"""Patterns of files that may be in the data folder, but are never backed up or replaced."""

DATABASE_URL = re.compile(rb"(?im)^[^\w\n#]*(export +)?WAKEFUL_DATABASE_URL *=.*\n?")
DATABASE_FOLDERS = ("workspaces", "matrix", "connections", "checks")
"""Folders that belong with their database, so a restore always moves the old ones aside."""


def back_up(target: Path) -> None:
    _check_is_apart(target, settings.WAKEFUL_HOME)
    if connection.vendor != "sqlite":
        raise Refusal("This home uses PostgreSQL. Use pg_dump, and copy the data folder.")
    if not Path(connection.settings_dict["NAME"]).exists():
        raise Refusal(f"There is nothing to save in {settings.WAKEFUL_HOME}. Set WAKEFUL_HOME.")
    if target.exists():
        raise Refusal(f"{target} exists already.")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        # Write beside the target and then move, so that a failure leaves no partial archive.
        with TemporaryDirectory(dir=target.parent) as scratch:
            _write(Path(scratch).resolve())
            Path(scratch, "archive").replace(target)
    except OSError as error:
        raise Refusal(f"{target} can't be written: {error.strerror}.") from None
    except sqlite3.Error as error:
        raise Refusal(f"The database can't be copied: {error}.") from None


def _check_is_apart(archive: Path, home: Path) -> None:
    """Refuse an archive in a folder of data, since an archive's folder is not saved or restored."""
    for name in DATABASE_FOLDERS:
        if archive.resolve().is_relative_to(home.resolve() / name):
            raise Refusal(f"{home / name} is part of a backup. Keep the archive somewhere else.")


def _write(scratch: Path) -> None:
    home, main = settings.WAKEFUL_HOME.resolve(), Path(connection.settings_dict["NAME"]).resolve()
    databases = {main: folder.DATABASE} | {p: f"matrix/{p.name}" for p in home.glob("matrix/*.db")}
    left_out = {
        Path(f"{path}{end}") for path in databases for end in ("", "-wal", "-shm", "-journal")
    }
    left_out |= {home / name for name in (*SERVER_FILES, folder.SNAPSHOT)}
    folder.mark_as_snapshot(scratch, folder.snapshot_time(home) or clock.now())
    (scratch / "empty").touch()
    with tarfile.open(scratch / "archive", "w:gz", compresslevel=3) as archive:
        archive.add(scratch / folder.SNAPSHOT, folder.SNAPSHOT)
        for n, (path, name) in enumerate(databases.items()):
            # Empty logs overwrite a crashed home's logs if the archive is unpacked over it.
            for log in ("-wal", "-journal"):
                archive.add(scratch / "empty", name + log)
            archive.add(_snapshot(path, scratch / str(n)), name)
        # Leave out the folder that this backup is being written to.
        for entry in (each for each in entries_of(home) if not scratch.is_relative_to(each)):
            for path in [entry, *(() if entry.is_symlink() else sorted(entry.rglob("*")))]:
                if path not in left_out:
                    with suppress(FileNotFoundError):  # An agent may have just deleted the file.
                        archive.add(path, path.relative_to(home), recursive=False)


def entries_of(home: Path) -> list[Path]:
    return sorted(each for each in home.iterdir() if not any(map(each.match, IGNORED)))


def _snapshot(database: Path, copy: Path) -> Path:
    """Copy the database as of one instant, while other processes go on writing."""
    with closing(sqlite3.connect(database, timeout=30)) as source:
        source.execute("VACUUM INTO ?", [str(copy)])
    return copy


class Plan(NamedTuple):
    taken_at: datetime
    replaced: list[Path]
    kept_in: Path
    """The folder to which the replaced files are moved."""


def restore(archive: Path, home: Path, confirm: Callable[[Plan], None]) -> Plan:
    """Restore a backup into the home. `confirm` gets the plan first, and may raise to cancel."""
    _check_is_apart(archive, home)
    staged = home / ".restoring"
    with folder.alone_in(home):
        try:
            shutil.rmtree(staged, ignore_errors=True)
            _unpack(archive, staged)
            taken_at = _prepare(archive, staged)
            # Keep the folder that the archive is in, by leaving it out of the restore.
            if archive.resolve().is_relative_to(home.resolve()):
                shutil.rmtree(staged / archive.resolve().relative_to(home.resolve()).parts[0], True)
            kept_in = home / f"replaced-{datetime.now(UTC):%Y%m%dT%H%M%S.%fZ}"
            plan = Plan(taken_at, _replaced_by(staged, home), kept_in)
            confirm(plan)
            _swap(plan, staged, home)
        finally:
            shutil.rmtree(staged, ignore_errors=True)
    return plan


def _unpack(archive: Path, staged: Path) -> None:
    staged.mkdir()
    try:
        with gzip.open(archive) as stream, tarfile.open(fileobj=stream, mode="r|") as packed:
            packed.extraction_filter = lambda member, path: member  # `_checked` does the filtering.
            packed.extractall(staged, _checked(packed, staged.resolve()))
            while stream.read(2**20):  # The checksum is compared only at the very end.
                pass
    except (EOFError, gzip.BadGzipFile, tarfile.TarError, zlib.error) as error:
        raise _refused(archive, f"is cut short, damaged or no backup: {error}") from None
    except OSError as error:
        raise _refused(archive, f"can't be unpacked: {error.strerror}") from None


def _checked(members: Iterable[tarfile.TarInfo], into: Path) -> Iterator[tarfile.TarInfo]:
    """Yield members with safe modes and owners, and refuse any path that leads out of `into`.

    An agent's workspace may hold symlinks to anywhere, but nothing is written through them.
    tarfile's own filters came with Python 3.11.4, and Debian 12 has 3.11.2.
    """
    for member in (each for each in members if not each.isdev()):
        for name in (member.name, *([member.linkname] if member.islnk() else [])):
            if not Path(os.path.realpath(into / name)).is_relative_to(into):
                raise tarfile.TarError(f"{quote(name)} leads out of the home.")
        member.mode = member.mode & 0o755 | (0o700 if member.isdir() else 0o600)
        member.uid, member.gid, member.uname, member.gname = os.getuid(), os.getgid(), "", ""
        yield member


def _prepare(archive: Path, staged: Path) -> datetime:
    """Check, migrate and pause the unpacked home. Return the time of its snapshot."""
    database = staged / folder.DATABASE
    own_files = [each for each in staged.iterdir() if each.name.startswith(folder.DATABASE)]
    if not database.is_file() or any(each.is_symlink() for each in own_files):
        raise _refused(archive, f"is no backup of Wakeful: it has no {folder.DATABASE}")
    taken_at = folder.snapshot_time(staged) or folder.modified_at(database)
    try:
        with closing(sqlite3.connect(database)) as opened:
            (verdict,) = opened.execute("PRAGMA integrity_check(1)").fetchone()
            opened.execute("SELECT id FROM wakeups_wakeup LIMIT 1")
    except sqlite3.Error as error:
        verdict = str(error)
    if verdict != "ok":
        raise _refused(archive, f"has a database that is damaged, or not Wakeful's: {verdict}")

    for name in SERVER_FILES:
        (staged / name).unlink(missing_ok=True)
    settings = staged / ".env"
    if settings.is_file() and not settings.is_symlink():
        # This setting would lead back to the database that was backed up.
        settings.write_bytes(DATABASE_URL.sub(b"", settings.read_bytes()))
    folder.mark_as_snapshot(staged, taken_at)
    if failure := run_apart(["user", "list"], HOME=str(staged), DATABASE_URL=""):
        raise _refused(archive, f"does not open. {failure.removesuffix('.')}")
    return taken_at


def _replaced_by(staged: Path, home: Path) -> list[Path]:
    """List the home's files that the restore replaces.

    Files that are neither Wakeful's nor in the backup stay, as does `.env` if the backup has none.
    """
    names = {*DATABASE_FOLDERS, *SERVER_FILES, *(each.name for each in staged.iterdir())}
    return [e for e in entries_of(home) if e.name in names or e.name.startswith(folder.DATABASE)]


def _swap(plan: Plan, staged: Path, home: Path) -> None:
    """Move the old files aside and the restored files in.

    If this is interrupted, a marker file stops Wakeful from starting until a restore has finished.
    """
    (home / folder.HALF_RESTORED).touch()
    # A home with only a secret key was created by this very command, and has nothing to keep.
    is_new = [each.name for each in plan.replaced] == ["secret_key"]
    for each in [] if is_new else plan.replaced:
        plan.kept_in.mkdir(exist_ok=True)
        each.rename(plan.kept_in / each.name)
    for each in entries_of(staged):
        each.rename(home / each.name)
    (home / folder.HALF_RESTORED).unlink()


def _refused(archive: Path, fault: str) -> Refusal:
    return Refusal(f"{archive} {fault}. Nothing was changed.")

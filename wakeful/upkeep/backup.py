"""Backs up the data folder, even while in use, as one archive. To restore, unpack it."""

import sqlite3
import tarfile
from contextlib import closing, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from django.conf import settings
from django.db import connection

from wakeful import host
from wakeful.errors import Refusal

DATABASE = "wakeful.sqlite3"


def back_up(target: Path) -> None:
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


def _write(scratch: Path) -> None:
    home, main = settings.WAKEFUL_HOME.resolve(), Path(connection.settings_dict["NAME"]).resolve()
    databases = {main: DATABASE} | {p: f"matrix/{p.name}" for p in home.glob("matrix/*.db")}
    live = {Path(f"{path}{end}") for path in databases for end in ("", "-wal", "-shm", "-journal")}
    # With these, commands in a restored home would act on the server that was backed up.
    live |= {home / host.FILE, home / "url"}
    with tarfile.open(scratch / "archive", "w:gz", compresslevel=3) as archive:
        for n, (path, name) in enumerate(databases.items()):
            archive.add(_snapshot(path, scratch / str(n)), name)
        for path in sorted(set(home.rglob("*")) - live - set(home.glob("wakeful-*.tar.gz"))):
            if not path.is_relative_to(scratch):
                with suppress(FileNotFoundError):  # An agent may have just deleted the file.
                    archive.add(path, path.relative_to(home), recursive=False)


def _snapshot(database: Path, copy: Path) -> Path:
    """Copy the database as of one instant, while other processes go on writing."""
    with closing(sqlite3.connect(database, timeout=30)) as source:
        source.execute("VACUUM INTO ?", [str(copy)])
    return copy

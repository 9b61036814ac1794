"""Backs up the data folder, even while in use, as one archive. Unpacked, it is a home."""

import sqlite3
import tarfile
from contextlib import closing, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from django.conf import settings
from django.db import connection

from wakeful import host
from wakeful.db import clock
from wakeful.errors import Refusal
from wakeful.upkeep import folder

OF_ONE_SERVER = (host.FILE, "url")
"""With these files, commands in a restored home would act on the server that was backed up."""
BESIDE_THE_HOME = ("wakeful-*.tar.gz", "replaced-*", ".restoring", folder.HALF_RESTORED)
"""These may lie in the data folder, and are no part of the home."""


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
    databases = {main: folder.DATABASE} | {p: f"matrix/{p.name}" for p in home.glob("matrix/*.db")}
    left_out = {
        Path(f"{path}{end}") for path in databases for end in ("", "-wal", "-shm", "-journal")
    }
    left_out |= {home / name for name in (*OF_ONE_SERVER, folder.SNAPSHOT)}
    folder.mark_as_snapshot(scratch, folder.snapshot_time(home) or clock.now())
    (scratch / "empty").touch()
    with tarfile.open(scratch / "archive", "w:gz", compresslevel=3) as archive:
        archive.add(scratch / folder.SNAPSHOT, folder.SNAPSHOT)
        for n, (path, name) in enumerate(databases.items()):
            for log in ("-wal", "-journal"):  # Unpacked over a crashed home, these empty its logs.
                archive.add(scratch / "empty", name + log)
            archive.add(_snapshot(path, scratch / str(n)), name)
        # A folder of the home that backups are written to is no part of it.
        for entry in (each for each in entries_of(home) if not scratch.is_relative_to(each)):
            for path in [entry, *(() if entry.is_symlink() else sorted(entry.rglob("*")))]:
                if path not in left_out:
                    with suppress(FileNotFoundError):  # An agent may have just deleted the file.
                        archive.add(path, path.relative_to(home), recursive=False)


def entries_of(home: Path) -> list[Path]:
    return sorted(each for each in home.iterdir() if not any(map(each.match, BESIDE_THE_HOME)))


def _snapshot(database: Path, copy: Path) -> Path:
    """Copy the database as of one instant, while other processes go on writing."""
    with closing(sqlite3.connect(database, timeout=30)) as source:
        source.execute("VACUUM INTO ?", [str(copy)])
    return copy

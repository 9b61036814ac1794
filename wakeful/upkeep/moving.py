"""Copy a home's SQLite database into PostgreSQL, verify the copy, and switch to it."""

import json
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from datetime import UTC, date, datetime
from decimal import Decimal
from itertools import zip_longest
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import psycopg
from django.db.utils import ConnectionHandler
from dotenv import set_key

from wakeful.db import clock
from wakeful.errors import Refusal, quote
from wakeful.upkeep import folder
from wakeful.upkeep.setup import run_apart
from wakeful.words import listed

Progress = Callable[[str, int, int], None]
"""A callback that takes the stage's name, the rows done in that stage, and the total rows."""

FILLED_BY_MIGRATING = {"django_migrations", "django_content_type", "auth_permission"}
PROGRESS_EVERY = 1000

IS_SAME: dict[str, Callable[[Any, Any], bool]] = {
    "timestamp with time zone": lambda a, b: datetime.fromisoformat(a).replace(tzinfo=UTC) == b,
    "date": lambda a, b: date.fromisoformat(a) == b,
    "numeric": lambda a, b: Decimal(str(a)) == b,
    "jsonb": lambda a, b: json.loads(a, parse_float=Decimal) == json.loads(b, parse_float=Decimal),
}
"""How to compare SQLite's value with PostgreSQL's, for types that the two represent differently."""


class Table(NamedTuple):
    name: str
    types: dict[str, str]
    """PostgreSQL's type for each column."""
    key: str

    @property
    def columns(self) -> str:
        return ", ".join(map(_quoted, self.types))

    @property
    def select(self) -> str:
        return f"SELECT {self.columns} FROM {_quoted(self.name)} ORDER BY {_quoted(self.key)}"


def move_home(home: Path, file: Path, url: str, config: dict[str, Any], progress: Progress) -> int:
    """Move the home to PostgreSQL, and return the number of rows.

    The copy is one transaction, so an interrupted move leaves the target empty.
    """
    with closing(sqlite3.connect(file)) as source, _connected(config) as target:
        move = Move(source, target, progress)
        move.refuse_foreign_tables()
        # An earlier move may have been killed between its commit and the switch.
        if not (move.filled_tables() and move.is_complete()):
            move.refuse_rows()
            _migrate(url, has_celery="django_celery_beat_periodictask" in move.counts)
            move.copy()
    settings_file = (home / ".env").resolve()
    set_key(settings_file, "WAKEFUL_DATABASE_URL", url)
    settings_file.chmod(0o600)
    # Mark the SQLite file as a snapshot, so that it starts paused if anyone goes back to it.
    folder.mark_as_snapshot(home, clock.now())
    return move.total


@contextmanager
def _connected(config: dict[str, Any]) -> Iterator[psycopg.Connection[Any]]:
    with closing(ConnectionHandler({"default": config})["default"]) as wrapper:
        wrapper.ensure_connection()
        try:
            yield wrapper.connection
        except psycopg.Error as error:
            # The rest of the context is dropped, since it quotes users' text.
            where = (error.diag.context or "").partition(":")[0]
            reason = error.diag.message_primary or str(error).splitlines()[0]
            raise _refused(f"PostgreSQL says: {reason}{f' ({where})' if where else ''}.") from None


def _migrate(url: str, has_celery: bool) -> None:
    broker = "memory://" if has_celery else ""  # With a broker, Celery's tables are made too.
    with TemporaryDirectory() as home:
        failure = run_apart(["migrate"], HOME=home, DATABASE_URL=url, CELERY_BROKER_URL=broker)
    if failure:
        raise _refused(f"The tables could not be made. {failure.removesuffix('.')}.")


class Move:
    def __init__(
        self, source: sqlite3.Connection, target: psycopg.Connection[Any], progress: Progress
    ) -> None:
        self.source, self.target, self.progress = source, target, progress
        names = "SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT LIKE 'sqlite_%'"
        self.counts: dict[str, int] = {
            name: source.execute(f"SELECT count(*) FROM {_quoted(name)}").fetchone()[0]
            for (name,) in source.execute(names).fetchall()
        }
        self.total = sum(self.counts.values())

    def tables(self) -> list[Table]:
        """List the target's tables, each with the SQLite table's columns, in their order."""
        types: dict[str, dict[str, str]] = {}
        for table, column, type in self.target.execute(
            "SELECT table_name, column_name, data_type FROM information_schema.columns "
            "WHERE table_schema = current_schema AND table_name IN "
            "(SELECT tablename FROM pg_tables WHERE schemaname = current_schema)"
        ):
            types.setdefault(table, {})[column] = type
        tables = []
        for name, its in sorted(types.items()):
            columns = self.source.execute("SELECT name, pk FROM pragma_table_info(?)", [name])
            places = dict(columns.fetchall())
            key = next((column for column, place in places.items() if place), "")
            tables.append(Table(name, {column: its.get(column, "") for column in places}, key))
        return tables

    def filled_tables(self) -> list[str]:
        return [
            table.name
            for table in self.tables()
            if table.name not in FILLED_BY_MIGRATING
            and self.target.execute(f"SELECT 1 FROM {_quoted(table.name)} LIMIT 1").fetchone()
        ]

    def refuse_foreign_tables(self) -> None:
        if foreign := [table.name for table in self.tables() if table.name not in self.counts]:
            raise _refused(f"That database is not empty: it has the table {quote(foreign[0])}.")

    def refuse_rows(self) -> None:
        if filled := self.filled_tables():
            raise _refused(f"That database is not empty: it has rows in {quote(filled[0])}.")

    def is_complete(self) -> bool:
        try:
            self.compare()
        except (Refusal, psycopg.ProgrammingError):
            return False
        return True

    def copy(self) -> None:
        tables, target = self.tables(), self.target
        names = ", ".join(_quoted(table.name) for table in tables)
        with target.transaction():
            target.execute("SET LOCAL statement_timeout = 0")
            target.execute(f"LOCK TABLE {names}")
            self.refuse_rows()
            target.execute(f"TRUNCATE {names}")
            with self._without_foreign_keys():
                self._copy_rows(tables)
            self._continue_sequences(tables)
            self.compare()
            target.execute(f"ANALYZE {names}")

    def compare(self) -> None:
        """Read both sides in the order of their keys, and refuse at the first difference."""
        tables, done = self.tables(), 0
        filled = {name for name, count in self.counts.items() if count}
        if left_out := sorted(filled - {table.name for table in tables}):
            raise _refused(f"Wakeful has no table for the rows of {listed(map(quote, left_out))}.")
        for table in tables:
            is_text = table.types[table.key] in ("character varying", "text")
            theirs = self.target.cursor().stream(table.select + ' COLLATE "C"' * is_text)
            rules = [IS_SAME.get(type) for type in table.types.values()]
            with closing(theirs):  # type: ignore[type-var]
                for ours, copied in zip_longest(self.source.execute(table.select), theirs):
                    if not (ours and copied and all(map(_is_same, rules, ours, copied))):
                        key = (ours or copied)[list(table.types).index(table.key)]
                        raise _refused(f"The copy of {table.name} differs at {quote(key)}.")
                    done = self._count("Comparing", done)

    def _copy_rows(self, tables: list[Table]) -> None:
        done = 0
        for table in tables:
            statement = f"COPY {_quoted(table.name)} ({table.columns}) FROM STDIN"
            with self.target.cursor().copy(statement) as copy:
                # In non-blocking mode, libpq would buffer all that the server is too slow to take.
                self.target.pgconn.nonblocking = 0
                for row in self.source.execute(table.select):
                    copy.write_row(row)
                    done = self._count("Copying", done)
                self.target.pgconn.nonblocking = 1

    @contextmanager
    def _without_foreign_keys(self) -> Iterator[None]:
        """Drop the foreign keys for the copy, as deferred checks would fill the server's memory."""
        keys = self.target.execute(
            "SELECT conrelid::regclass::text, quote_ident(conname), pg_get_constraintdef(oid) "
            "FROM pg_constraint WHERE contype = 'f' AND connamespace = "
            "(SELECT oid FROM pg_namespace WHERE nspname = current_schema)"
        ).fetchall()
        for table, name, _ in keys:
            self.target.execute(f"ALTER TABLE {table} DROP CONSTRAINT {name}")
        yield
        for table, name, definition in keys:
            self.target.execute(f"ALTER TABLE {table} ADD CONSTRAINT {name} {definition}")

    def _continue_sequences(self, tables: list[Table]) -> None:
        """Set the sequences from SQLite's counters, so that no deleted row's id is reused."""
        last = dict(self.source.execute("SELECT name, seq FROM sqlite_sequence").fetchall())
        for table in (each for each in tables if last.get(each.name)):
            self.target.execute(
                "SELECT setval(pg_get_serial_sequence(%s, %s), %s)",
                [_quoted(table.name), table.key, last[table.name]],
            )

    def _count(self, stage: str, done: int) -> int:
        done += 1
        if done % PROGRESS_EVERY == 0 or done == self.total:
            self.progress(stage, done, self.total)
        return done


def _is_same(rule: Callable[[Any, Any], bool] | None, ours: Any, copied: Any) -> bool:
    return ours == copied or bool(rule and None not in (ours, copied) and rule(ours, copied))


def _quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def _refused(fault: str) -> Refusal:
    return Refusal(f"{fault} Nothing was moved, and the home stays on SQLite.")

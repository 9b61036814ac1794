"""Cursors for SQL that is run again and again. Django's own do much in Python at each query."""

from collections.abc import Collection, Sequence
from functools import cache, lru_cache
from typing import Any, Self

import orjson
from django.db import DEFAULT_DB_ALIAS, connections
from django.db.backends.sqlite3.base import SQLiteCursorWrapper
from django.db.backends.utils import CursorWrapper

LARGE: dict[type, int] = {list: 100, str: 4000}


def read(sql: str, parameters: Sequence[Any]) -> list[Any]:
    """Keeping a cursor for each statement halves the cost of a query."""
    (database := connections[DEFAULT_DB_ALIAS]).ensure_connection()
    is_postgres = database.vendor == "postgresql"
    kept = vars(database.connection).setdefault("kept_cursors", {}) if is_postgres else {}
    if sql not in kept:
        kept[sql] = _new_cursor(database)
    (cursor := _wrapped(kept[sql], database)).execute(sql, parameters)
    return list(cursor.fetchall())


def lean_cursor() -> CursorWrapper:
    (database := connections[DEFAULT_DB_ALIAS]).ensure_connection()
    return _wrapped(_new_cursor(database), database)


def as_array(values: Collection[Any]) -> Any:
    """psycopg writes a list in Python, item by item. Ids need no escapes, so JSON will do."""
    text = orjson.dumps(list(values)).decode()
    return list(values) if "\\" in text else f"{{{text[1:-1]}}}"


@cache
def _postgres_cursor() -> type[Any]:
    import psycopg  # noqa: PLC0415  A home on SQLite is spared its 12 MB.

    instant = psycopg.adapters.types["timestamptz"].oid

    class Cursor(psycopg.Cursor[Any]):
        """It quotes values, and reads instants, in C."""

        def __init__(self, connection: psycopg.Connection[Any]) -> None:
            super().__init__(connection)
            if loader := psycopg.adapters.get_loader(instant, psycopg.pq.Format.TEXT):
                self.adapters.register_loader(instant, loader)

        def execute(self, query: Any, params: Any = None, **options: Any) -> Self:
            """A plan that was kept while a table was small would be very slow for a large batch."""
            is_large = any(type(each) in LARGE and len(each) > LARGE[type(each)] for each in params)
            return super().execute(query, params, prepare=False if is_large else None)

    return Cursor


class _SQLiteCursor(SQLiteCursorWrapper):
    @staticmethod
    @lru_cache(maxsize=512)
    def convert_query(query: str, *, param_names: object = None) -> str:
        return query % (("?",) * query.replace("%%", "").count("%s"))


def _new_cursor(database: Any) -> Any:
    with database.wrap_database_errors:
        if database.vendor == "postgresql":
            return _postgres_cursor()(database.connection)
        return database.connection.cursor(_SQLiteCursor)


def _wrapped(cursor: Any, database: Any) -> CursorWrapper:
    wrap = database.make_debug_cursor if database.queries_logged else database.make_cursor
    return wrap(cursor)  # type: ignore[no-any-return]

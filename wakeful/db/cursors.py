"""Fast cursors for frequent statements. Django's own do much work in Python for each query."""

from collections.abc import Collection, Sequence
from functools import cache, lru_cache
from typing import Any, Self

import orjson
from django.db import DEFAULT_DB_ALIAS, connections
from django.db.backends.sqlite3.base import SQLiteCursorWrapper
from django.db.backends.utils import CursorWrapper

LARGE: dict[type, int] = {list: 100, str: 4000}
"""The length above which a parameter marks its statement as a large batch."""


def read(sql: str, parameters: Sequence[Any]) -> list[Any]:
    """Return a query's rows. On PostgreSQL its cursor is reused, which halves the cost."""
    database = connections[DEFAULT_DB_ALIAS]
    database.ensure_connection()
    is_postgres = database.vendor == "postgresql"
    kept = vars(database.connection).setdefault("kept_cursors", {}) if is_postgres else {}
    if sql not in kept:
        kept[sql] = _new_cursor(database)
    cursor = _wrapped(kept[sql], database)
    cursor.execute(sql, parameters)
    return list(cursor.fetchall())


def lean_cursor() -> CursorWrapper:
    database = connections[DEFAULT_DB_ALIAS]
    database.ensure_connection()
    return _wrapped(_new_cursor(database), database)


def as_array(values: Collection[Any]) -> Any:
    """Format values as a PostgreSQL array literal, faster than psycopg does item by item.

    JSON has the same syntax unless a value needs escaping. In that case, return a plain list.
    """
    text = orjson.dumps(list(values)).decode()
    return list(values) if "\\" in text else f"{{{text[1:-1]}}}"


@cache
def _postgres_cursor() -> type[Any]:
    import psycopg  # noqa: PLC0415  A home on SQLite is spared its 12 MB.

    instant = psycopg.adapters.types["timestamptz"].oid

    class Cursor(psycopg.Cursor[Any]):
        """A cursor that adapts parameters and parses timestamps in C."""

        def __init__(self, connection: psycopg.Connection[Any]) -> None:
            super().__init__(connection)
            if loader := psycopg.adapters.get_loader(instant, psycopg.pq.Format.TEXT):
                self.adapters.register_loader(instant, loader)

        def execute(self, query: Any, params: Any = None, **options: Any) -> Self:
            """Don't prepare a large batch, since a plan cached for a small table would be slow."""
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

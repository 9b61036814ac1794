"""Django's cursor for PostgreSQL quotes values, and reads instants, in Python. These do it in C."""

from collections.abc import Sequence
from typing import Any

import psycopg
from django.db import DEFAULT_DB_ALIAS, connections
from django.db.backends.utils import CursorWrapper

INSTANT = psycopg.adapters.types["timestamptz"].oid


def read(sql: str, parameters: Sequence[Any]) -> list[Any]:
    """For SQL that is asked again and again. Keeping its cursor halves the cost of a query."""
    database = connections[DEFAULT_DB_ALIAS]
    if database.vendor != "postgresql":
        with database.cursor() as cursor:
            cursor.execute(sql, parameters)
            return list(cursor.fetchall())
    database.ensure_connection()
    kept = vars(database.connection).setdefault("kept_cursors", {})
    if sql not in kept:
        kept[sql] = _new_cursor(database)
    (cursor := _wrapped(kept[sql], database)).execute(sql, parameters)
    return list(cursor.fetchall())


def write(sql: str, parameters: Sequence[Any]) -> None:
    """On PostgreSQL only."""
    (database := connections[DEFAULT_DB_ALIAS]).ensure_connection()
    with _wrapped(_new_cursor(database), database) as cursor:
        cursor.execute(sql, parameters)


def _new_cursor(database: Any) -> psycopg.Cursor[Any]:
    with database.wrap_database_errors:
        cursor = psycopg.Cursor(database.connection)
    if loader := psycopg.adapters.get_loader(INSTANT, psycopg.pq.Format.TEXT):
        cursor.adapters.register_loader(INSTANT, loader)
    return cursor


def _wrapped(cursor: psycopg.Cursor[Any], database: Any) -> CursorWrapper:
    wrap = database.make_debug_cursor if database.queries_logged else database.make_cursor
    return wrap(cursor)  # type: ignore[no-any-return]

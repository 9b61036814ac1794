import psycopg
from django.db import DEFAULT_DB_ALIAS, connections
from django.db.backends.utils import CursorWrapper

INSTANT = psycopg.adapters.types["timestamptz"].oid


def lean_cursor() -> CursorWrapper:
    """Django's own for PostgreSQL quotes values, and reads instants, in Python. This one in C."""
    database = connections[DEFAULT_DB_ALIAS]
    if database.vendor != "postgresql":
        return database.cursor()
    database.ensure_connection()
    with database.wrap_database_errors:
        cursor = psycopg.Cursor(database.connection)
    if loader := psycopg.adapters.get_loader(INSTANT, psycopg.pq.Format.TEXT):
        cursor.adapters.register_loader(INSTANT, loader)
    wrap = database.make_debug_cursor if database.queries_logged else database.make_cursor
    return wrap(cursor)  # type: ignore[arg-type]  # The stubs want what it gives.

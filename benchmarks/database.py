from typing import Any

from django.db import connection


def sql(statement: str, *values: object) -> list[Any]:
    with connection.cursor() as cursor:
        cursor.execute(statement, values or None)
        return cursor.fetchall() if cursor.description else []


def count(rows: str) -> int:
    return sql(f"SELECT count(*) FROM {rows}")[0][0]


def multiply(table: str, id: object, times: int, key: str = "id", /, **columns: str) -> None:
    """Copy one row. `columns` are SQL, in which `n` counts from 1."""
    fields = connection.introspection.get_table_description(connection.cursor(), table)
    values = ", ".join(columns.get(each.name, f'"{each.name}"') for each in fields)
    source = f"{table}, generate_series(1, {times}) n WHERE {key} = '{id}'"
    sql(f"INSERT INTO {table} SELECT {values} FROM {source}")


def lateness(rows: str) -> list[float]:
    """Seconds from each row's `scheduled_for` to its commit, by the database's own record."""
    late = "extract(epoch FROM pg_xact_commit_timestamp(xmin) - scheduled_for)::float"
    return [seconds for (seconds,) in sql(f"SELECT {late} FROM {rows}")]

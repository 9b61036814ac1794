"""Write many rows with one statement.

Django's bulk_create and bulk_update spend longer building SQL than the database spends running
it, and on SQLite they split a batch, so that the number of queries would grow with it.
"""

import json
from collections.abc import Mapping, Sequence
from functools import cache
from itertools import repeat
from operator import itemgetter
from typing import Any

import orjson
from django.db import DEFAULT_DB_ALIAS, connection, connections
from django.db.models import Field, JSONField, Model

from wakeful.db.cursors import as_array, lean_cursor

Row = Mapping[str, Any]
Columns = list[tuple["Field[Any, Any]", Sequence[Any]]]

PLAIN = {str, int, float, bool, type(None)}


def insert(objects: Sequence[Model], *, replacing: bool = False, if_new: bool = False) -> None:
    """Insert objects of one model. Their ids must be set, unless the database generates them."""
    if not objects:
        return
    meta = objects[0]._meta
    rows = [vars(each) for each in objects]
    given = _by_column(
        [field for field in meta.concrete_fields if field is not meta.auto_field], rows
    )
    if not replacing:  # Leave out the columns that are null in every row, as most are.
        given = [(f, column) for f, column in given if f.has_db_default() or _has_values(column)]
    table, names = _quoted(meta.db_table), [_quoted(field.attname) for field, _ in given]
    columns, conflict = ", ".join(names), "ON CONFLICT DO NOTHING" if if_new else ""
    if replacing:
        changes = ", ".join(f"{name} = excluded.{name}" for name in names)
        conflict = f"ON CONFLICT ({_quoted(meta.pk.attname)}) DO UPDATE SET {changes}"
    if connection.vendor == "postgresql":
        values, source, data = _as_json(table, given)
        selected = f"SELECT {', '.join(values)} FROM {source}"
        _execute(f"INSERT INTO {table} ({columns}) {selected} {conflict}", data)
    else:
        marks = ", ".join(["%s"] * len(names))
        _execute_many(f"INSERT INTO {table} ({columns}) VALUES ({marks}) {conflict}", given)
    for each in objects:
        each._state.adding, each._state.db = False, DEFAULT_DB_ALIAS


def update(model: type[Model], rows: Sequence[Row]) -> None:
    """Update rows by `id`, each with its own values. All rows must name the same columns."""
    if not rows:
        return
    names = [name for name in rows[0] if name != "id"]
    table = _quoted(model._meta.db_table)
    by_name = {field.attname: field for field in model._meta.concrete_fields}
    given = _by_column([by_name[name] for name in (*names, "id")], rows)
    if connection.vendor == "postgresql":
        (*values, id), source, data = _as_json(table, given)
        changes = ", ".join(map("{} = {}".format, map(_quoted, names), values))
        # Without the list of ids, a plan cached for a small table would scan the whole table.
        which = f"{table}.id = {id} AND {table}.id = ANY(%s)"
        _execute(
            f"UPDATE {table} SET {changes} FROM {source} WHERE {which}",
            [*data, as_array(given[-1][1])],
        )
    else:
        # Binding None is slow in sqlite3, and most columns are null in every row.
        bound = {field: column for field, column in given if _has_values(column)}
        changes = ", ".join(
            f"{_quoted(field.attname)} = {'%s' if field in bound else 'NULL'}"
            for field, _ in given[:-1]
        )
        _execute_many(f"UPDATE {table} SET {changes} WHERE id = %s", list(bound.items()))


def _as_json(table: str, given: Columns) -> tuple[list[str], str, Any]:
    """Return an SQL expression for each column, a FROM clause, and that clause's parameters.

    Most columns have the same value in every row. Such a value is sent and parsed only once.
    """
    names, count = [field.attname for field, _ in given], len(given[0][1])
    same, varying = dict[str, Any](), dict[str, Any]()
    for field, column in given:
        is_json, is_same = isinstance(field, JSONField), column.count(column[0]) == count
        if is_json and is_same and column[0] is not None:
            is_same = len(set(map(repr, column))) == 1  # Compare reprs, since 1 == True in Python.
        if is_same:
            same[field.attname] = _json_fragment(column[0]) if is_json else column[0]
        else:
            varying[field.attname] = map(_json_fragment, column) if is_json else column
    own = list(map(dict, map(zip, repeat(varying), zip(*varying.values(), strict=True))))
    values = [f"{'same' if name in same else 'own'}.{_quoted(name)}" for name in names]
    source = (
        f"json_populate_record(NULL::{table}, %s::json) same, "
        f"json_populate_recordset(NULL::{table}, %s::json) own"
    )
    return values, source, [orjson.dumps(each).decode() for each in (same, own or [{}] * count)]


def _by_column(fields: Sequence["Field[Any, Any]"], rows: Sequence[Row]) -> Columns:
    columns = zip(*map(itemgetter(*(field.attname for field in fields)), rows), strict=True)
    return list(zip(fields, columns, strict=True))


def _has_values(column: Sequence[Any]) -> bool:
    return column[0] is not None or column.count(None) < len(column)


def _json_fragment(value: Any) -> orjson.Fragment | None:
    """Serialise a JSON field with the standard library, as orjson refuses integers from 2**64."""
    return None if value is None else orjson.Fragment(json.dumps(value))


def _execute(sql: str, parameters: Any) -> None:
    with lean_cursor() as cursor:
        cursor.execute(sql, parameters)


def _execute_many(sql: str, given: Columns) -> None:
    # The `connection` proxy would be too slow here, since it is used for each value.
    database = connections[DEFAULT_DB_ALIAS]
    prepared = (_prepared(*each, database) for each in given)
    with lean_cursor() as cursor:
        cursor.executemany(sql, list(zip(*prepared, strict=True)))


def _prepared(field: "Field[Any, Any]", column: Sequence[Any], database: Any) -> Sequence[Any]:
    """Convert a column's values for the database, once for each distinct object."""
    if not isinstance(field, JSONField) and PLAIN.issuperset(map(type, column)):
        return column
    distinct = {id(value): value for value in column}
    prepared = {key: field.get_db_prep_save(value, database) for key, value in distinct.items()}
    return [prepared[id(value)] for value in column]


@cache
def _quoted(name: str) -> str:
    return connection.ops.quote_name(name)

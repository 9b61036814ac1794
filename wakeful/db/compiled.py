"""Queries whose SQL is built once and cached.

For the cluster's frequent queries, Django takes several times longer to build the SQL than the
database takes to run it.
"""

import json
from collections.abc import Callable, Collection, Sequence
from datetime import datetime
from functools import lru_cache, wraps
from inspect import getfullargspec
from typing import Any, ParamSpec, get_type_hints

from django.db import DEFAULT_DB_ALIAS, connections
from django.db.models import Expression, Field, QuerySet
from django.db.models.expressions import RawSQL

from wakeful.db import cursors

P = ParamSpec("P")


def compiled(query: Callable[P, QuerySet[Any, Any]]) -> Callable[P, list[Any]]:
    """Decorate a function that returns a `values_list`, so that calling it returns the rows.

    The function gets placeholders for its positional arguments, so it may use them only as values
    in lookups. Keyword arguments may change the query's shape: each combination is compiled once.
    """

    @lru_cache(maxsize=256)
    def build(shape: tuple[Any, ...], *arrays: str) -> tuple[str, Any, Any]:
        stand_ins = [_StandIn(n, array) for n, array in enumerate(arrays)]
        sql, params, converters = _compile(query(*stand_ins, **dict(shape)))  # type: ignore[arg-type]
        # Use `= ANY`. A subquery would become a join, which stale statistics can make a nested
        # loop.
        return sql.replace(" IN (%s::", " = ANY(%s::"), params, converters

    @wraps(query)
    def run(*values: P.args, **shape: P.kwargs) -> list[Any]:
        sql, params, converters = build(tuple(shape.items()), *map(_array_of, values))
        database = connections[DEFAULT_DB_ALIAS]
        given = [_adapt(values[p.n], database) if isinstance(p, _StandIn) else p for p in params]
        rows = cursors.read(sql, given)
        return _converted(rows, converters, database) if rows and converters else rows

    return run


def compiled_for_each(query: Callable[..., QuerySet[Any, Any]]) -> Callable[..., list[list[Any]]]:
    """Like `compiled`, but run the query for many sets of arguments, each with its own LIMIT.

    Call the result with a list of tuples of positional arguments, which are strings or integers. It
    runs one statement, and returns a list of rows for each tuple.
    """
    hints = [get_type_hints(query)[name] for name in getfullargspec(query).args]
    arrays = ", ".join("%s::bigint[]" if hint is int else "%s::text[]" for hint in hints)
    names = [f"value{n}" for n in range(len(hints))]

    @lru_cache(maxsize=256)
    def build(shape: tuple[Any, ...], is_lateral: bool) -> tuple[str, Any, Any]:
        stand_ins = [
            RawSQL(f"given.{name}", [], Field()) if is_lateral else _StandIn(n, "")
            for n, name in enumerate(names)
        ]
        sql, params, converters = _compile(query(*stand_ins, **dict(shape)))
        return sql, params, {n + 1: converter for n, converter in converters.items()}

    @wraps(query)
    def run(arguments: Sequence[Sequence[Any]], **shape: Any) -> list[list[Any]]:
        if not arguments:
            return []
        database = connections[DEFAULT_DB_ALIAS]
        is_lateral = database.vendor == "postgresql"
        sql, params, converters = build(tuple(shape.items()), is_lateral)
        if is_lateral:
            given = f"unnest({arrays}) WITH ORDINALITY given({', '.join(names)}, place)"
            sql = f"SELECT given.place - 1, found.* FROM {given}, LATERAL ({sql}) found"
            values = [cursors.as_array(column) for column in zip(*arguments, strict=True)]
        else:
            sql = " UNION ALL ".join(f"SELECT {n}, * FROM ({sql})" for n in range(len(arguments)))
            values = [
                each[p.n] if isinstance(p, _StandIn) else p for each in arguments for p in params
            ]
        rows, found = cursors.read(sql, values), [list[Any]() for _ in arguments]
        for row in _converted(rows, converters, database) if rows and converters else rows:
            found[row[0]].append(row[1:])
        return found

    return run


def _compile(rows: QuerySet[Any, Any]) -> tuple[str, Sequence[Any], dict[int, Any]]:
    compiler = rows.query.get_compiler(DEFAULT_DB_ALIAS)
    sql, params = _with_constants_in_place(*compiler.as_sql())
    return sql, params, compiler.get_converters([c[0] for c in compiler.select])


def _converted(rows: list[Any], converters: dict[int, Any], database: Any) -> list[Any]:
    """Apply Django's converters by column, so that the many all-null columns can be skipped."""
    columns: list[Sequence[Any]] = list(zip(*rows, strict=True))
    for n, (chain, field) in converters.items():
        for convert in chain if columns[n].count(None) < len(rows) else ():
            columns[n] = [convert(value, field, database) for value in columns[n]]
    return list(zip(*columns, strict=True))


def _with_constants_in_place(sql: str, params: Sequence[Any]) -> tuple[str, Sequence[Any]]:
    """Inline constants on PostgreSQL, where a cached plan needs them to use a partial index."""
    database: Any = connections[DEFAULT_DB_ALIAS]
    if database.vendor != "postgresql":
        return sql, params
    marks = (
        "%s" if isinstance(p, _StandIn) else database.ops.compose_sql("%s", [p]).replace("%", "%%")
        for p in params
    )
    return sql.replace("%%", "%%%%") % tuple(marks), [p for p in params if isinstance(p, _StandIn)]


class _StandIn(Expression):
    def __init__(self, n: int, array: str) -> None:
        super().__init__(Field())
        self.n, self.array = n, array

    def as_sql(self, compiler: Any, connection: Any) -> Any:
        if not self.array:
            return "%s", [self]
        if connection.vendor == "postgresql":
            return f"(%s::{self.array})", [self]
        return "(SELECT value FROM json_each(%s))", [self]


def _array_of(value: object) -> str:
    """Return a collection's SQL array type (text[] if it is empty), or "" for any other value."""
    if isinstance(value, str | int | datetime) or not isinstance(value, Collection):
        return ""
    return "bigint[]" if isinstance(next(iter(value), ""), int) else "text[]"


def _adapt(value: Any, database: Any) -> Any:
    if _array_of(value):
        return json.dumps(list(value)) if database.vendor == "sqlite" else cursors.as_array(value)
    return database.ops.adapt_datetimefield_value(value) if isinstance(value, datetime) else value

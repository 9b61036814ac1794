"""Build model instances at a tenth of the usual cost, which would be half the work of firing."""

from collections.abc import Iterable, Sequence
from functools import cache
from typing import Any, TypeVar

from django.db import DEFAULT_DB_ALIAS
from django.db.models import Model
from django.db.models.base import ModelState

M = TypeVar("M", bound=Model)


def draft(model: type[M], /, **values: Any) -> M:
    """Build an instance like `model(**values)`, from column names (`agent_id`, not `agent`)."""
    constants, makers = _defaults(model)
    row = model.__new__(model)
    row.__dict__ = {**constants, **values, "_state": ModelState()}
    for name, make in makers:
        if name not in values:
            row.__dict__[name] = make()
    return row


def redraft(row: M, changes: dict[str, Any]) -> M:
    """Return a copy of the row with changes. The copy shares the row's cached related objects."""
    changed = object.__new__(type(row))
    changed.__dict__ = vars(row) | changes
    return changed


@cache
def columns(model: type[Model]) -> list[str]:
    return [field.attname for field in model._meta.concrete_fields]


def load(model: type[M], rows: Iterable[Sequence[Any]]) -> list[M]:
    """Build saved instances from database rows, whose values are in the order of `columns`."""
    names, loaded = columns(model), []
    for values in rows:
        row, state = model.__new__(model), ModelState()
        state.adding, state.db = False, DEFAULT_DB_ALIAS
        row.__dict__ = dict(zip(names, values, strict=True), _state=state)
        loaded.append(row)
    return loaded


@cache
def _defaults(model: type[Model]) -> tuple[dict[str, Any], list[tuple[str, Any]]]:
    fields = model._meta.concrete_fields
    makers = [(f.attname, f.default) for f in fields if f.has_default() and callable(f.default)]
    return {field.attname: field.get_default() for field in fields}, makers

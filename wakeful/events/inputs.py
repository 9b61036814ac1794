"""An event's name and data, and the `match` that filters on it.

A match is plain equality, so that no filter can be slow.
"""

import re
from collections.abc import Iterator, Mapping
from decimal import Decimal
from typing import Any

from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from wakeful import exact_json
from wakeful.api.bodies import read_json
from wakeful.api.inputs import Text, to_json_text
from wakeful.errors import Invalid, quote
from wakeful.exact_json import Number
from wakeful.words import grouped, listed

Match = dict[str, Any]
"""Dotted paths, each with a value or a list of values."""
NUMBER = re.compile(r"-?(0|[1-9][0-9]*)(\.[0-9]+)?([eE][+-]?[0-9]{1,4})?")

NAME = re.compile(r"\w[\w.:/-]*")
LONGEST_NAME = 200
MOST_PATHS, MOST_VALUES, LONGEST_VALUE = 20, 100, 500


def fits(match: Match | None, data: Any) -> bool:
    return not any(_misfits(match, data))


def mismatch(match: Match | None, data: Any, *, may_quote: bool = True) -> str:
    """Return a clause that says why the data doesn't match, or "" if it does."""
    for path, found, wanted in _misfits(match, data):
        if found and not may_quote:
            return f"{path} is not {listed(map(quote, wanted), 'or')}"
        has = f"is {listed(map(quote, found[:3]))}" if found else "is missing"
        return f"{path} {has}, not {listed(map(quote, wanted), 'or')}"
    return ""


def match_in_words(match: Match) -> str:
    return listed(f"{path} is {listed(_texts_of(wanted), 'or')}" for path, wanted in match.items())


def number_in(value: Any) -> Decimal | None:
    text = value if isinstance(value, str) else exact_json.dumps(value)
    return Decimal(text) if NUMBER.fullmatch(text) else None


def _misfits(match: Match | None, data: Any) -> Iterator[tuple[str, list[str], list[str]]]:
    for path, wanted in (match or {}).items():
        found = list(_values_at(data, path.split(".")))
        if not _share_a_value(found, wanted if isinstance(wanted, list) else [wanted]):
            yield path, _texts_of(found), _texts_of(wanted)


def _share_a_value(found: list[Any], wanted: list[Any]) -> bool:
    """Return whether the two lists have a value in common.

    A number equals any spelling of itself, so 19.9 matches "19.90". Strings must be identical.
    """
    for ours, theirs in ((found, wanted), (wanted, found)):
        numbers = {number_in(each) for each in ours if not isinstance(each, str)} - {None}
        if numbers and not numbers.isdisjoint(map(number_in, theirs)):
            return True
    return not set(_texts_of(found)).isdisjoint(_texts_of(wanted))


def _values_at(data: Any, path: list[str]) -> Iterator[Any]:
    """Yield the values at a path.

    In a list, a number picks one item; otherwise all are searched.
    """
    if isinstance(data, list):
        if path and path[0].isdecimal():
            data, path = data[int(path[0]) :][:1], path[1:]
        for item in data:
            yield from _values_at(item, path)
    elif isinstance(data, dict):
        for cut in range(1, len(path) + 1):  # A key may itself have dots.
            key = ".".join(path[:cut])
            if key in data:
                yield from _values_at(data[key], path[cut:])
    elif not path:
        yield data


def _texts_of(wanted: Any) -> list[str]:
    return [_as_text(each) for each in (wanted if isinstance(wanted, list) else [wanted])]


def _as_text(value: Any) -> str:
    """Return a value as text, so that true matches "true" from a command line, but not 1."""
    return value if isinstance(value, str) else exact_json.dumps(value)


class EventName(Text):
    """An event's name, lower-cased. It appears in messages, so it must not be able to mention."""

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(max_length=LONGEST_NAME, **kwargs)

    def to_internal_value(self, data: Any) -> str:
        name = super().to_internal_value(data).lower()
        if not NAME.fullmatch(name):
            raise serializers.ValidationError(
                f"{quote(name)} is not an event's name. Use letters, digits, . and -, as in "
                "ci.failed."
            )
        return name


@extend_schema_field({})
class EventData(serializers.JSONField):
    """Any JSON. An object that a model has written into a string is read as that object."""

    def to_internal_value(self, data: Any) -> Any:
        if isinstance(data, str) and data.lstrip().startswith("{"):
            try:
                return read_json(data)
            except Invalid:
                return data
        return data


@extend_schema_field({"type": "object", "additionalProperties": {}})
class MatchField(serializers.JSONField):
    """A `match`, given as an object, as JSON in a string, or as comma-separated `path=value`."""

    def to_internal_value(self, data: Any) -> Any:
        try:
            return _checked(dict(_flat(_as_object(data), ""))) or None
        except Invalid as error:
            raise serializers.ValidationError(error.detail) from None


def as_body(data: Any) -> str:
    """Return the JSON to store. A lone surrogate, which databases refuse, becomes "?"."""
    try:
        text = to_json_text(data)
    except ValueError:
        raise Invalid("JSON has no NaN or infinity. Send those as strings.", "data") from None
    return text.encode(errors="replace").decode()


def _as_object(data: Any) -> Mapping[str, Any]:
    if isinstance(data, str) and data.lstrip().startswith("{"):
        data = read_json(data)
    elif isinstance(data, str) and "=" in data:
        data = grouped(part.partition("=")[::2] for part in re.split(r",(?=[^,=]+=)", data))
    if not isinstance(data, Mapping):
        raise Invalid('Send paths with their values, as in {"workflow_run.conclusion": "failure"}.')
    return data


def _flat(nested: Mapping[str, Any], prefix: str) -> Iterator[tuple[str, Any]]:
    for key, value in nested.items():
        path = prefix + str(key).strip().removeprefix("$.")
        if isinstance(value, Mapping) and value:
            yield from _flat(value, f"{path}.")
        else:
            yield path, [*map(_storable, value)] if isinstance(value, list) else _storable(value)


def _storable(wanted: Any) -> Any:
    """Keep a number as text if a float would lose digits. The text still matches the number."""
    if isinstance(wanted, Number) and number_in(wanted) != number_in(float(wanted)):
        return wanted.literal
    return wanted


def _checked(match: Match) -> Match:
    if len(match) > MOST_PATHS:
        raise Invalid(f"A match has at most {MOST_PATHS} paths.")
    for path, wanted in match.items():
        values = wanted if isinstance(wanted, list) else [wanted]
        if not re.fullmatch(r"(?=.{1,200}$)[^.\[\]*]+(\.[^.\[\]*]+){0,19}", path):
            raise Invalid(f"{quote(path)} is not a path. Write it like commits.0.author.name.")
        if not 0 < len(values) <= MOST_VALUES or not all(map(_is_plain, [path, *values])):
            raise Invalid(
                f"Give {quote(path)} one line of text, a number, true, false or null, or a list "
                f"of up to {MOST_VALUES} of those."
            )
    return match


def _is_plain(value: Any) -> bool:
    if isinstance(value, str):
        return len(value) <= LONGEST_VALUE and value.isprintable()
    return value is None or (isinstance(value, int | float) and abs(value) < 2**63)

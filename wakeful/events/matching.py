"""Whether an event's data fits a `match`. It is plain equality, so that no filter can be slow."""

import re
from collections.abc import Iterator
from decimal import Decimal
from typing import Any

from wakeful import exact_json
from wakeful.errors import quote
from wakeful.words import listed

Match = dict[str, Any]
"""Dotted paths, each with a value or a list of values."""
NUMBER = re.compile(r"-?(0|[1-9][0-9]*)(\.[0-9]+)?([eE][+-]?[0-9]{1,4})?")


def fits(match: Match | None, data: Any) -> bool:
    return not any(_misfits(match, data))


def mismatch(match: Match | None, data: Any, *, may_quote: bool = True) -> str:
    """Why the data doesn't fit, as a clause. Empty if it does."""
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
    """A number equals any spelling of itself, so 19.9 is "19.90". Two strings must be the same."""
    for ours, theirs in ((found, wanted), (wanted, found)):
        numbers = {number_in(each) for each in ours if not isinstance(each, str)} - {None}
        if numbers and not numbers.isdisjoint(map(number_in, theirs)):
            return True
    return not set(_texts_of(found)).isdisjoint(_texts_of(wanted))


def _values_at(data: Any, path: list[str]) -> Iterator[Any]:
    """A number in the path picks an item of a list. Otherwise any item will do."""
    if isinstance(data, list):
        if path and path[0].isdecimal():
            data, path = data[int(path[0]) :][:1], path[1:]
        for item in data:
            yield from _values_at(item, path)
    elif isinstance(data, dict):
        for cut in range(1, len(path) + 1):  # A key may itself have dots.
            if (key := ".".join(path[:cut])) in data:
                yield from _values_at(data[key], path[cut:])
    elif not path:
        yield data


def _texts_of(wanted: Any) -> list[str]:
    return [_as_text(each) for each in (wanted if isinstance(wanted, list) else [wanted])]


def _as_text(value: Any) -> str:
    """So true and "true" are equal, as a command line needs, but 1 and true are not."""
    return value if isinstance(value, str) else exact_json.dumps(value)

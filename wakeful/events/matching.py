"""Whether an event's data fits a `match`. It is plain equality, so that no filter can be slow."""

import json
from collections.abc import Iterator
from typing import Any

from wakeful.errors import quote
from wakeful.words import listed

Match = dict[str, Any]
"""Dotted paths, each with a value or a list of values."""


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


def _misfits(match: Match | None, data: Any) -> Iterator[tuple[str, list[str], list[str]]]:
    for path, wanted in (match or {}).items():
        found = [_as_text(each) for each in _values_at(data, path.split("."))]
        if set(found).isdisjoint(texts := _texts_of(wanted)):
            yield path, found, texts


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
    """So 12 and "12" are equal, as a command line needs, but 1 and true are not."""
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return value if isinstance(value, str) else json.dumps(value)

"""JSON that keeps the spelling of numbers, such as 19.90 or 12345678901234567.89."""

import json
import math
import re
import secrets
from typing import Any

PLAIN = {str, int, float, bool, type(None)}


class Number(float):
    """A float that keeps its JSON literal, because `repr` would spell it differently."""

    literal: str


def number(literal: str) -> float:
    value = float(literal)
    if repr(value) == literal or not math.isfinite(value):
        return value
    exact = Number(value)
    exact.literal = literal
    return exact


def loads(text: str | bytes, **options: Any) -> Any:
    return json.loads(text, parse_float=number, **options)


def dumps(value: Any, **options: Any) -> str:
    """Serialize JSON, writing each Number as its original literal.

    `json` has no hook for floats, so a Number is dumped as a marked string and then unquoted.
    """
    if not _has_number(value):
        return json.dumps(value, **options)
    mark = secrets.token_hex(8)
    return re.sub(f'"{mark}([^"]+)"', r"\1", json.dumps(_marked(value, mark), **options))


def _has_number(value: Any) -> bool:
    if isinstance(value, dict):
        value = value.values()
    elif not isinstance(value, list | tuple):
        return isinstance(value, Number)
    return any(_has_number(each) for each in value if type(each) not in PLAIN)


def _marked(value: Any, mark: str) -> Any:
    if isinstance(value, dict):
        return {name: _marked(each, mark) for name, each in value.items()}
    if isinstance(value, list | tuple):
        return [_marked(each, mark) for each in value]
    return mark + value.literal if isinstance(value, Number) else value

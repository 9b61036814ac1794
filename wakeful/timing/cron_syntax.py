"""Checks cron as people write it, and rewrites it in the subset that croniter handles correctly."""

import calendar
import re
from functools import lru_cache
from typing import NamedTuple

from wakeful.errors import Invalid, quote

LONGEST = 500
NICKNAMES = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
}
RANGE = re.compile(r"(?:\*|([0-9]+)(?:-([0-9]+))?)(?:/([0-9]+))?")


class Field(NamedTuple):
    name: str
    low: int
    high: int
    names: tuple[str, ...] = ()
    """The names of the field's values, from `low` up."""
    special: str = "(?!)"
    """A regex for the items with L, W or # that this field allows."""


MINUTE = Field("minute", 0, 59)
HOUR = Field("hour", 0, 23)
DAY = Field("day of month", 1, 31, special=r"l|([1-9]|[12][0-9]|3[01])w")
MONTH = Field("month", 1, 12, names=tuple(name.lower() for name in calendar.month_name[1:]))
WEEKDAY = Field(
    "day of week",
    0,
    7,
    names=tuple(calendar.day_name[day].lower() for day in range(-1, 6)),
    special=r"l[0-7]|[0-7]#[1-5]",
)


class Fields(NamedTuple):
    minute: str
    hour: str
    day: str
    month: str
    weekday: str


@lru_cache(maxsize=1024)
def split_fields(expression: str) -> Fields:
    """Return the five fields with names replaced by numbers, or raise Invalid with the reason."""
    if len(expression) > LONGEST:
        raise Invalid(f"A cron expression is at most {LONGEST} characters long.")
    text = re.sub(r"\s*,\s*", ",", expression.strip().lower())
    texts = NICKNAMES.get(text, text).split()
    if len(texts) != len(Fields._fields):
        raise Invalid(
            f"{quote(expression)} is not five fields (minute, hour, day of month, month, "
            "day of week), as in '0 9 * * 1-5'."
        )
    fields = Fields(*map(_field, (MINUTE, HOUR, DAY, MONTH, WEEKDAY), texts))
    _check_days(fields)
    return fields


def _field(field: Field, text: str) -> str:
    if text == "?" and field in (DAY, WEEKDAY):
        return "*"
    items = [_item(field, item) for item in text.split(",")]
    return "*" if "*" in items else ",".join(items)


def _item(field: Field, typed: str) -> str:
    item = re.sub(r"[a-z]{3,}", lambda word: _number(field, word[0]), typed)
    item = re.sub(r"\b0+(?=[0-9])", "", item)
    # Use croniter's spellings of "the last weekday" (31w) and "the last Friday" (l5).
    item = re.sub(r"^([0-7])l$", r"l\1", "31w" if item == "lw" else item)
    if re.fullmatch(field.special, item):
        return item
    match = RANGE.fullmatch(item)
    ends = [int(end) for end in match.group(1, 2) if end] if match else []
    if not match or not all(field.low <= end <= field.high for end in ends):
        raise Invalid(
            f"{quote(typed)} is not valid as the {field.name}, "
            f"which runs from {field.low} to {field.high}."
        )
    size = min(field.high - field.low + 1, len(field.names) or 60)
    if match[3] and not 1 <= int(match[3]) <= size:
        raise Invalid(
            f"The step in {quote(typed)} must be from 1 to {size}: cron starts counting "
            f"the {field.name} again after that, so it can't express a longer interval."
        )
    # croniter would read 9-9 as the whole range, so write it as 9.
    is_one_value = len(ends) == 2 and (ends[0] == ends[1] or (field, ends) == (WEEKDAY, [7, 0]))
    return str(ends[0]) if is_one_value else item


def _number(field: Field, word: str) -> str:
    for number, name in enumerate(field.names, start=field.low):
        if name.startswith(word):
            return str(number)
        if word.endswith("l") and len(word) > 3 and name.startswith(word[:-1]):
            return f"{number}l"
    return word


def _check_days(fields: Fields) -> None:
    nth = [bool(re.search("[l#]", item)) for item in fields.weekday.split(",")]
    if ("w" in fields.day or any(nth)) and "*" not in (fields.day, fields.weekday):
        raise Invalid(
            "With W, # or a last weekday, the other day field must be *: "
            "both would have to match, which may never happen."
        )
    if "w" in fields.day and "," in fields.day:
        raise Invalid("W takes a single day of the month, as in '0 9 15W * *'.")
    if any(nth) and not all(nth):
        raise Invalid("The day of week can't mix plain days with # or L. Use one rule for each.")

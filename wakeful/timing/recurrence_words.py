"""Calendar recurrences in words."""

import calendar
from collections.abc import Collection
from datetime import datetime

from wakeful.timing.recurrence_syntax import WEEKDAYS, Parts
from wakeful.words import listed, ordinal, wall_in_words

UNITS = {
    "YEARLY": "year",
    "MONTHLY": "month",
    "WEEKLY": "week",
    "DAILY": "day",
    "HOURLY": "hour",
    "MINUTELY": "minute",
}
MOST_TIMES_LISTED = 12


def recurrence_in_words(
    patterns: list[tuple[Parts, datetime]], start: datetime, excluded: Collection[str]
) -> str:
    """Describe RRULE lines that count from `start`. Each comes with its local end time."""
    words = "; and ".join(_pattern(parts, start, until) for parts, until in patterns)
    if excluded:
        words += f", except {listed(_stamp(stamp) for stamp in sorted(excluded))}"
    return f"{words[0].upper()}{words[1:]}, counted from {_date(start)}"


def _pattern(parts: Parts, start: datetime, until: datetime) -> str:
    unit, interval = UNITS[parts["FREQ"]], int(parts.get("INTERVAL", 1))
    every = {1: unit, 2: f"other {unit}"}.get(interval, f"{interval} {unit}s")
    phrases = [f"every {every}", *_days(with_default_days(parts, start)), *_times(parts, start)]
    words = " ".join(phrases)
    if positions := _numbers(parts, "BYSETPOS"):
        words += f", only the {listed(map(ordinal, positions))} of those in the {unit}"
    return words if until == datetime.max else f"{words}, until {wall_in_words(until)}"


def with_default_days(parts: Parts, start: datetime) -> Parts:
    """A pattern that names no day takes its day from the start."""
    if parts.keys() & {"BYDAY", "BYMONTHDAY", "BYYEARDAY", "BYWEEKNO"}:
        return parts
    defaults = {
        "WEEKLY": {"BYDAY": WEEKDAYS[start.weekday()]},
        "MONTHLY": {"BYMONTHDAY": str(start.day)},
        "YEARLY": {"BYMONTHDAY": str(start.day), "BYMONTH": str(start.month)},
    }
    return defaults.get(parts["FREQ"], {}) | parts


def _days(parts: Parts) -> list[str]:
    days = []
    if "BYDAY" in parts:
        days.append(_weekdays(parts["BYDAY"].split(",")))
    if numbers := _numbers(parts, "BYMONTHDAY"):
        days.append(f"the {listed(map(ordinal, numbers))}{' day' if min(numbers) < 0 else ''}")
    if numbers := _numbers(parts, "BYYEARDAY"):
        days.append(f"the {listed(map(ordinal, numbers))} day of the year")
    phrases = [f"on {' if it is '.join(days)}"] if days else []
    if numbers := _numbers(parts, "BYWEEKNO"):
        phrases.append(f"in the {listed(map(ordinal, numbers))} week")
    if numbers := _numbers(parts, "BYMONTH"):
        phrases.append(f"in {listed(calendar.month_name[month] for month in numbers)}")
    return phrases


def _weekdays(days: list[str]) -> str:
    if set(days) == set(WEEKDAYS[:5]):
        return "weekdays"
    names = []
    for day in days:
        name = calendar.day_name[WEEKDAYS.index(day[-2:])]
        names.append(f"the {ordinal(int(day[:-2]))} {name}" if day[:-2] else name)
    return listed(names)


def _times(parts: Parts, start: datetime) -> list[str]:
    hours, minutes = sorted(_numbers(parts, "BYHOUR")), sorted(_numbers(parts, "BYMINUTE"))
    if parts["FREQ"] != "MINUTELY":
        minutes = minutes or [start.minute]
    if parts["FREQ"] not in ("HOURLY", "MINUTELY"):
        hours = hours or [start.hour]
        if len(hours) * len(minutes) <= MOST_TIMES_LISTED:
            return [f"at {listed(f'{h:02}:{m:02}' for h in hours for m in minutes)}"]
    phrases = [f"at {listed(f':{minute:02}' for minute in minutes)}"] if minutes else []
    if hours and hours == list(range(hours[0], hours[-1] + 1)):
        phrases.append(f"between {hours[0]:02}:00 and {hours[-1]:02}:59")
    elif hours:
        phrases.append(f"in the hours {listed(f'{hour:02}' for hour in hours)}")
    return phrases


def _numbers(parts: Parts, name: str) -> list[int]:
    return [int(item) for item in parts[name].split(",")] if name in parts else []


def _stamp(stamp: str) -> str:
    wall = datetime.fromisoformat(stamp)
    return wall_in_words(wall) if "T" in stamp else _date(wall)


def _date(wall: datetime) -> str:
    return f"{wall.day} {wall:%b %Y}"

"""Splits a cron, an interval or a recurrence into `Parts`."""

from dataclasses import replace
from datetime import datetime, time, timedelta
from itertools import pairwise, takewhile
from typing import Any

from croniter import croniter

from wakeful.timing.cron import Cron
from wakeful.timing.parts import ALL_DAYS, ALL_MONTHS, FREQUENCIES, MINUTES_A_DAY, Parts
from wakeful.timing.patterns import PERIODS, Pattern
from wakeful.timing.recurrence import Recurrence, with_default_days
from wakeful.timing.recurrence_syntax import WEEKDAYS
from wakeful.timing.rules import DAY, Interval, NoTimes, Rule
from wakeful.timing.zones import wall_of

Days = dict[str, Any]
"""The fields of `Parts` that give the days."""

TIME_PARTS = ("BYHOUR", "BYMINUTE")
UNITS = {frequency: unit for unit, frequency in FREQUENCIES.items()}


def parts_of(rule: Rule) -> Parts:
    """Split a rule into parts. `weekdays` is empty if they can't express its days, as for `15W`."""
    match rule:
        case Cron():
            return with_times(rule.minutes_of_day, _cron_days(rule))
        case Recurrence():
            return _recurrence_parts(rule)
        case Interval() if rule.every % DAY:
            return Parts(step_seconds=round(rule.every.total_seconds()))
        case Interval():
            times = (_minute_of(wall_of(rule.first, rule.zone)),)
            return Parts(interval=rule.every.days, times=times)
        case NoTimes():
            return Parts()
    raise TypeError(f"{rule} does not repeat.")


def on_same_days(rule: Rule, parts: Parts) -> Rule | None:
    """Give the rule the times of day in `parts`, keeping its days as they were written.

    Return None if the result can't be written in the rule's own syntax.
    """
    if isinstance(rule, Cron) and (times := parts.cron_times()):
        days = rule.spec.split()[2:] or rule.fields[2:]
        return Cron.from_spec(" ".join([*times, *days]), rule.zone)
    if not isinstance(rule, Recurrence) or not (days_text := _shared_days(rule)):
        return None
    first, patterns = rule.patterns[0], []
    if first.parts["FREQ"] not in UNITS:
        return None
    for minutes, hours in parts.time_groups(singly="BYSETPOS" in first.parts):
        hour, minute = (",".join(map(str, numbers)) for numbers in (hours, minutes))
        text = f"{days_text};BYHOUR={hour};BYMINUTE={minute}"
        # Start at midnight, so that moving to an earlier time of day keeps the first day.
        start = datetime.combine(first.start, time())
        patterns.append(Pattern(text, start, last_wall_of(rule) or datetime.max))
    return Recurrence(rule.zone, tuple(patterns), frozenset(parts.except_dates))


def last_wall_of(rule: Rule) -> datetime | None:
    """Return the local end time in a recurrence's own text, or None if it has none.

    If a daily or rarer rule ends exactly on one of its times, as with COUNT, return the end of that
    day, so that moving the time later loses no run.
    """
    if not isinstance(rule, Recurrence):
        return None
    last = max(rule.patterns, key=lambda pattern: pattern.until)
    if last.until == datetime.max:
        return None
    is_a_run = last.parts["FREQ"] in UNITS and last.until in last.walls(last.until)
    return datetime.combine(last.until, time(23, 59, 59)) if is_a_run else last.until


def with_times(times: list[int], days: Days | None) -> Parts:
    """Build `Parts` from times and days.

    Three or more evenly spaced times count as a step, with a window unless they fill the day.
    """
    parts = Parts(times=tuple(times), **({"weekdays": ()} if days is None else days))
    gaps = [(b - a) % MINUTES_A_DAY for a, b in pairwise([*times, times[0]])]
    step, longest = min(gaps), gaps.index(max(gaps))
    if len(times) < 3 or gaps.count(step) < len(times) - 1:
        return parts
    first, last = times[(longest + 1) % len(times)], times[longest]
    if gaps[longest] == step and times[0] < 60:
        return replace(parts, step_seconds=step * 60, past_the_hour=(times[0],))
    return replace(parts, step_seconds=step * 60, window=(first, last))


def _cron_days(rule: Cron) -> Days | None:
    day, month, weekday = rule.fields[2:]
    if "w" in day or "*" not in (day, weekday):
        return None
    months = croniter.expand(f"0 0 * {month} *")[0][3]
    days: Days = {"months": ALL_MONTHS if months == ["*"] else tuple(sorted(months))}
    if day != "*":
        numbers = croniter.expand(f"0 0 {day} * *")[0][2]
        positions = () if numbers == ["*"] else tuple(-1 if n == "l" else n for n in numbers)
        return days | {"positions": positions, "unit": "month" if positions else "day"}
    if "#" in weekday or "l" in weekday:  # 5#2 is the second Friday, and l5 the last.
        items = [f"{n[1]}#-1" if n[0] == "l" else n for n in weekday.split(",")]
        return _numbered(days, [(int(n[2:]), (int(n[0]) - 1) % 7) for n in items])
    numbers = croniter.expand(f"0 0 * * {weekday}")[0][4]
    weekdays = ALL_DAYS if numbers == ["*"] else sorted({(int(n) - 1) % 7 for n in numbers})
    return days | {"weekdays": tuple(weekdays)}


def _recurrence_parts(rule: Recurrence) -> Parts:
    first = rule.patterns[0]
    times = sorted({time for pattern in rule.patterns for time in _times_of(pattern)})
    parts = with_times(times, _recurrence_days(first) if _shared_days(rule) else None)
    if first.parts["FREQ"] not in UNITS and not parts.step_seconds:
        step = PERIODS[first.parts["FREQ"]] * int(first.parts.get("INTERVAL", 1))
        parts = replace(parts, step_seconds=step // timedelta(seconds=1))
    # If the rule fires once a day, excluding that time excludes the whole date.
    dates = {stamp[:8] for stamp in rule.excluded if len(stamp) == 8 or len(times) == 1}
    return replace(parts, except_dates=tuple(sorted(dates)))


def _recurrence_days(pattern: Pattern) -> Days | None:
    given = with_default_days(pattern.parts, pattern.start)
    if given.keys() & {"BYWEEKNO", "BYYEARDAY"} or given.keys() >= {"BYDAY", "BYMONTHDAY"}:
        return None
    days: Days = {"months": _numbers(given.get("BYMONTH")) or ALL_MONTHS}
    if given["FREQ"] in UNITS:
        days |= {"unit": UNITS[given["FREQ"]], "interval": int(given.get("INTERVAL", 1))}
    names = given["BYDAY"].split(",") if "BYDAY" in given else WEEKDAYS
    weekdays = [(int(name[:-2] or 0), WEEKDAYS.index(name[-2:])) for name in names]
    is_numbered = any(number for number, _ in weekdays)
    counts_in_year = given["FREQ"] == "YEARLY" and len(days["months"]) > 1
    if "BYSETPOS" in given and (is_numbered or "BYMONTHDAY" in given or given["FREQ"] != "MONTHLY"):
        return None
    if is_numbered:
        return None if counts_in_year else _numbered(days, weekdays)
    positions = _numbers(given.get("BYMONTHDAY") or given.get("BYSETPOS"))
    return days | {"weekdays": tuple(sorted(day for _, day in weekdays)), "positions": positions}


def _numbered(days: Days, weekdays: list[tuple[int, int]]) -> Days | None:
    """Return the fields for days like "the first and third Monday", or None for mixed weekdays."""
    positions, which = zip(*weekdays, strict=True)
    if len(set(which)) > 1 or 0 in positions:
        return None
    return {"unit": "month"} | days | {"weekdays": which[:1], "positions": positions}


def _shared_days(rule: Recurrence) -> str | None:
    """Return the RRULE text without its times of day, or None if that differs between lines."""
    texts = set(map(days_text_of, rule.patterns))
    return texts.pop() if len(texts) == 1 else None


def days_text_of(pattern: Pattern) -> str:
    return ";".join(f"{k}={value}" for k, value in pattern.parts.items() if k not in TIME_PARTS)


def _times_of(pattern: Pattern) -> list[int]:
    """Return a pattern's times of day. Its first day is skipped, since that may be incomplete."""
    endless = replace(pattern, until=datetime.max)
    walls = endless.walls(datetime.combine(pattern.start + DAY, time()))
    first = next(walls, pattern.start)
    return [*map(_minute_of, [first, *takewhile(lambda wall: wall.date() == first.date(), walls)])]


def _minute_of(wall: datetime) -> int:
    return wall.hour * 60 + wall.minute


def _numbers(text: str | None) -> tuple[int, ...]:
    return tuple(map(int, text.split(","))) if text else ()

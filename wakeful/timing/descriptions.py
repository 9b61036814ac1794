"""Describes a rule as a person would. The grammar reads each description back as the same times."""

from calendar import day_name, month_name
from collections.abc import Sequence
from dataclasses import replace
from datetime import date, datetime
from functools import lru_cache
from itertools import groupby, pairwise

from wakeful.timing.cron import Cron
from wakeful.timing.decompose import UNITS, days_text_of, parts_of, with_times
from wakeful.timing.parts import ALL_DAYS, ALL_MONTHS, WORKDAYS, Parts
from wakeful.timing.recurrence import Recurrence
from wakeful.timing.rules import Interval, Rule
from wakeful.timing.zones import wall_of
from wakeful.words import listed, ordinal, wall_in_words

FEW_TIMES = 4
MOST_TIMES_LISTED = 24
NTH = {1: "first", 2: "second", 3: "third", 4: "fourth", 5: "fifth", -1: "last"}


@lru_cache(maxsize=1024)
def rule_in_words(rule: Rule, starts_at: datetime | None = None) -> str:
    """Describe a rule. If `Parts` can't express it, as for `15W`, use the rule's own `describe`."""
    if not isinstance(rule, Cron | Recurrence):
        is_told = isinstance(rule, Interval) or not starts_at  # An interval names its own start.
        return rule.describe() + ("" if is_told else _start(rule, starts_at))
    if isinstance(rule, Recurrence) and (walls := _single_times(rule)):
        days = groupby(walls, key=datetime.date)
        times = (f"{_date(day)} at {listed(f'{each:%H:%M}' for each in its)}" for day, its in days)
        return f"On {', and on '.join(times)} ({rule.zone})"
    pieces = [_piece_in_words(each) for each in _pieces_of(rule)]
    if not all(pieces):
        return rule.describe() + _start(rule, starts_at)
    words = ", and ".join([pieces[0], *(each[0].lower() + each[1:] for each in pieces[1:])])
    words = words.removesuffix(",")
    if isinstance(rule, Cron):
        return f"{words} ({rule.zone}){_start(rule, starts_at)}"
    return f"{words} ({rule.zone}){_start_of_interval(rule, starts_at)}{_limits(rule)}"


def _single_times(rule: Recurrence) -> list[datetime]:
    """Return the rule's times if each of its patterns fires just once, else an empty list."""
    firsts = [next(pattern.walls(pattern.start), None) for pattern in rule.patterns]
    ends = [pattern.until for pattern in rule.patterns]
    return sorted(ends) if firsts == ends and not rule.excluded else []


def _pieces_of(rule: Cron | Recurrence) -> list[Rule]:
    """Split a rule into one rule for each set of days."""
    if isinstance(rule, Cron):
        return [rule]
    groups = groupby(rule.patterns, key=days_text_of)
    return [replace(rule, patterns=tuple(patterns)) for _, patterns in groups]


def _piece_in_words(rule: Rule) -> str:
    """Describe a rule that has one set of days. Return "" if `Parts` can't express it."""
    if isinstance(rule, Recurrence):
        is_plain = all(
            p.parts["FREQ"] in UNITS and p.parts.get("WKST", "MO") == "MO" for p in rule.patterns
        )
        if not is_plain or len({pattern.until for pattern in rule.patterns}) > 1:
            return ""
    parts = parts_of(rule)
    is_countable = parts.weekdays in (ALL_DAYS, WORKDAYS) or len(parts.weekdays) == 1
    if not parts.weekdays or (parts.positions and not is_countable):
        return ""
    if parts.unit in ("month", "year") and not parts.positions and parts.interval > 1:
        return ""
    if parts.interval == 1 and (steps := _steps(parts.times)):
        return ", ".join([steps, *filter(None, [_days_after_steps(parts)])])
    if len(parts.times) > MOST_TIMES_LISTED:
        return ""
    return f"{_days(parts)} at {listed(map(_clock, parts.times))}"


def _steps(times: tuple[int, ...]) -> str:
    """Describe a step, as in "Every 30 minutes from 09:00 to 17:00". Empty if a list is better."""
    parts = with_times(list(times), {})
    step = (parts.step_seconds or 0) // 60
    minutes, hours = sorted({each % 60 for each in times}), sorted({each // 60 for each in times})
    is_all_day = step and not parts.window and not (60 % step if step < 60 else step % 60)
    if len(times) <= FEW_TIMES and not (is_all_day and not times[0]):
        return ""
    every = f"Every {_length(step)}"
    if is_all_day and not times[0]:
        return every
    past = f"at {listed(minutes)} minute{'s' * (minutes != [1])} past"
    if is_all_day and step >= 60:
        return f"{every} {past}"
    if len(times) == len(minutes) * len(hours) and len(hours) == 24:
        return f"Every hour {past}"
    if step:
        first, last = parts.window or (times[0], times[-1])
        return f"{every} from {_clock(first)} to {_clock(last)}"
    if (
        len(times) == len(minutes) * len(hours)
        and _are_consecutive(hours)
        and len(times) > 2 * FEW_TIMES
    ):
        return f"Every hour {past}, from {_clock(times[0])} to {_clock(times[-1])}"
    return ""


def _days(parts: Parts) -> str:
    every = {1: parts.unit, 2: f"other {parts.unit}"}.get(
        parts.interval, f"{parts.interval} {parts.unit}s"
    )
    if parts.positions:
        return _days_of_months(parts, every)
    weekdays, names = parts.weekdays, listed(day_name[day] for day in parts.weekdays)
    if parts.interval == 2 and parts.unit == "week" and len(weekdays) == 1:
        words = f"Every other {names}"
    elif parts.interval > 1:
        is_told = weekdays == ALL_DAYS and parts.unit == "day"
        words = f"Every {every}" + (
            "" if is_told else f" on {'weekdays' if weekdays == WORKDAYS else names}"
        )
    elif len(weekdays) == 6:
        words = f"Every day except {day_name[21 - sum(weekdays)]}"
    else:
        short = {ALL_DAYS: "day", WORKDAYS: "weekday"}.get(weekdays)
        words = f"Every {short or _run_of_days(weekdays) or names}"
    return words + _in_months(parts.months)


def _days_of_months(parts: Parts, every: str) -> str:
    which, months = _positions_in_words(parts), listed(month_name[month] for month in parts.months)
    if len(parts.months) > 8 and parts.interval == 1:
        return f"On {which} of every month{_in_months(parts.months)}"
    if parts.interval > 1 and parts.unit == "month":
        return f"Every {every} on {which}{_in_months(parts.months)}"
    years = every if parts.interval > 1 else "year"
    if (
        len(parts.months) == len(parts.positions) == 1
        and parts.weekdays == ALL_DAYS
        and parts.positions[0] > 0
    ):
        return f"Every {years} on {parts.positions[0]} {months}"
    return f"Every {years} on {which} of {months}"


def _days_after_steps(parts: Parts) -> str:
    weekdays = parts.weekdays
    if parts.positions:
        return f"on {_positions_in_words(parts)} of every month{_in_months(parts.months)}"
    names = listed(f"{day_name[day]}s" for day in weekdays)
    if len(weekdays) == 6:
        names = f"except on {day_name[21 - sum(weekdays)]}s"
    else:
        names = "" if weekdays == ALL_DAYS else _run_of_days(weekdays) or f"on {names}"
    return (names + _in_months(parts.months)).lstrip(", ")


def _positions_in_words(parts: Parts) -> str:
    """Describe days of the month, as in "the 1st and 15th" or "the last Friday"."""
    positions = sorted(parts.positions, key=lambda n: (n < 0, n))
    if parts.weekdays != ALL_DAYS:
        pool = "weekday" if parts.weekdays == WORKDAYS else day_name[parts.weekdays[0]]
        return f"the {listed(NTH.get(n) or ordinal(n) for n in positions)} {pool}"
    if len(positions) > 2 and positions[0] > 0 and _are_consecutive(positions):
        return f"the {ordinal(positions[0])} to {ordinal(positions[-1])}"
    return f"the {listed(map(ordinal, positions))}{' day' * (positions[-1] < 0)}"


def _in_months(months: tuple[int, ...]) -> str:
    if len(months) > 8:
        others = [month_name[month] for month in ALL_MONTHS if month not in months]
        return f", except in {listed(others)}," if others else ""
    return f" in {listed(month_name[month] for month in months)} of every year"


def _run_of_days(weekdays: tuple[int, ...]) -> str:
    """Describe three or more consecutive days, as in "Sunday to Thursday". Otherwise return ""."""
    firsts = [day for day in weekdays if (day - 1) % 7 not in weekdays]
    if len(firsts) != 1 or len(weekdays) < 3:
        return ""
    return f"{day_name[firsts[0]]} to {day_name[(firsts[0] + len(weekdays) - 1) % 7]}"


def _start_of_interval(rule: Recurrence, starts_at: datetime | None) -> str:
    """Describe the start. An interval names its first day, which decides its weeks or months."""
    if all(pattern.parts.get("INTERVAL", "1") == "1" for pattern in rule.patterns):
        return _start(rule, starts_at)
    since = wall_of(starts_at, rule.zone) if starts_at else rule.patterns[0].start
    firsts = (next(pattern.walls(since), since) for pattern in rule.patterns)
    first = min(firsts)
    if starts_at and first.date() == since.date():
        return _start(rule, starts_at)
    return f", {'starting' if starts_at else 'counted from'} {_date(first)}"


def _start(rule: Rule, starts_at: datetime | None) -> str:
    if not starts_at:
        return ""
    return f", starting {wall_in_words(wall_of(starts_at, rule.zone)).removesuffix(', 00:00')}"


def _limits(rule: Recurrence) -> str:
    stamps = sorted(rule.excluded)
    gaps = (
        wall_in_words(wall) if "T" in stamp else _date(wall)
        for stamp in stamps
        for wall in [datetime.fromisoformat(stamp)]
    )
    until = max(pattern.until for pattern in rule.patterns)
    return (f", except {listed(gaps)}" if stamps else "") + (
        f", {until_in_words(until)}" if until != datetime.max else ""
    )


def until_in_words(wall: datetime) -> str:
    return f"until {wall_in_words(wall).removesuffix(', 23:59:59')}"


def _are_consecutive(numbers: Sequence[int]) -> bool:
    return all(b - a == 1 for a, b in pairwise(numbers))


def _length(minutes: int) -> str:
    count, unit = (minutes, "minute") if minutes % 60 else (minutes // 60, "hour")
    return unit if count == 1 else f"{count} {unit}s"


def _clock(minutes: int) -> str:
    return f"{minutes // 60:02}:{minutes % 60:02}"


def _date(day: date) -> str:
    return f"{day:%a} {day.day} {day:%b %Y}"

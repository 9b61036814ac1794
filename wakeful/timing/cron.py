"""Cron rules, with their descriptions and warnings. croniter finds the days, but not the times."""

import calendar
import re
from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta, tzinfo
from functools import cached_property, lru_cache
from itertools import islice, pairwise, takewhile
from typing import Self

from cron_descriptor import ExpressionDescriptor, Options
from croniter import CroniterBadDateError, croniter

from wakeful.errors import Invalid, quote
from wakeful.timing.cron_syntax import Fields, split_fields
from wakeful.timing.rules import DAY, Rule
from wakeful.timing.zones import clock_matches, fixed_times
from wakeful.words import listed

CYCLES = {"minute": 60, "hour": 24}
YEAR = timedelta(weeks=52)


@dataclass(frozen=True)
class Cron(Rule):
    type = "cron"

    expression: str
    fields: Fields

    @classmethod
    def from_spec(cls, spec: str, zone: tzinfo) -> Self:
        rule = cls(zone, " ".join(spec.split()), split_fields(spec))
        if not any(_days_from(rule.fields[2:], date(2000, 1, 1))):
            raise Invalid(f"{quote(spec)} never fires: none of its months has such a day.")
        return rule

    @property
    def spec(self) -> str:
        return self.expression

    def times_after(self, after: datetime) -> Iterator[datetime]:
        follows_clock = {"*", "/"} & set(self.fields.minute + self.fields.hour)
        return (clock_matches if follows_clock else fixed_times)(self._walls, self.zone, after)

    def describe(self) -> str:
        return f"{_in_words(self.fields)} ({self.zone})"

    def warnings(self) -> list[str]:
        return _warnings(self.fields, self.expression)

    def runs_per_day(self, now: datetime) -> float:
        return len(self.minutes_of_day) * _days_a_year(self.fields[2:], now.date()) / YEAR.days

    def smallest_gap(self, now: datetime) -> timedelta:
        minutes = self.minutes_of_day
        within_day = [timedelta(minutes=b - a) for a, b in pairwise(minutes)]
        nearest_days = timedelta.max
        for day, following in pairwise(islice(_days_from(self.fields[2:], now.date()), 400)):
            nearest_days = min(nearest_days, following - day)
            if nearest_days == DAY:
                break
        return min([*within_day, nearest_days - timedelta(minutes=minutes[-1] - minutes[0])])

    @cached_property
    def minutes_of_day(self) -> list[int]:
        minutes, hours = _values(0, self.fields.minute), _values(1, self.fields.hour)
        return [hour * 60 + minute for hour in hours for minute in minutes]

    def _walls(self, start: datetime) -> Iterator[datetime]:
        minutes = self.minutes_of_day
        passed = bisect_left(minutes, start.hour * 60 + start.minute)
        for day in _days_from(self.fields[2:], start.date()):
            for minute in islice(minutes, passed if day == start.date() else 0, None):
                yield datetime.combine(day, time(*divmod(minute, 60)))


def _days_from(day_fields: tuple[str, ...], start: date) -> Iterator[date]:
    day: date | None = start - DAY
    while day and (day := _day_after(day_fields, day)):
        yield day


@lru_cache(maxsize=1024)
def _days_a_year(day_fields: tuple[str, ...], start: date) -> int:
    return len(list(takewhile(lambda day: day < start + YEAR, _days_from(day_fields, start))))


@lru_cache(maxsize=1024)
def _values(position: int, field: str) -> list[int]:
    """Return the minutes (position 0) or the hours (position 1) that a field matches."""
    fields = ["*"] * 5
    fields[position] = field
    values = croniter.expand(" ".join(fields))[0][position]
    return list(range((60, 24)[position])) if values == ["*"] else sorted(map(int, values))


@lru_cache(maxsize=16_384)
def _day_after(day_fields: tuple[str, ...], day: date) -> date | None:
    days = croniter(" ".join(("0", "0", *day_fields)), datetime.combine(day, time()))
    try:
        return days.get_next(datetime).date()
    except (CroniterBadDateError, OverflowError, ValueError):
        return None


@lru_cache(maxsize=1024)
def _in_words(fields: Fields) -> str:
    first, *others = (_describe(part) for part in _alternatives(_for_descriptor(fields)))
    return "; and ".join([first, *(other[0].lower() + other[1:] for other in others)])


def _warnings(fields: Fields, typed: str) -> list[str]:
    warnings = [
        f"The step starts again each {'hour' if name == 'minute' else 'day'}, so the gaps are "
        f"uneven: it fires at {name}s {listed(_expand(fields)[position])}."
        for position, name in enumerate(CYCLES)
        if fields[position].startswith("*/") and not _is_even(fields[position], CYCLES[name])
    ]
    if "*" not in (fields.day, fields.weekday):
        warnings.append("Both day fields are set, so it fires on days that match either one.")
        if fields.day.startswith("*") or fields.weekday.startswith("*"):
            warnings[-1] += " Unix cron would need both, since one of them starts with *."
    if "?" in typed and (number := re.search("(?<![#/])[1-7]", typed.split()[-1])):
        ours, theirs = (calendar.day_name[(int(number[0]) - n) % 7] for n in (1, 2))
        warnings.append(
            f"Day {number[0]} is {ours} here, as in Unix cron. Quartz, whose ? this has, means "
            f"{theirs}. A name, such as {theirs[:3].upper()}, is the same in both."
        )
    if fields.month == "*" and (rare := {"29", "30", "31"} & set(fields.day.split(","))):
        warnings.append(f"A month with no day {max(rare)} skips it; L means the last day.")
    return warnings


def _for_descriptor(fields: Fields) -> Fields:
    """Rewrite the fields for cron-descriptor, listing any step that "every N" would misdescribe."""
    texts = list(fields)
    for position, (text, values) in enumerate(zip(fields, _expand(fields), strict=True)):
        is_regular = position < 2 and _is_even(text, (60, 24)[position])
        if "/" in text and not is_regular and not re.search("[lw#]", text):
            texts[position] = ",".join(map(str, values))
    plain = Fields(*texts)
    weekday = "0-6" if plain.weekday == "0-7" else plain.weekday.replace("7", "0")
    return plain._replace(
        day=plain.day.replace("31w", "lw"), weekday=re.sub(r"l([0-6])", r"\1l", weekday)
    )


def _alternatives(fields: Fields) -> list[Fields]:
    """Split alternative days into separate expressions, since cron-descriptor would say "and"."""
    days = [fields._replace(day=day, weekday="*") for day in _split_specials(fields.day)]
    weekdays = [fields._replace(day="*", weekday=day) for day in _split_specials(fields.weekday)]
    return days + weekdays or [fields]


def _split_specials(field: str) -> list[str]:
    items = [] if field == "*" else field.split(",")
    special = [item for item in items if re.search("[lw#]", item)]
    plain = ",".join(item for item in items if item not in special)
    return [plain, *special] if plain else special


def _describe(fields: Fields) -> str:
    options = Options()
    options.locale_code = "en_US"
    options.use_24hour_time_format = True
    words = str(ExpressionDescriptor(" ".join(fields).upper(), options).get_description())
    words = re.sub("^Between", "Every hour, between", words)
    is_daily = words.startswith("At") and ":" in words and fields.day == fields.weekday == "*"
    return f"{words}, every day" if is_daily else words


def _is_even(field: str, cycle: int) -> bool:
    step = re.fullmatch(r"\*/([0-9]+)", field)
    return step is not None and cycle % int(step[1]) == 0


def _expand(fields: Fields) -> list[list[int | str]]:
    return [list(values) for values in croniter.expand(" ".join(fields))[0]]

"""Cron rules: croniter chooses the days, and each of them has the same times."""

from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta, tzinfo
from functools import cached_property, lru_cache
from itertools import islice, pairwise, takewhile
from typing import Self

from croniter import CroniterBadDateError, croniter

from wakeful.errors import Invalid, quote
from wakeful.timing.clock_changes import clock_matches, fixed_times
from wakeful.timing.cron_syntax import Fields, split_fields
from wakeful.timing.cron_words import cron_in_words, cron_warnings
from wakeful.timing.rules import DAY, Rule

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
        return f"{cron_in_words(self.fields)} ({self.zone})"

    def warnings(self) -> list[str]:
        return cron_warnings(self.fields, self.expression)

    def runs_per_day(self, now: datetime) -> float:
        return len(self.minutes_of_day) * _days_a_year(self.fields[2:], now.date()) / YEAR.days

    def smallest_gap(self, now: datetime) -> timedelta:
        minutes = self.minutes_of_day
        within_day = [timedelta(minutes=b - a) for a, b in pairwise(minutes)]
        nearest_days = timedelta.max
        for day, following in pairwise(islice(_days_from(self.fields[2:], now.date()), 400)):
            if (nearest_days := min(nearest_days, following - day)) == DAY:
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
    """The minutes (position 0) or hours (1) that a field matches."""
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

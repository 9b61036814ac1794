"""One RRULE line of a recurrence, with short cuts that keep dateutil's search fast."""

import calendar
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import MAXYEAR, datetime, time, timedelta
from functools import cached_property
from itertools import dropwhile, islice, product, takewhile
from typing import Self, cast

from dateutil.relativedelta import relativedelta
from dateutil.rrule import rrule, rrulestr

from wakeful.errors import Invalid
from wakeful.timing.instants import YEARS
from wakeful.timing.recurrence_syntax import STAMP, Parts
from wakeful.timing.rules import DAY

PERIODS = {
    "WEEKLY": timedelta(weeks=1),
    "DAILY": timedelta(days=1),
    "HOURLY": timedelta(hours=1),
    "MINUTELY": timedelta(minutes=1),
}
MONTHS = {"YEARLY": 12, "MONTHLY": 1}
EFFORT_A_DAY = {"YEARLY": 0.1, "MONTHLY": 0.15, "WEEKLY": 0.3}
"""The cost of searching one day at each frequency, where a daily rule costs 1."""
CLOCK_PARTS = "BYHOUR", "BYMINUTE", "BYSECOND"
CALENDAR_CYCLE = 28
"""The number of years after which dates fall on the same weekdays again."""
LONGEST_COUNT_YEARS = 100


@dataclass(frozen=True)
class Pattern:
    """An RRULE line, in naive local time. COUNT is stored as `until`, so that `start` can move."""

    text: str
    start: datetime
    until: datetime

    @classmethod
    def of(cls, parts: Parts, start: datetime) -> Self:
        text = ";".join(f"{k}={v}" for k, v in parts.items() if k not in ("COUNT", "UNTIL"))
        until = datetime.strptime(parts["UNTIL"], STAMP) if "UNTIL" in parts else datetime.max
        return cls(text, start, until)

    @property
    def parts(self) -> Parts:
        return dict(part.split("=") for part in self.text.split(";"))

    @property
    def spec(self) -> str:
        until = "" if self.until == datetime.max else f";UNTIL={self.until:{STAMP}}"
        return f"RRULE:{self.text}{until}"

    @property
    def follows_clock(self) -> bool:
        return self.parts["FREQ"] in ("HOURLY", "MINUTELY")

    @property
    def effort_a_day(self) -> float:
        """The cost of searching one day for this pattern's times, where a daily rule costs 1."""
        if self.follows_clock and self._times_of_day is None:
            return DAY / self._period
        positions = self.parts.get("BYSETPOS", "").count(",") + 1
        interval = 1 if self.follows_clock else int(self.parts.get("INTERVAL", 1))
        return EFFORT_A_DAY.get(self.parts["FREQ"], 1) * positions / interval

    def walls(self, since: datetime) -> Iterator[datetime]:
        since = max(since, self.start)
        if since > self.until:
            return iter(())
        walls = self._from(self._start_near(since), since)
        return takewhile(lambda wall: wall <= self.until, walls)

    def ending_after(self, count: int, since: datetime) -> Self:
        last = self.start
        for last in islice(self.walls(since), count):
            if last.year > min(self.start.year + LONGEST_COUNT_YEARS, YEARS[-1]):
                raise Invalid(f"COUNT={count} lasts over {LONGEST_COUNT_YEARS} years. Omit it.")
        return replace(self, until=last)

    def ever_fires(self) -> bool:
        """Whether any time matches the pattern.

        dateutil gives up only at the year 9999, so the search starts in an equivalent year near it.
        """
        if self.parts["FREQ"] == "MINUTELY":
            weeks = (datetime(MAXYEAR, 1, 1) - self.start).days // 7
            start = self.start + timedelta(weeks=weeks)
        else:
            years = range(MAXYEAR - CALENDAR_CYCLE, 0, -1)
            like = calendar.monthrange(self.start.year, 2)
            start = self.start.replace(next(y for y in years if calendar.monthrange(y, 2) == like))
        try:
            return any(self._from(start, start))
        except ValueError:
            return False

    def _from(self, start: datetime, since: datetime) -> Iterator[datetime]:
        if (times := self._times_of_day) is None:
            return dropwhile(lambda wall: wall < since, _rrule(self.parts, start))
        parts = {name: value for name, value in self.parts.items() if name not in CLOCK_PARTS}
        if self.follows_clock:
            parts |= {"FREQ": "DAILY", "INTERVAL": "1"}
        days = _rrule(parts, start.replace(hour=0, minute=0, second=0)) if times else ()
        coming = (day for day in days if day.date() >= since.date())
        walls = (datetime.combine(day, each) for day in coming for each in times)
        return dropwhile(lambda wall: wall < since, walls)

    @cached_property
    def _times_of_day(self) -> list[time] | None:
        """The pattern's times of day, or None if they differ from day to day."""
        parts, start = self.parts, self.start
        if "BYSETPOS" in parts or (self.follows_clock and DAY % self._period):
            return None
        hours, minutes = [start.hour], [start.minute]
        if self.follows_clock:
            hours = list(range(24))
            minutes = list(range(60)) if parts["FREQ"] == "MINUTELY" else minutes
        choices = (
            sorted({int(n) for n in parts[name].split(",")}) if name in parts else usual
            for name, usual in zip(CLOCK_PARTS, (hours, minutes, [start.second]), strict=True)
        )
        return [time(h, m, s) for h, m, s in product(*choices) if self._is_in_step(parts, h, m)]

    def _is_in_step(self, parts: Parts, hour: int, minute: int) -> bool:
        hours = hour - self.start.hour
        steps = {"HOURLY": hours, "MINUTELY": 60 * hours + minute - self.start.minute}
        return not steps.get(parts["FREQ"], 0) % int(parts.get("INTERVAL", 1))

    @property
    def _period(self) -> timedelta:
        return PERIODS[self.parts["FREQ"]] * int(self.parts.get("INTERVAL", 1))

    def _start_near(self, wall: datetime) -> datetime:
        """Move the start forward by whole periods, since dateutil always searches from there."""
        parts, start = self.parts, self.start
        if parts["FREQ"] in PERIODS:
            return start + self._period * max(0, (wall - start) // self._period - 1)
        step = MONTHS[parts["FREQ"]] * int(parts.get("INTERVAL", 1))
        over = (12 * (wall.year - start.year) + wall.month - start.month) // step - 1
        earlier = (start + relativedelta(months=step * n) for n in range(over, 0, -1))
        return next((each for each in earlier if each.day == start.day), start)


def _rrule(parts: Parts, start: datetime) -> rrule:
    text = ";".join(f"{name}={value}" for name, value in parts.items())
    return cast(rrule, rrulestr(text, dtstart=start))

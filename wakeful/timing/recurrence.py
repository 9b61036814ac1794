"""Calendar recurrences ("every other Friday"), through dateutil."""

import calendar
import heapq
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import MAXYEAR, datetime, timedelta, tzinfo
from itertools import dropwhile, groupby, islice, pairwise, takewhile
from typing import Self, cast

from dateutil.rrule import rrule, rrulestr

from wakeful.errors import Invalid, quote
from wakeful.timing.clock_changes import clock_matches, fixed_times, wall_of
from wakeful.timing.instants import YEARS
from wakeful.timing.recurrence_syntax import STAMP, Parts, read_lines
from wakeful.timing.recurrence_words import recurrence_in_words
from wakeful.timing.rules import DAY, Rule

PERIODS = {
    "WEEKLY": timedelta(weeks=1),
    "DAILY": timedelta(days=1),
    "HOURLY": timedelta(hours=1),
    "MINUTELY": timedelta(minutes=1),
}
CALENDAR_CYCLE = 28
"""Years after which dates fall on the same weekdays again."""
LONGEST_COUNT_YEARS = 100
SAMPLE = 1500
"""How many coming times are looked at to judge a rule's pace: over a day's worth of any rule."""


@dataclass(frozen=True)
class Pattern:
    """One RRULE line, in walls. COUNT has become `until`, so that the start can be moved."""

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

    def walls(self, since: datetime) -> Iterator[datetime]:
        walls = dropwhile(lambda wall: wall < since, self._rrule(self._start_near(since)))
        return takewhile(lambda wall: wall <= self.until, walls)

    def ending_after(self, count: int, since: datetime) -> Self:
        last = self.start
        for last in islice(self.walls(since), count):
            if last.year > min(self.start.year + LONGEST_COUNT_YEARS, YEARS[-1]):
                raise Invalid(f"COUNT={count} lasts over {LONGEST_COUNT_YEARS} years. Omit it.")
        return replace(self, until=last)

    def ever_fires(self) -> bool:
        """dateutil searches up to the year 9999, so try the pattern on a like year close to it."""
        if self.parts["FREQ"] == "MINUTELY":
            weeks = (datetime(MAXYEAR, 1, 1) - self.start).days // 7
            start = self.start + timedelta(weeks=weeks)
        else:
            years = range(MAXYEAR - CALENDAR_CYCLE, 0, -1)
            like = calendar.monthrange(self.start.year, 2)
            start = self.start.replace(next(y for y in years if calendar.monthrange(y, 2) == like))
        try:
            return any(self._rrule(start))
        except ValueError:
            return False

    def _start_near(self, wall: datetime) -> datetime:
        """dateutil walks from the start at every call, so skip the whole periods that are over."""
        parts = self.parts
        if parts["FREQ"] not in PERIODS:
            return self.start
        period = PERIODS[parts["FREQ"]] * int(parts.get("INTERVAL", 1))
        return self.start + period * max(0, (wall - self.start) // period - 1)

    def _rrule(self, start: datetime) -> rrule:
        return cast(rrule, rrulestr(self.text, dtstart=start))


@dataclass(frozen=True)
class Recurrence(Rule):
    type = "rrule"

    patterns: tuple[Pattern, ...]
    excluded: frozenset[str]

    @classmethod
    def parse(cls, text: str, zone: tzinfo, now: datetime, anchor: datetime | None = None) -> Self:
        """Someone's recurrence. Without DTSTART it counts from `anchor` or the present minute."""
        lines = read_lines(text, zone)
        start = lines.start or anchor or wall_of(now, lines.zone).replace(second=0, microsecond=0)
        # Times that have passed don't use up the COUNT of a rule that was given no start.
        since = lines.start or wall_of(now, lines.zone) + timedelta.resolution
        patterns = []
        for parts in lines.patterns:
            if "BYHOUR" in parts and parts["FREQ"] != "MINUTELY" and not lines.start:
                parts.setdefault("BYMINUTE", "0")
            pattern = Pattern.of(parts, start)
            if not pattern.ever_fires():
                raise Invalid(f"{quote(pattern.text)} never fires: no date and time match it.")
            if "COUNT" in parts:
                pattern = pattern.ending_after(int(parts["COUNT"]), since)
            patterns.append(pattern)
        return cls(lines.zone, tuple(patterns), frozenset(lines.excluded))

    @classmethod
    def from_spec(cls, spec: str, zone: tzinfo) -> Self:
        lines = read_lines(spec, zone)
        if lines.start is None:
            raise Invalid("A stored recurrence has a DTSTART.")
        patterns = tuple(Pattern.of(parts, lines.start) for parts in lines.patterns)
        return cls(zone, patterns, frozenset(lines.excluded))

    @classmethod
    def of_instants(cls, instants: list[datetime], zone: tzinfo) -> Self:
        """These times and no others, as a pattern for each that ends when it has fired."""
        walls = [wall_of(instant, zone).replace(second=0, microsecond=0) for instant in instants]
        if walls[-1] - walls[0] >= 365 * DAY:
            raise Invalid("Its times are over a year apart. Set a schedule for each.")
        text = (
            "FREQ=YEARLY;BYMONTH={0.month};BYMONTHDAY={0.day};BYHOUR={0.hour};BYMINUTE={0.minute}"
        )
        patterns = tuple(Pattern(text.format(wall), walls[0], wall) for wall in walls)
        return cls(zone, patterns, frozenset())

    @property
    def spec(self) -> str:
        lines = [f"DTSTART:{self.patterns[0].start:{STAMP}}", *(p.spec for p in self.patterns)]
        if self.excluded:
            lines.append(f"EXDATE:{','.join(sorted(self.excluded))}")
        return "\n".join(lines)

    def times_after(self, after: datetime) -> Iterator[datetime]:
        follows_clock = any(p.parts["FREQ"] in ("HOURLY", "MINUTELY") for p in self.patterns)
        return (clock_matches if follows_clock else fixed_times)(self._walls, self.zone, after)

    def describe(self) -> str:
        patterns = [(pattern.parts, pattern.until) for pattern in self.patterns]
        words = recurrence_in_words(patterns, self.patterns[0].start, self.excluded)
        return f"{words} ({self.zone})"

    def runs_per_day(self, now: datetime) -> float:
        sample = self._sample(now)
        if len(sample) < 2:
            return 0
        # Measure up to the same point of a later week or day, so that no part of one skews it.
        first = sample[0]
        for cycle in (7 * DAY, DAY, timedelta.resolution):
            if ends := [n for n, wall in enumerate(sample) if n and not (wall - first) % cycle]:
                break
        return ends[-1] / ((sample[ends[-1]] - first) / DAY)

    def smallest_gap(self, now: datetime) -> timedelta:
        return min((b - a for a, b in pairwise(self._sample(now))), default=timedelta.max)

    def _sample(self, now: datetime) -> list[datetime]:
        walls = islice(self._walls(wall_of(now, self.zone)), SAMPLE)
        sample = list(islice(walls, 2))
        return sample + list(takewhile(lambda wall: wall.year <= sample[0].year + 2, walls))

    def _walls(self, since: datetime) -> Iterator[datetime]:
        for wall, _ in groupby(heapq.merge(*(p.walls(since) for p in self.patterns))):
            if not self.excluded or self.excluded.isdisjoint((f"{wall:%Y%m%d}", f"{wall:{STAMP}}")):
                yield wall

"""Calendar recurrences, such as "every other Friday", and their literal descriptions."""

import calendar
import heapq
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import datetime, time, timedelta, tzinfo
from itertools import groupby, islice, pairwise, takewhile
from typing import Self

from wakeful.errors import Invalid, quote
from wakeful.timing.patterns import Pattern
from wakeful.timing.recurrence_syntax import STAMP, WEEKDAYS, Parts, read_lines
from wakeful.timing.rules import DAY, Rule
from wakeful.timing.zones import clock_matches, fixed_times, wall_of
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
SAMPLE = 1500
"""How many upcoming times are sampled to measure a rule's frequency: at least a day's worth."""
MOST_EFFORT = 40_000
"""The highest search cost allowed, in days of a daily rule. A slow search delays other wake-ups."""
MOST_POSITIONS = 31


@dataclass(frozen=True)
class Recurrence(Rule):
    type = "rrule"

    patterns: tuple[Pattern, ...]
    excluded: frozenset[str]

    @classmethod
    def parse(cls, text: str, zone: tzinfo, now: datetime, anchor: datetime | None = None) -> Self:
        """Parse and check user input. Without DTSTART it counts from `anchor` or this minute."""
        lines = read_lines(text, zone)
        start = lines.start or anchor or wall_of(now, lines.zone).replace(second=0, microsecond=0)
        # Times that have passed don't use up the COUNT of a rule that was given no start.
        since = lines.start or wall_of(now, lines.zone) + timedelta.resolution
        patterns, effort = [], 0.0
        for parts in lines.patterns:
            if "BYHOUR" in parts and parts["FREQ"] != "MINUTELY" and not lines.start:
                parts.setdefault("BYMINUTE", "0")
            pattern = Pattern.of(parts, start)
            if parts.get("BYSETPOS", "").count(",") >= MOST_POSITIONS:
                raise Invalid(f"BYSETPOS takes at most {MOST_POSITIONS} positions.")
            if not pattern.ever_fires():
                raise Invalid(f"{quote(pattern.text)} never fires: no date and time match it.")
            effort = _with_effort_of(pattern, since, int(parts.get("COUNT", 0)), effort)
            if "COUNT" in parts:
                pattern = pattern.ending_after(int(parts["COUNT"]), since)
            patterns.append(pattern)
        for wall in [*lines.added, *([] if patterns or not lines.start else [start])]:
            wall = datetime.combine(wall, start.time()) if wall.time() == time.max else wall
            if wall >= max(start, wall_of(now, lines.zone)):
                patterns.append(_only_at(wall, start, wall_of(now, lines.zone)))
        if not patterns:
            raise Invalid("All its times are in the past.")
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
        """Build a rule that fires only at these instants, with one pattern for each."""
        walls = [wall_of(instant, zone).replace(second=0, microsecond=0) for instant in instants]
        return cls(zone, tuple(_only_at(wall, walls[0], walls[0]) for wall in walls), frozenset())

    @property
    def spec(self) -> str:
        lines = [f"DTSTART:{self.patterns[0].start:{STAMP}}", *(p.spec for p in self.patterns)]
        if self.excluded:
            lines.append(f"EXDATE:{','.join(sorted(self.excluded))}")
        return "\n".join(lines)

    def times_after(self, after: datetime) -> Iterator[datetime]:
        follows_clock = any(pattern.follows_clock for pattern in self.patterns)
        return (clock_matches if follows_clock else fixed_times)(self._walls, self.zone, after)

    def describe(self) -> str:
        start = self.patterns[0].start
        words = "; and ".join(
            _pattern_in_words(each.parts, start, each.until) for each in self.patterns
        )
        if self.excluded:
            words += f", except {listed(_stamp(stamp) for stamp in sorted(self.excluded))}"
        return f"{words[0].upper()}{words[1:]}, counted from {_date(start)} ({self.zone})"

    def runs_per_day(self, now: datetime) -> float:
        sample = self._sample(now)
        if len(sample) < 2:
            return 0
        # Measure over whole weeks or days if possible, since a partial one would skew the rate.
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


def _only_at(wall: datetime, start: datetime, now: datetime) -> Pattern:
    """Make a yearly pattern that ends at this time, and has no other time from now on."""
    if wall - max(start, now) >= 365 * DAY:
        raise Invalid("One of its single times is over a year away. Set a schedule for that one.")
    day = f"BYMONTH={wall.month};BYMONTHDAY={wall.day}"
    return Pattern(f"FREQ=YEARLY;{day};BYHOUR={wall.hour};BYMINUTE={wall.minute}", start, wall)


def _with_effort_of(pattern: Pattern, since: datetime, count: int, so_far: float) -> float:
    """Add the pattern's search cost to `so_far`, and refuse if the total is too high.

    The search goes as far as a preview would. It ignores UNTIL, which doesn't stop dateutil's
    search.
    """
    since, rate, effort = max(since, pattern.start), pattern.effort_a_day, so_far
    endless = replace(pattern, until=datetime.max)
    for n, wall in enumerate(islice(endless.walls(since), SAMPLE)):
        effort = so_far + rate * ((wall - since) / DAY)
        if effort > MOST_EFFORT:
            raise Invalid(
                f"{quote(pattern.text)} would take too long to search for its next times. "
                "Use a longer FREQ, such as YEARLY for a rare date, or fewer RRULE lines."
            )
        if wall > pattern.until or (n > max(count, 5) and wall.year > since.year + 2):
            break
    return effort


def with_default_days(parts: Parts, start: datetime) -> Parts:
    """Fill in the day from `start` if the pattern names none, as RFC 5545 does."""
    if parts.keys() & {"BYDAY", "BYMONTHDAY", "BYYEARDAY", "BYWEEKNO"}:
        return parts
    defaults = {
        "WEEKLY": {"BYDAY": WEEKDAYS[start.weekday()]},
        "MONTHLY": {"BYMONTHDAY": str(start.day)},
        "YEARLY": {"BYMONTHDAY": str(start.day), "BYMONTH": str(start.month)},
    }
    return defaults.get(parts["FREQ"], {}) | parts


def _pattern_in_words(parts: Parts, start: datetime, until: datetime) -> str:
    unit, interval = UNITS[parts["FREQ"]], int(parts.get("INTERVAL", 1))
    every = {1: unit, 2: f"other {unit}"}.get(interval, f"{interval} {unit}s")
    phrases = [f"every {every}", *_days(with_default_days(parts, start)), *_times(parts, start)]
    words = " ".join(phrases)
    if positions := _numbers(parts, "BYSETPOS"):
        words += f", only the {listed(map(ordinal, positions))} of those in the {unit}"
    return words if until == datetime.max else f"{words}, until {wall_in_words(until)}"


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

"""Calendar recurrences ("every other Friday"), through dateutil."""

import heapq
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import datetime, time, timedelta, tzinfo
from itertools import groupby, islice, pairwise, takewhile
from typing import Self

from wakeful.errors import Invalid, quote
from wakeful.timing.clock_changes import clock_matches, fixed_times, wall_of
from wakeful.timing.patterns import Pattern
from wakeful.timing.recurrence_syntax import STAMP, read_lines
from wakeful.timing.recurrence_words import recurrence_in_words
from wakeful.timing.rules import DAY, Rule

SAMPLE = 1500
"""How many coming times are looked at to judge a rule's pace: over a day's worth of any rule."""
MOST_EFFORT = 40_000
"""A cap on a search's cost, in days of a daily rule, since searching delays other wake-ups."""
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
        """These times and no others, as a pattern for each that ends when it has fired."""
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


def _only_at(wall: datetime, start: datetime, now: datetime) -> Pattern:
    """Make a yearly pattern that ends at this time, and has no other time from now on."""
    if wall - max(start, now) >= 365 * DAY:
        raise Invalid("One of its single times is over a year away. Set a schedule for that one.")
    day = f"BYMONTH={wall.month};BYMONTHDAY={wall.day}"
    return Pattern(f"FREQ=YEARLY;{day};BYHOUR={wall.hour};BYMINUTE={wall.minute}", start, wall)


def _with_effort_of(pattern: Pattern, since: datetime, count: int, so_far: float) -> float:
    """Add the pattern's search cost to `so_far`, and refuse if that is too high. Search as far as
    previews will, ignoring UNTIL, which does not stop dateutil's search.
    """
    since, rate, effort = max(since, pattern.start), pattern.effort_a_day, so_far
    endless = replace(pattern, until=datetime.max)
    for n, wall in enumerate(islice(endless.walls(since), SAMPLE)):
        if (effort := so_far + rate * ((wall - since) / DAY)) > MOST_EFFORT:
            raise Invalid(
                f"{quote(pattern.text)} passes over too many times in search of its own. "
                "Use a longer FREQ, such as YEARLY for a rare date, or fewer RRULE lines."
            )
        if wall > pattern.until or (n > max(count, 5) and wall.year > since.year + 2):
            break
    return effort

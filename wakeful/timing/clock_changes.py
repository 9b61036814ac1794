"""From what a wall clock shows to when that is. A "wall" is a naive local datetime.

Libraries only ever see walls: given aware times, they go wrong round clock changes.
"""

from bisect import bisect_left
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from datetime import UTC, datetime, timedelta, tzinfo

Walls = Callable[[datetime], Iterable[datetime]]
"""Gives a rule's walls in order, from the given one on."""


def wall_of(instant: datetime, zone: tzinfo) -> datetime:
    return instant.astimezone(zone).replace(tzinfo=None, fold=0)


def readings(wall: datetime, zone: tzinfo) -> tuple[datetime, datetime]:
    """The wall's two instants: by the UTC offset before a clock change, and by the one after.

    They are equal on an ordinary day, in order in a repeated hour, and reversed in a skipped one.
    """
    return (
        wall.replace(tzinfo=zone, fold=0).astimezone(UTC),
        wall.replace(tzinfo=zone, fold=1).astimezone(UTC),
    )


def instant_of(wall: datetime, zone: tzinfo) -> datetime:
    """A wall's instant. If the clocks repeat it, the first; if they skip it, the gap's end."""
    first, second = readings(wall, zone)
    if first <= second:
        return first
    start = second.replace(microsecond=0)
    seconds = range(int((first - second).total_seconds()) + 1)
    jump = bisect_left(seconds, wall, key=lambda s: wall_of(start + timedelta(seconds=s), zone))
    return start + timedelta(seconds=jump)


def fixed_times(walls: Walls, zone: tzinfo, after: datetime) -> Iterator[datetime]:
    """Each wall runs once, whatever the clock does."""
    for wall in walls(wall_of(after, zone)):
        if (instant := instant_of(wall, zone)) > after:
            yield instant
            after = instant


def clock_matches(walls: Walls, zone: tzinfo, after: datetime) -> Iterator[datetime]:
    """A wall runs whenever the real clock shows it: never in a gap, twice in a repeated hour."""
    start = wall_of(after, zone)
    first, second = readings(start, zone)
    # Inside a repeated hour, walls that have passed are still to come again.
    instants = _every_showing(walls(start - (second - first)), zone)
    return (instant for instant in instants if instant > after)


def _every_showing(walls: Iterable[datetime], zone: tzinfo) -> Iterator[datetime]:
    repeats: deque[datetime] = deque()
    for wall in walls:
        first, second = readings(wall, zone)
        if first > second:
            continue
        while repeats and repeats[0] < first:
            yield repeats.popleft()
        yield first
        if second > first:
            repeats.append(second)
    yield from repeats

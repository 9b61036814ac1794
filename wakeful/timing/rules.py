"""The base class of rules, and the rules that need no calendar."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta, tzinfo
from itertools import islice, takewhile
from typing import ClassVar, NamedTuple, Self

from wakeful.timing.instants import rfc3339
from wakeful.words import UNITS, counted, in_words

DAY = timedelta(days=1)
END_OF_CALENDAR = datetime(9999, 1, 1, tzinfo=UTC)
MOST_COUNTED = 10_000
"""The most missed times that are counted, since counting happens inside the firing transaction."""


class Backlog(NamedTuple):
    """A summary of a rule's times from a due time up to now, with the next time after now."""

    latest: datetime
    earlier: int
    """How many times came before the latest, up to MOST_COUNTED."""
    next: datetime | None


@dataclass(frozen=True)
class Rule(ABC):
    """A rule gives the times at which a wake-up is due. It takes aware datetimes, and gives UTC."""

    type: ClassVar[str]
    recurring: ClassVar[bool] = True

    zone: tzinfo

    @classmethod
    @abstractmethod
    def from_spec(cls, spec: str, zone: tzinfo) -> Self: ...

    @property
    @abstractmethod
    def spec(self) -> str:
        """The rule as text, for storage."""

    @abstractmethod
    def times_after(self, after: datetime) -> Iterator[datetime]:
        """Yield the rule's times in order, starting strictly after `after`."""

    @abstractmethod
    def describe(self) -> str: ...

    @abstractmethod
    def runs_per_day(self, now: datetime) -> float: ...

    @abstractmethod
    def smallest_gap(self, now: datetime) -> timedelta:
        """Return the shortest gap between two consecutive times, ignoring clock changes."""

    def warnings(self) -> list[str]:
        """List the ways in which the rule may not mean what its author thinks."""
        return []

    def next_after(self, after: datetime) -> datetime | None:
        return next(self.times_after(after), None)

    def upcoming(self, after: datetime, limit: int) -> list[datetime]:
        return list(islice(self.times_after(after), limit))

    def backlog(self, due: datetime, now: datetime) -> Backlog:
        latest, earlier = due, 0
        for time in self.times_after(due):
            if time > now:
                return Backlog(latest, earlier, time)
            if earlier == MOST_COUNTED:
                return Backlog(self._latest(time, now), earlier, self.next_after(now))
            latest, earlier = time, earlier + 1
        return Backlog(latest, earlier, None)

    def _latest(self, known: datetime, now: datetime) -> datetime:
        """Find the last time up to `now`, doubling the search window as far back as `known`."""
        window = timedelta(minutes=1)
        while now - window > known and not self._between(now - window, now):
            window *= 2
        return max([known, *self._between(max(known, now - window), now)])

    def _between(self, after: datetime, until: datetime) -> list[datetime]:
        return list(takewhile(lambda time: time <= until, self.times_after(after)))


@dataclass(frozen=True)
class Once(Rule):
    type = "once"
    recurring = False

    at: datetime

    @classmethod
    def from_spec(cls, spec: str, zone: tzinfo) -> Self:
        return cls(zone, datetime.fromisoformat(spec))

    @property
    def spec(self) -> str:
        return rfc3339(self.at)

    def times_after(self, after: datetime) -> Iterator[datetime]:
        if self.at > after:
            yield self.at

    def backlog(self, due: datetime, now: datetime) -> Backlog:
        """Report no next time, even if a copy of the data has rounded `due` down from `at`."""
        return Backlog(due, 0, None)

    def describe(self) -> str:
        return f"Once, on {in_words(self.at, self.zone)}"

    def runs_per_day(self, now: datetime) -> float:
        return 0

    def smallest_gap(self, now: datetime) -> timedelta:
        return timedelta.max


@dataclass(frozen=True)
class NoTimes(Rule):
    """The rule of a series that is made due only by events, or by the end of its own last run."""

    type = "none"

    @classmethod
    def from_spec(cls, spec: str, zone: tzinfo) -> Self:
        return cls(zone)

    @property
    def spec(self) -> str:
        return ""

    def times_after(self, after: datetime) -> Iterator[datetime]:
        return iter(())

    def describe(self) -> str:
        return "At no set time"

    def runs_per_day(self, now: datetime) -> float:
        return 0

    def smallest_gap(self, now: datetime) -> timedelta:
        return timedelta.max


@dataclass(frozen=True)
class Interval(Rule):
    """A rule that repeats at a fixed elapsed time from a first instant, ignoring clock changes."""

    type = "interval"

    first: datetime
    every: timedelta

    @classmethod
    def from_spec(cls, spec: str, zone: tzinfo) -> Self:
        first, seconds = spec.split("/")
        return cls(zone, datetime.fromisoformat(first), timedelta(seconds=int(seconds)))

    @property
    def spec(self) -> str:
        return f"{rfc3339(self.first)}/{self.every.total_seconds():.0f}"

    def times_after(self, after: datetime) -> Iterator[datetime]:
        passed = max(0, (after - self.first) // self.every + 1)
        last = (END_OF_CALENDAR - self.first) // self.every
        return (self.first + step * self.every for step in range(passed, last + 1))

    def describe(self) -> str:
        seconds = round(self.every.total_seconds())
        # Up to three days are given in hours, since "every day" implies a fixed local time.
        unit, size = next((u, n) for u, n in UNITS[seconds <= 3 * 86_400 :] if not seconds % n)
        every = counted(seconds // size, unit).removeprefix("1 ")
        return f"Every {every}, from {in_words(self.first, self.zone)}"

    def runs_per_day(self, now: datetime) -> float:
        return DAY / self.every

    def smallest_gap(self, now: datetime) -> timedelta:
        return self.every


@dataclass(frozen=True)
class Shifted(Rule):
    """A rule that delays each time of another rule by the same amount. It is never stored."""

    rule: Rule
    by: timedelta

    @classmethod
    def from_spec(cls, spec: str, zone: tzinfo) -> Self:
        raise NotImplementedError

    @property
    def spec(self) -> str:
        return self.rule.spec

    def times_after(self, after: datetime) -> Iterator[datetime]:
        return (time + self.by for time in self.rule.times_after(after - self.by))

    def describe(self) -> str:
        return self.rule.describe()

    def runs_per_day(self, now: datetime) -> float:
        return self.rule.runs_per_day(now)

    def smallest_gap(self, now: datetime) -> timedelta:
        return self.rule.smallest_gap(now)

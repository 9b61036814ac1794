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
"""Missed times are counted inside the firing transaction, so the counting is bounded."""


class Backlog(NamedTuple):
    """A rule's times from one that is due up to the present."""

    latest: datetime
    earlier: int
    """How many came before the latest; at most MOST_COUNTED."""
    next: datetime | None


@dataclass(frozen=True)
class Rule(ABC):
    """When a wake-up is due. Instants go in aware and come out in UTC."""

    type: ClassVar[str]
    recurring: ClassVar[bool] = True

    zone: tzinfo

    @classmethod
    @abstractmethod
    def from_spec(cls, spec: str, zone: tzinfo) -> Self: ...

    @property
    @abstractmethod
    def spec(self) -> str:
        """The text that is stored."""

    @abstractmethod
    def times_after(self, after: datetime) -> Iterator[datetime]:
        """Every time strictly after this one, in order."""

    @abstractmethod
    def describe(self) -> str: ...

    @abstractmethod
    def runs_per_day(self, now: datetime) -> float: ...

    @abstractmethod
    def smallest_gap(self, now: datetime) -> timedelta:
        """The least distance between two neighbouring times, clock changes aside."""

    def warnings(self) -> list[str]:
        """Ways in which the rule may not mean what its author thinks."""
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
        """The last time up to `now`, found by looking ever further back, as far as `known`."""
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
        """Its one time has no next, even if a copy of the data has rounded that time down."""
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
    """Elapsed time from a first instant, whatever the clocks do."""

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
        # A few days are said in hours, since "every day" would follow a change of the clocks.
        unit, size = next((u, n) for u, n in UNITS[seconds <= 3 * 86_400 :] if not seconds % n)
        every = counted(seconds // size, unit).removeprefix("1 ")
        return f"Every {every}, from {in_words(self.first, self.zone)}"

    def runs_per_day(self, now: datetime) -> float:
        return DAY / self.every

    def smallest_gap(self, now: datetime) -> timedelta:
        return self.every


@dataclass(frozen=True)
class Shifted(Rule):
    """Another rule's times, each later by the same amount. It is never stored."""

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

"""A rule together with what its text can't hold: its start, and the parts that it was made from."""

from dataclasses import dataclass, replace
from datetime import date, datetime, timedelta, tzinfo
from typing import Any, Self

from wakeful.timing import load_rule
from wakeful.timing.decompose import parts_of
from wakeful.timing.descriptions import rule_in_words
from wakeful.timing.instants import rfc3339
from wakeful.timing.parts import Parts
from wakeful.timing.recurrence import Recurrence
from wakeful.timing.rules import Interval, Rule
from wakeful.timing.zones import instant_of, wall_of

TICK = timedelta.resolution


@dataclass(frozen=True)
class Timetable:
    rule: Rule
    starts_at: datetime | None = None
    """Nothing is due before this instant."""
    stated_parts: Parts | None = None
    """The parts of a rule given in words, since its times may not show a limit like "until 5pm"."""

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        start, parts = stored["starts_at"], stored["parts"]
        rule = load_rule(stored["type"], stored["spec"], stored["zone"])
        return cls(rule, start and datetime.fromisoformat(start), parts and Parts.from_json(parts))

    def as_json(self) -> dict[str, Any]:
        return {
            "type": self.rule.type,
            "spec": self.rule.spec,
            "zone": str(self.rule.zone),
            "starts_at": self.starts_at and rfc3339(self.starts_at),
            "parts": self.stated_parts and self.stated_parts.as_json(),
        }

    @property
    def parts(self) -> Parts:
        return self.stated_parts or parts_of(self.rule)

    def describe(self) -> str:
        return rule_in_words(self.rule, self.starts_at)

    def begins_after(self, now: datetime) -> datetime:
        """Return the instant to search from for the next time: now, or just before the start."""
        return max(now, self.starts_at - TICK) if self.starts_at else now

    def has_the_times_of(self, other: Self, now: datetime) -> bool:
        """Whether two timetables in the same zone have the same times from now on."""
        rule, theirs = self.rule, other.rule
        if isinstance(rule, Interval) and isinstance(theirs, Interval):
            is_same_rule = rule.every == theirs.every
        else:
            is_same_rule = (rule.type, rule.spec) == (theirs.type, theirs.spec)
        first = rule.next_after(self.begins_after(now))
        return is_same_rule and first == theirs.next_after(other.begins_after(now))

    def anchor(self) -> date | None:
        """Return the day from which an interval of days, weeks or months is counted."""
        if isinstance(self.rule, Recurrence):
            return self.rule.patterns[0].start.date()
        if isinstance(self.rule, Interval):
            return wall_of(self.rule.first, self.rule.zone).date()
        return None

    def in_zone(self, zone: tzinfo) -> Self:
        """Move to another zone. A calendar rule keeps its local times, others their instants."""
        rule, start = load_rule(self.rule.type, self.rule.spec, str(zone)), self.starts_at
        if start and not isinstance(rule, Interval):
            start = instant_of(wall_of(start, self.rule.zone), zone)
        return replace(self, rule=rule, starts_at=start)

    def every(self, step: timedelta, now: datetime) -> Self:
        """Replace the rule with an `Interval`, counted from the last time of an old `Interval`."""
        rule, after = self.rule, self.begins_after(now)
        if isinstance(rule, Interval) and rule.every == step:
            return self
        first = now + step
        if after > now:
            first = rule.next_after(after) or after + TICK
        elif isinstance(rule, Interval):
            first = (rule.next_after(now) or now) - rule.every + step
        return replace(self, rule=Interval(rule.zone, first, step), stated_parts=None)

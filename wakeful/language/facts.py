"""Facts: what phrases say about a time. Each phrase fills a few slots, and a request merges them.

delay      a Span from now                   every      (count, unit)
date       a Shifted day                     repeats    True for "every Monday" or "Mondays"
period     today -> (first day, last day)    daily      True for "every day"
weekdays   numbers, Monday being 0           times_per  (count, unit), for "twice a day"
monthdays  numbers                           window     (Clock or None, Clock or None)
nth        (positions, weekdays) in a month  minutes    minutes past the hour
months     numbers                           start      the facts of the first time
year       a number                          end        the facts of the last time
clocks     Clocks                            lasting    a Span, for "for two weeks"
parts      parts of the day, by name         count      a number, for "5 times"
zone       a name                            but        the facts of each exception
cron, iso  text

`vague`, `past` and `ambiguous` hold the reason for refusing a phrase, and `note` says what was
assumed. `offset` is a Span from an event that the request names elsewhere. `others` holds further
times, such as "and Fridays at 5", each with only the slots that it states. `skip`, `rolls`,
`each_year`, `same_time`, `deadline` and `office` refine other slots. The slots that only edits
have are in `parts/changes.py`.
"""

from collections.abc import Set
from dataclasses import dataclass, field
from datetime import date, datetime, time, tzinfo
from typing import Any

from wakeful.errors import Invalid

Facts = dict[str, Any]

DAY_SLOTS = {"date", "period", "weekdays", "monthdays", "nth", "months", "year"}
CLOCK_SLOTS = {"clocks", "parts"}
REPEAT_SLOTS = {"every", "repeats", "daily", "times_per", "cron"}
BOUND_SLOTS = {"start", "end", "lasting", "count", "but", "window", "minutes"}
"""Slots that apply only to a time that repeats."""

WITHIN_DAY = {"second": 1, "minute": 60, "hour": 3600}


class NotUnderstood(Invalid):
    """The grammar can't read these words, though they may be valid. A model may do better."""


@dataclass
class Setting:
    """The time and zone in which a request is read, and notes on what had to be assumed."""

    now: datetime
    zone: tzinfo
    usual_times: tuple[time, ...] = ()
    """In an edit, the schedule's current times of day, used if the edit names none."""
    near_times: tuple[time, ...] = ()
    """An hour with no am or pm is read as whichever is close to one of these times."""
    anchor: date | None = None
    """In an edit that keeps the interval, the day from which the interval is counted."""
    notes: list[str] = field(default_factory=list)

    @property
    def today(self) -> date:
        return self.now.astimezone(self.zone).date()


def repeats(facts: Facts) -> bool:
    return not REPEAT_SLOTS.isdisjoint(facts)


def step_of(facts: Facts) -> int | None:
    """Return the interval in seconds if it was given in hours, minutes or seconds, else None."""
    count, unit = facts.get("every", (0, ""))
    return round(count * WITHIN_DAY[unit]) if unit in WITHIN_DAY else None


def together(*several: Facts | None) -> Facts | None:
    """Merge facts, or return None if two fill one slot differently. Exceptions are combined."""
    total: Facts = {}
    for facts in several:
        for slot, value in (facts or {}).items():
            if slot == "but":
                total[slot] = (*total.get(slot, ()), *value)
            elif total.setdefault(slot, value) != value and slot != "note":
                return None
    return total


def fit(one: Facts, other: Facts) -> bool:
    """Whether two sets of facts can describe the same time."""
    if (total := together(one, other)) is None:
        return False
    slots = total.keys() - {"zone", "note", "deadline"}
    if slots & {"cron", "iso"}:
        return len(slots - {"start", "end", "lasting", "count"}) == 1
    if "delay" in total:
        return slots <= {"delay"} | (
            set() if total["delay"].seconds else {*CLOCK_SLOTS, "weekdays"}
        )
    if step_of(total) is not None:
        return True
    if repeats(total):
        is_monthly = len(total.get("monthdays") or total.get("nth", [()])[0]) == 1
        return "date" not in total and not ("daily" in total and ("every" in total or is_monthly))
    return "date" not in total or slots.isdisjoint({"period", "nth"})


def names_a_day(facts: Facts) -> bool:
    return "delay" in facts or repeats(facts) or not DAY_SLOTS.isdisjoint(facts)


def names_an_hour(facts: Facts) -> bool:
    return bool(facts.keys() & {"clocks", "delay", "cron", "iso"}) or step_of(facts) is not None


def only(facts: Facts, slots: Set[str]) -> Facts:
    return {slot: value for slot, value in facts.items() if slot in slots}


def without(facts: Facts, slots: Set[str]) -> Facts:
    return {slot: value for slot, value in facts.items() if slot not in slots}


def has_its_hour(facts: Facts) -> bool:
    return names_an_hour(facts) or "parts" in facts


def is_complete(facts: Facts) -> bool:
    """Whether the facts give both a day and a time of day."""
    return "iso" in facts or (names_a_day(facts) and has_its_hour(facts))


def completes(known: Facts, more: Facts) -> bool:
    """Whether `more` has the day or the hour that `known` lacks."""
    lacks_its_day = not names_a_day(known) and "iso" not in known
    # "Weekly" and "next month" don't yet say which day of the week or month.
    is_open = (
        known.get("every", (1, ""))[1] in ("week", "month", "quarter", "year") or "period" in known
    )
    lacks_which = is_open and known.keys().isdisjoint({"weekdays", "monthdays", "nth"})
    return (
        (not names_an_hour(known) and ("clocks" in more or step_of(more) is not None))
        or (not has_its_hour(known) and "parts" in more)
        or (lacks_its_day and names_a_day(more) and step_of(more) is None)
        or (lacks_which and not more.keys().isdisjoint({"weekdays", "monthdays", "nth"}))
    )

"""Resolves a request that names several times, such as "Mondays at 9 and Fridays at 5"."""

from dataclasses import replace
from datetime import datetime
from itertools import product
from typing import Any

from wakeful.errors import Invalid
from wakeful.language.facts import (
    BOUND_SLOTS,
    CLOCK_SLOTS,
    DAY_SLOTS,
    Facts,
    Setting,
    names_a_day,
    only,
    repeats,
    step_of,
    together,
    without,
)
from wakeful.language.parts.clocks import Clock
from wakeful.language.resolve.recurring import Made, rule_from
from wakeful.language.resolve.times import times_of
from wakeful.timing.parts import Parts, union_of

MOST_TIMES = 24
DAYS = {*DAY_SLOTS, "daily", "skip", "rolls", "of", "delay"}
HOURS = {*CLOCK_SLOTS, "window", "minutes"}
SHARED = {"zone", "times_per", "repeats", *BOUND_SLOTS} - HOURS


def with_what_all_share(facts: Facts) -> Facts:
    """Apply a zone, a bound or an "every" that is given with one of the times to all of them."""
    if not (others := facts.get("others")):
        return facts
    facts, others = _with_own_days(facts), [_with_own_days(each) for each in others]
    is_a_cadence = len(others) == 1 and others[0].keys() - SHARED in ({"every"}, {"daily"})
    if is_a_cadence and not repeats(facts):
        # In "in 5 minutes, then hourly", the first time is the start of the series.
        return {**others[0], "start": without(facts, {"others"})}
    if (shared := together(*(only(each, SHARED) for each in (facts, *others)))) is None:
        raise Invalid("Its times have different zones or bounds. Set a schedule for each.")
    cadences = [only(each, {"every"}) for each in (facts, *others) if not step_of(each)]
    cadence = next(filter(None, cadences), {})
    if any(map(repeats, others)) and facts.keys() & {"date", "delay"}:
        raise Invalid("It has one time and a time that repeats. Set a schedule for each.")
    marked = {"repeats": True} if any(map(repeats, others)) else {}
    return cadence | facts | shared | marked | {"others": tuple(without(o, SHARED) for o in others)}


def _with_own_days(facts: Facts) -> Facts:
    """In "every day except Sunday at 9, and Sundays at 11", apply "except" to the 9 only."""
    exceptions = facts.get("but", ())
    if "daily" not in facts or any(each.keys() != {"weekdays"} for each in exceptions):
        return facts
    left = set(range(7)).difference(*(each["weekdays"] for each in exceptions))
    return without(facts, {"daily", "but"}) | {"weekdays": tuple(sorted(left)), "repeats": True}


def each_time(facts: Facts) -> list[Facts]:
    """Return the facts of each time. A time with no day or no hour takes its neighbour's."""
    own = [without(facts, {"others"}), *facts.get("others", ())]
    times = own[:1]
    for other in own[1:]:
        replaced = set() if DAYS.isdisjoint(other) else {*DAYS}
        if not HOURS.isdisjoint(other) or step_of(other):
            replaced |= HOURS
        if step_of(times[-1]) and "clocks" in other:
            replaced.add("every")
        times.append(without(times[-1], replaced) | other)
    for n in reversed(range(len(times) - 1)):
        if HOURS.isdisjoint(times[n]) and not step_of(times[n]):
            times[n] |= only(times[n + 1], CLOCK_SLOTS)
        elif not names_a_day(without(times[n], {"repeats"})):
            times[n] |= only(times[n + 1], DAYS)
    return times


def single_times(facts: Facts, setting: Setting) -> list[Facts]:
    """Expand lists of days and hours into facts that each have one day and one time of day."""
    singles: list[Facts] = []
    for time in each_time(facts):
        if len(time.get("clocks", ())) > 1 or len(time.get("parts", ())) > 1:
            minutes = (int(each.total_seconds()) // 60 for each in times_of(time, setting))
            clocks = tuple(Clock(0, half="24", shift=each) for each in minutes)
            time = without(time, CLOCK_SLOTS) | {"clocks": clocks}
        if len(time.get("nth", [()])[0]) > 1:
            singles += [time | {"nth": ((n,), time["nth"][1])} for n in time["nth"][0]]
            continue
        lists = only(time, {"clocks", "weekdays", "monthdays"})
        choices = product(*lists.values())
        singles += [time | dict(zip(lists, zip(each), strict=True)) for each in choices]
    if len(singles) > MOST_TIMES:
        raise Invalid(f"It lists over {MOST_TIMES} times. Say how often, as in 'every day at 9'.")
    return singles


def rule_of_all(facts: Facts, start: datetime, setting: Setting) -> Made:
    if "others" not in facts:
        return rule_from(facts, start, setting)
    times = each_time(without(facts, {"times_per"}) | {"repeats": True})
    several = [parts for each in times if (parts := rule_from(each, start, setting)[1])]
    if len(several) == len(times) and (merged := _merged(several)):
        return merged.rule(setting.zone, start, setting.anchor), merged
    if len(several) < len(times) or any(parts.interval > 1 for parts in several):
        raise Invalid("These times can't be one rule. Set a schedule for each.")
    return union_of(several, setting.zone, start), None


def _merged(several: list[Parts]) -> Parts | None:
    """Merge several `Parts` that differ in one field only. None if they can't be merged."""
    for name in ("times", "weekdays", "positions", "months"):
        values = [getattr(parts, name) for parts in several]
        whole = tuple(sorted({each for value in values for each in value}))
        changes: Any = {name: whole}
        alike = {replace(parts, **changes) for parts in several}
        counts_weekdays = name == "weekdays" and several[0].positions
        if len(alike) == 1 and all(values) and not (counts_weekdays or several[0].step_seconds):
            return alike.pop()
    return None

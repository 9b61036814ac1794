"""Where a time that repeats begins and ends."""

from dataclasses import replace
from datetime import date, datetime, timedelta

from wakeful.errors import Invalid
from wakeful.language.facts import CLOCK_SLOTS, Facts, Setting, only
from wakeful.language.resolve.dates import add, bounds_of
from wakeful.language.resolve.once import instant_from
from wakeful.language.resolve.times import DAY, at, since_midnight, window_of
from wakeful.timing.clock_changes import wall_of
from wakeful.timing.timetable import TICK

JUST_PASSED = 300
"""In days. A start or an end with no year that is this far off has probably just passed."""


def with_period_as_bounds(facts: Facts) -> Facts:
    """Turn a period into a start and an end: "every hour tomorrow", "every day next week"."""
    facts = dict(facts)
    span: Facts = {s: facts.pop(s) for s in ("date", "period", "year") if s in facts}
    if "year" in span and len(months := facts.get("months", ())) > 1:
        if {1, 12} <= set(months):
            raise Invalid("Those months run into another year. Give the first and the last day.")
        start, end = (span | {"months": (each,)} for each in (min(months), max(months)))
        return {"start": start, "end": end | {"to_its_end": True}} | facts
    if "year" in span:
        span |= {s: facts.pop(s) for s in ("months", "monthdays") if s in facts}
    return {"start": span, "end": span | {"to_its_end": True}} | facts if span else facts


def with_bounds(facts: Facts, is_frequent: bool) -> Facts:
    """Move each time of day to where it applies: the start, the end, the window or the rule."""
    facts = dict(facts)
    if is_frequent and facts.get("start", {}).keys() == facts.get("end", {}).keys() == {"clocks"}:
        facts["window"] = (facts.pop("start")["clocks"][0], facts.pop("end")["clocks"][0])
    facts = with_period_as_bounds(facts)
    if is_frequent and "start" in facts and "clocks" in facts and "clocks" not in facts["start"]:
        facts["start"] = facts["start"] | {"clocks": facts.pop("clocks")}
    for bound in ("start", "end"):
        # In "every day starting Monday at 8", 8 is the time of every day.
        if not is_frequent and facts.keys().isdisjoint({"clocks", "cron"}):
            facts = only(facts.get(bound, {}), CLOCK_SLOTS) | facts
        if "clocks" in facts and "parts" in facts.get(bound, {}):  # "At 8pm, starting tonight."
            facts[bound] = {s: v for s, v in facts[bound].items() if s != "parts"}
    return facts


def start_of(facts: Facts, setting: Setting) -> datetime:
    """The instant after which the series starts. Even a past one sets an interval's phase."""
    if not (start := facts.get("start")):
        return setting.now
    if "delay" in start and not start["delay"].seconds and "clocks" in facts:
        first = at(add(setting.today, start["delay"]), timedelta(), setting)
    elif start.keys() & {"delay", *CLOCK_SLOTS}:
        first = instant_from(start, setting)
        if first == setting.now:
            return first
    else:
        first = at(bounds_of(start, setting.today)[0], timedelta(), setting)
    is_a_date = "months" in start and start.keys() & {"monthdays", "nth"} and "year" not in start
    if is_a_date and (first - setting.now).days > JUST_PASSED:
        return start_of(facts | {"start": start | {"year": first.year - 1}}, setting)
    return first - TICK


def end_of(facts: Facts, start: datetime, setting: Setting) -> datetime | None:
    """The latest instant at which the series may fire. An end day is included in full."""
    if span := facts.get("lasting"):
        wall = wall_of(start, setting.zone)
        same_time = at(add(wall.date(), span), since_midnight(wall.time()), setting)
        return same_time + timedelta(seconds=span.seconds)
    if not (end := facts.get("end")):
        return None
    if end.keys() & {"delay", *CLOCK_SLOTS}:
        is_only_a_time = end.keys() <= CLOCK_SLOTS
        return instant_from(end, replace(setting, now=start) if is_only_a_time else setting)
    first, last = bounds_of(end, _counted_from(end, start, setting))
    if "year" not in end and "months" in end and (first - setting.today).days > JUST_PASSED:
        raise Invalid(f"{first.day} {first:%B} has just passed. If you mean {first.year}, add it.")
    is_whole = first == last or "to_its_end" in end
    if first == last and "window" in facts:  # "From 10pm to 6am tonight"
        closes = window_of(facts["window"], replace(setting, notes=[]))[1]
        return at(last, max(closes, DAY - timedelta(seconds=1)), setting)
    return at(last + DAY if is_whole else first, timedelta(), setting) - timedelta(seconds=1)


def _counted_from(end: Facts, start: datetime, setting: Setting) -> date:
    """The day to count the end from: "starting Monday until Friday" ends the Friday after it."""
    follows_start = end.keys() in ({"weekdays"}, {"monthdays"})
    return (start + TICK).astimezone(setting.zone).date() if follows_start else setting.today

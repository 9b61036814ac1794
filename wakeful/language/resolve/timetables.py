"""Turns all the facts about a time into a timetable, with its start and its end."""

from calendar import day_name, month_name
from dataclasses import replace
from datetime import date, datetime, timedelta, tzinfo
from typing import Any

from wakeful.errors import Invalid
from wakeful.language.facts import (
    CLOCK_SLOTS,
    DAY_SLOTS,
    Facts,
    NotUnderstood,
    Setting,
    only,
    repeats,
    step_of,
    without,
)
from wakeful.language.parts.clocks import Clock
from wakeful.language.resolve.dates import add, bounds_of, instant_from, on_date
from wakeful.language.resolve.several import rule_of_all, single_times, with_what_all_share
from wakeful.language.resolve.times import DAY, HOUR, at, since_midnight, window_of
from wakeful.timing import Once, Recurrence, read_zone
from wakeful.timing.timetable import TICK, Timetable
from wakeful.timing.zones import wall_of
from wakeful.words import in_words

JUST_PASSED = 300
"""A start or end date with no year that is over this many days away has probably just passed."""

Options = dict[str, Any]
"""A wake-up's options, with the names and formats of the API's fields."""
LONGEST_APPOINTMENT = 4 * HOUR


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
        if "clocks" in facts and "parts" in facts.get(bound, {}):
            # In "at 8pm, starting tonight", "tonight" gives only the day.
            facts[bound] = {s: v for s, v in facts[bound].items() if s != "parts"}
    return facts


def start_of(facts: Facts, setting: Setting) -> datetime:
    """Return the instant after which the series starts. A past start still anchors an interval."""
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
    """Return the latest instant at which the series may fire. An end day is included in full."""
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
    if first == last and "window" in facts:
        # "From 10pm to 6am tonight" ends when its window closes, on the next day.
        closes = window_of(facts["window"], replace(setting, notes=[]))[1]
        return at(last, max(closes, DAY - timedelta(seconds=1)), setting)
    return at(last + DAY if is_whole else first, timedelta(), setting) - timedelta(seconds=1)


def _counted_from(end: Facts, start: datetime, setting: Setting) -> date:
    """Return the day to count the end from: "starting Monday until Friday" counts from Monday."""
    follows_start = end.keys() in ({"weekdays"}, {"monthdays"})
    return (start + TICK).astimezone(setting.zone).date() if follows_start else setting.today


def timetable_from(facts: Facts, setting: Setting) -> tuple[Timetable, Options]:
    facts = _at_start_of_window(marked_if_repeating(with_what_all_share(facts), setting), setting)
    own_zone, setting.zone = setting.zone, zone_of(facts, setting.zone)
    if facts.keys() <= {"zone", "same_time", "note"}:
        raise NotUnderstood("It names no time. Add one, such as 'at 9'.")
    if not repeats(facts):
        return _of_single_times(facts, setting, own_zone), {}
    facts = with_bounds(_with_season(facts, setting), is_frequent=step_of(facts) is not None)
    after = start_of(facts, setting)
    rule, parts = rule_of_all(facts, after, setting)
    timetable = Timetable(rule, after + TICK if after > setting.now else None, parts)
    return timetable, limits_of(facts, max(after, setting.now), setting)


def zone_of(facts: Facts, own: tzinfo) -> tzinfo:
    return read_zone(facts["zone"], own) if "zone" in facts else own


def limits_of(facts: Facts, start: datetime, setting: Setting) -> Options:
    end = end_of(facts, start, setting)
    limits = {"until": end and end.isoformat(), "max_runs": facts.get("count")}
    return {name: value for name, value in limits.items() if value is not None}


def marked_if_repeating(facts: Facts, setting: Setting) -> Facts:
    """Mark as repeating the times that imply it without "every", such as "Fridays until March"."""
    is_hourly = "minutes" in facts and facts.keys().isdisjoint({"every", "clocks"})
    if is_hourly and (repeats(facts) or "window" in facts):
        # "On the hour from 9 to 5" implies every hour.
        return facts | {"every": (1, "hour")}
    if "weeks_or_nth" in facts:
        return _every_nth_weekday(facts, setting)
    if "rolls" in facts and (repeats(facts) or _is_of_every_period(facts)):
        cadence = {} if repeats(facts) else {"every": (1, facts["of"])}
        return without(facts, {"rolls", "period"}) | cadence
    if repeats(facts) or facts.keys() & {"date", "delay", "iso"}:
        return facts
    # An end implies repetition, as in "at 8 and 20 for 7 days" or "Fridays until March".
    lasts = "lasting" in facts and facts["lasting"].rough_seconds > 86_400
    ends = "count" in facts or not DAY_SLOTS.isdisjoint(facts.get("end", {}))
    has_hour = {*facts, *facts.get("start", ()), *facts.get("end", ())} & CLOCK_SLOTS
    if (lasts or ends) and (has_hour or "weekdays" in facts) and "monthdays" not in facts:
        return facts | {"repeats": True}
    days = facts.get("weekdays") or facts.get("monthdays") or facts.get("nth", [()])[0]
    is_open = facts.keys().isdisjoint({"period", "year", "skip"})
    if len(days) > 1 and is_open and ("weekdays" in facts or "months" not in facts):
        if len(days) == 2:
            setting.notes.append("Those days repeat. For one of each, give their dates.")
        return facts | {"repeats": True}
    return facts


def _at_start_of_window(facts: Facts, setting: Setting) -> Facts:
    """Read a short window with no step, "Friday 12-1:30pm", as an appointment, due at its start."""
    edges = facts.get("window", (None,))
    if None in edges or step_of(facts) or "clocks" in facts or "others" in facts:
        return facts
    start, end = window_of(edges, replace(setting, notes=[]))
    if end - start > LONGEST_APPOINTMENT:
        return facts
    setting.notes.append("It is due at the start of that stretch of time.")
    return without(facts, {"window"}) | {
        "clocks": (Clock(*divmod(start.seconds // 60, 60), half="24"),)
    }


def _with_season(facts: Facts, setting: Setting) -> Facts:
    """Limit a rule such as "every Monday in June" to the current or next June."""
    months, is_by_date = facts.get("months", ()), facts.keys() & {"monthdays", "nth", "year"}
    if not months or is_by_date or facts.keys() & {"end", "lasting", "count", "each_year"}:
        return facts
    if facts.get("every") == (1, "year"):
        return without(facts, {"every"}) | {"repeats": True} if "weekdays" in facts else facts
    if "period" in facts:
        # In "in June and July this year", the period only gives the year.
        return without(facts, {"period"}) | {"year": facts["period"](setting.today)[0].year}
    year = setting.today.year + (months[-1] < setting.today.month)
    if months[1:]:
        raise Invalid(f"Those months could come once, or again. Add '{year}' or 'every year'.")
    setting.notes.append(
        f"It ends with {month_name[months[0]]} {year}. To go on, add 'every year'."
    )
    end = {"months": months, "year": year, "to_its_end": True}
    start = on_date(max(date(year, months[0], 1), setting.today))
    return {"start": start, "end": end} | without(facts, {"months"})


def _is_of_every_period(facts: Facts) -> bool:
    """Whether the day repeats, as "the first Monday of the month" does.

    "The end of the month" means only the coming one.
    """
    return "note" not in facts and facts["of"] != "year"


def _every_nth_weekday(facts: Facts, setting: Setting) -> Facts:
    """Read "every second Friday" as fortnightly or monthly, or refuse if nothing says which."""
    (n, day), rest = facts["weeks_or_nth"], without(facts, {"weeks_or_nth"})
    if "months" in facts or facts.get("every", (1, ""))[1] == "month":
        return without(rest, {"weekdays"}) | {"nth": ((n,), (day,))}
    if "start" not in facts and "every" not in facts:
        raise Invalid(
            f"That could be every {n} weeks or once a month. Write 'every {n} weeks on "
            f"{day_name[day]}', or add 'of the month'."
        )
    setting.notes.append(f"It is every {n} weeks. For once a month, add 'of the month'.")
    return rest | {"every": (n, "week")}


def _of_single_times(facts: Facts, setting: Setting, own_zone: tzinfo) -> Timetable:
    if facts.keys() - {"zone", "note"} == {"start"}:
        # A start with nothing else, as in "starting at 5pm", is a single time.
        facts = facts["start"]
    elif "start" in facts and facts.keys() - {"zone", "note", "start"} <= CLOCK_SLOTS:
        raise Invalid("Say how often, as in 'every day at 9 starting Friday', or give one time.")
    instants = sorted({_instant(each, setting, own_zone) for each in single_times(facts, setting)})
    if not instants:
        raise NotUnderstood("It names no time. Add one, such as 'at 9'.")
    if len(instants) == 1:
        return Timetable(Once(setting.zone, instants[0]))
    setting.notes.append("It fires once at each of its times. To go on, add 'every day'.")
    return Timetable(Recurrence.of_instants(instants, setting.zone))


def _instant(facts: Facts, setting: Setting, own_zone: tzinfo) -> datetime:
    instant = instant_from(facts, setting)
    own_today = setting.now.astimezone(own_zone).date()
    if facts.get("date") and not facts["date"].origin and own_today != setting.today:
        # "Tomorrow, Tokyo time" is the speaker's tomorrow, whatever the day is in Tokyo.
        on_own_day = {"date": replace(facts["date"], origin=on_date(own_today))}
        instant = instant_from(facts | on_own_day, setting)
        setting.notes.append(f"It is another day in {setting.zone}; the day was taken as yours.")
    if instant <= setting.now:
        raise Invalid(
            f"{in_words(instant, setting.zone)} is in the past. "
            f"It is now {in_words(setting.now, setting.zone)}."
        )
    return instant

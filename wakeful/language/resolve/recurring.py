"""Turns facts into a rule that repeats."""

from calendar import day_name
from collections.abc import Iterable
from dataclasses import replace
from datetime import datetime, timedelta
from typing import Any

from wakeful.errors import Invalid
from wakeful.language.facts import CLOCK_SLOTS, Facts, Setting, step_of, without
from wakeful.language.resolve.dates import bounds_of, check_monthdays
from wakeful.language.resolve.times import (
    DAY,
    HOUR,
    check_halves,
    since_midnight,
    time_of,
    times_of,
    window_of,
)
from wakeful.timing import Cron, Interval, Rule
from wakeful.timing.parts import ALL_DAYS, ALL_MONTHS, WORKDAYS, Parts
from wakeful.timing.timetable import TICK
from wakeful.timing.zones import wall_of

MINUTE = timedelta(minutes=1)
LONGEST_INTERVAL = 1000
MOST_DAYS_LEFT_OUT = 62
DAY_FILTERS = {"weekdays", "monthdays", "nth", "months", "office", "but"}


Made = tuple[Rule, Parts | None]
"""A rule and its parts. The parts are None for a rule given as cron, and for an `Interval`."""


def rule_from(facts: Facts, start: datetime, setting: Setting) -> Made:
    """Build a repeating rule whose first time is after `start`."""
    if "cron" in facts:
        return Cron.from_spec(facts["cron"], setting.zone), None
    check_monthdays(facts)
    count, unit = facts.get("every", (1, ""))
    if not 0 < count < 1e9:
        raise Invalid("An interval must be above zero, such as 'every 5 minutes'.")
    if count % 1 and unit in ("day", "week"):
        facts = facts | {"every": (count * (24 if unit == "day" else 168), "hour")}
    if (step := step_of(facts)) is not None:
        return _stepped_rule(facts, timedelta(seconds=max(step, 1)), start, setting)
    if count % 1 or count > LONGEST_INTERVAL:
        raise Invalid(f"Give a whole number of {unit}s, up to {LONGEST_INTERVAL:,}.")
    return _calendar_rule(facts, int(count), unit, start, setting)


def _stepped_rule(facts: Facts, step: timedelta, start: datetime, setting: Setting) -> Made:
    """Build a rule whose step is given in hours, minutes or seconds."""
    is_filtered = not DAY_FILTERS.isdisjoint(facts) or bool(facts.keys() & {"window", "parts"})
    has_first = bool(facts.get("start", {}).keys() & {"clocks", "delay"})
    if len(facts.get("clocks", ())) * step == DAY:
        # In "every 8 hours: at 6am, 2pm and 10pm", the listed times say it all.
        return _calendar_rule(without(facts, {"every"}), 1, "day", start, setting)
    if "clocks" in facts:
        raise Invalid("It has an interval and a time. Write 'starting at 9' or 'from 9 to 17'.")
    divides = not (HOUR % step if step < HOUR else DAY % step or step % HOUR) and not step % MINUTE
    if not is_filtered and "minutes" not in facts and (has_first or not divides):
        is_stated = start > setting.now or (has_first and start < setting.now)
        first = start + TICK if is_stated else setting.now + step
        return Interval(setting.zone, first, step), None
    if step % MINUTE or step > DAY or (DAY % step and "window" not in facts):
        raise Invalid("That interval drifts through the day. Add a window, as in 'from 9 to 17'.")
    first_time, last_time = _window(facts, setting)
    offsets = [minute * MINUTE for minute in facts.get("minutes", [0])]
    if max(offsets) >= min(step, HOUR):
        raise Invalid("Minutes past the hour go with hours, as in 'every hour at 15 past'.")
    origin = first_time - first_time % HOUR if "minutes" in facts else first_time
    steps = (origin + n * step for n in range((last_time - origin) // step + 1))
    times = {each + offset for each in steps for offset in offsets}
    times = {each % DAY for each in times if first_time <= each <= last_time}
    parts = Parts(
        times=_minutes(times),
        step_seconds=round(step.total_seconds()),
        window=(first_time // MINUTE, last_time % DAY // MINUTE) if "window" in facts else (),
        past_the_hour=tuple(facts.get("minutes", ())),
    )
    return _made(_on_days(parts, facts, setting), start, setting)


def _minutes(times: Iterable[timedelta]) -> tuple[int, ...]:
    return tuple(sorted({each % DAY // MINUTE for each in times}))


def _made(parts: Parts, start: datetime, setting: Setting) -> Made:
    return parts.rule(setting.zone, start, setting.anchor), parts


def _window(facts: Facts, setting: Setting) -> tuple[timedelta, timedelta]:
    if "window" in facts:
        return window_of(facts["window"], setting)
    if "parts" in facts:
        raise Invalid("Give the hours, as in 'every hour from 6pm to 10pm'.")
    return timedelta(), DAY - MINUTE


def _calendar_rule(facts: Facts, count: int, unit: str, start: datetime, setting: Setting) -> Made:
    """Build a rule that repeats by days, weeks, months, quarters or years."""
    if facts.keys() & {"window", "minutes"}:
        raise Invalid("Give a time, as in 'every day at 9', or a step: 'every hour from 9 to 17'.")
    if "needs_weekday" in facts and facts.keys().isdisjoint({"weekdays", "start"}):
        raise Invalid("Biweekly has two meanings. Write 'every 2 weeks', or name the days.")
    begins = wall_of(start + TICK, setting.zone)
    is_bare = facts.keys().isdisjoint({*CLOCK_SLOTS, *DAY_FILTERS, "start"})
    if count > 1 and unit in ("day", "week") and is_bare and not setting.usual_times:
        # An interval with no time of day counts from now.
        days = count * (1 if unit == "day" else 7)
        parts = Parts(times=_minutes([since_midnight(begins.time())]), interval=days)
        return _made(parts, start + (days - 0.5) * DAY, setting)
    check_halves(facts, setting)
    times = times_of(facts, setting)
    if max(times) >= DAY and not DAY_FILTERS.isdisjoint(facts) and "parts" in facts:
        raise Invalid("That hour of the night is in the next day. Name that day, and give am.")
    parts = Parts(times=_minutes(times), unit=unit or "day", interval=count)
    parts = _on_days(parts, facts, setting)
    _check_how_often(facts, parts)
    if unit in ("month", "year") and not (parts.positions or setting.anchor):
        # "Every 6 months" counts from the start, so it is next due six months later.
        setting.anchor = begins.date()
    return _made(_with_default_day(parts, facts, begins, setting), start, setting)


def _on_days(parts: Parts, facts: Facts, setting: Setting) -> Parts:
    if "weekdays" in facts and facts.keys() & {"monthdays", "nth"}:
        raise Invalid("It has both weekdays and days of the month. Keep one of the two.")
    usual = WORKDAYS if "office" in facts and "daily" not in facts else ALL_DAYS
    positions, weekdays = facts.get("nth") or (
        facts.get("monthdays", ()),
        facts.get("weekdays", usual),
    )
    months = tuple(sorted(facts.get("months", ALL_MONTHS)))
    parts = replace(parts, positions=positions, weekdays=weekdays, months=months)
    has_its_days = positions or parts.step_seconds or facts.keys() & {"weekdays", "daily", "parts"}
    if "months" in facts and not has_its_days:
        raise Invalid("Say on which day of that month, as in 'every year on 3 May'.")
    for exception in facts.get("but", ()):
        parts = _leave_out(parts, exception, setting)
    if not (parts.weekdays and parts.months and parts.times):
        raise Invalid("Its exceptions leave no time at all.")
    return parts


def _leave_out(parts: Parts, exception: Facts, setting: Setting) -> Parts:
    if exception.keys() == {"weekdays"} and not parts.positions:
        return _without(parts, "weekdays", exception["weekdays"])
    if exception.keys() == {"months"}:
        return _without(parts, "months", exception["months"])
    if exception.keys() == {"clocks"}:
        return _without(parts, "times", _minutes([time_of(exception["clocks"][0], setting)]))
    if exception.keys() <= {"monthdays", "nth", "period", "rolls", "of"} and (
        "rolls" in exception or "period" not in exception
    ):
        return _without_days_of_month(parts, exception)
    if exception.keys() == {"weekdays"}:
        raise _cannot_be_kept()
    days = exception.get("monthdays") or exception.get("nth", [()])[0]
    if len(days) > 1:
        pool = exception.get("nth", ((), ALL_DAYS))[1]
        for day in days:
            parts = _leave_out(
                parts, without(exception, {"monthdays"}) | {"nth": ((day,), pool)}, setting
            )
        return parts
    first = bounds_of(exception.get("start", exception), setting.today)[0]
    last = bounds_of(
        exception.get("end", exception), first if "end" in exception else setting.today
    )[1]
    if not 0 <= (last - first).days <= MOST_DAYS_LEFT_OUT:
        raise _cannot_be_kept()
    if "months" in exception.get("start", exception):
        setting.notes.append(f"{first.day} {first:%B} is left out in {first.year} only.")
    stretch = (first + n * DAY for n in range((last - first).days + 1))
    dates = {f"{day:%Y%m%d}" for day in stretch if day.weekday() in parts.weekdays}
    return replace(parts, except_dates=tuple(sorted({*parts.except_dates, *dates})))


def _without_days_of_month(parts: Parts, exception: Facts) -> Parts:
    """Remove days of the month: every Wednesday but the first becomes the second to the fifth."""
    unwanted, pool = exception.get("nth") or (exception["monthdays"], ALL_DAYS)
    is_one_end = min(unwanted) > 0 or max(unwanted) < 0
    if pool != parts.weekdays or parts.interval > 1 or not (is_one_end or parts.positions):
        raise _cannot_be_kept()
    most, sign = min(31, 5 * len(pool)), 1 if unwanted[0] > 0 else -1
    had = parts.positions or [sign * n for n in range(1, most + 1)]
    left = tuple(n for n in had if n not in unwanted)
    if not left or left == parts.positions:
        raise _cannot_be_kept()
    return replace(parts, unit="month", positions=left)


def _cannot_be_kept() -> Invalid:
    return Invalid(
        "That exception can't be kept. Leave out weekdays, months, or dates up to "
        f"{MOST_DAYS_LEFT_OUT} days apart."
    )


def _without(parts: Parts, name: str, unwanted: Iterable[int]) -> Parts:
    """Move these weekdays, months or times to the exceptions."""
    had, exceptions = set(getattr(parts, name)), set(getattr(parts, f"except_{name}"))
    changes: Any = {
        name: tuple(sorted(had.difference(unwanted))),
        f"except_{name}": tuple(sorted(exceptions | had.intersection(unwanted))),
    }
    return replace(parts, **changes)


def _with_default_day(parts: Parts, facts: Facts, begins: datetime, setting: Setting) -> Parts:
    """Fill in a missing day: a weekly, monthly or yearly rule takes it from its start."""
    unit, has_weekdays = parts.unit, parts.weekdays != ALL_DAYS and not parts.positions
    if unit == "week" and parts.positions in ((1,), (-1,)):
        # The start or end of a week, as in "at the end of every week", is Monday or Friday.
        day = 0 if parts.positions == (1,) else 4
        setting.notes.append(f"That part of the week was taken as {day_name[day]}.")
        return replace(parts, positions=(), weekdays=(day,))
    if (unit == "week" and parts.positions) or (
        unit in ("month", "quarter", "year") and has_weekdays
    ):
        raise Invalid("Say which day, as in 'the first Monday of every month'.")
    if unit == "quarter":
        positions = parts.positions or (begins.day if "start" in facts else 1,)
        months = parts.months
        if months == ALL_MONTHS and "start" in facts:
            months = ALL_MONTHS[(begins.month - 1) % 3 :: 3]
        elif months == ALL_MONTHS:
            months = ALL_MONTHS[2::3] if positions[0] < 0 else ALL_MONTHS[::3]
            setting.notes.append(
                "Quarters were taken to start in January, April, July and October."
            )
        interval = 1 if parts.interval == 1 else parts.interval * 3
        return replace(parts, unit="month", positions=positions, months=months, interval=interval)
    if unit == "year" and parts.positions and parts.months == ALL_MONTHS:
        return replace(parts, months=(12,) if parts.positions[0] < 0 else (1,))
    if unit == "day" or has_weekdays or parts.positions or (unit == "week" and "weekdays" in facts):
        return parts
    setting.notes.append(f"No day was given, so it follows {begins:%A} {begins.day} {begins:%B}.")
    if unit == "week":
        return replace(parts, weekdays=(begins.weekday(),))
    months = (begins.month,) if unit == "year" else parts.months
    return replace(parts, positions=(begins.day,), months=months)


def _check_how_often(facts: Facts, parts: Parts) -> None:
    if "times_per" not in facts:
        return
    count, unit = facts["times_per"]
    days = len(parts.positions or facts.get("weekdays", ()) * (unit == "week"))
    days *= len(parts.months) if unit == "year" else 1
    given = len(parts.times) * (1 if unit in ("day", "workday") else days)
    if given != count or (unit == "day" and CLOCK_SLOTS.isdisjoint(facts)):
        raise Invalid(f"Name all {count} times, as in 'twice a day at 9am and 5pm'.")

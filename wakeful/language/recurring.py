"""From facts to a rule that repeats."""

from collections.abc import Iterable
from dataclasses import replace
from datetime import datetime, timedelta
from typing import Any

from wakeful.errors import Invalid
from wakeful.language.dates import check_monthdays, dates_of
from wakeful.language.facts import CLOCK_SLOTS, Facts, Setting, step_of
from wakeful.language.parts.days import ALL_DAYS, WORKDAYS
from wakeful.language.times import DAY, HOUR, since_midnight, time_of, times_of, window_of
from wakeful.timing import Cron, Interval, Rule
from wakeful.timing.clock_changes import wall_of
from wakeful.timing.parts import ALL_MONTHS, Parts
from wakeful.timing.timetable import TICK

MINUTE = timedelta(minutes=1)
LONGEST_INTERVAL = 1000
DAY_FILTERS = {"weekdays", "monthdays", "nth", "months", "office", "but"}


Made = tuple[Rule, Parts | None]
"""A rule, and its parts unless it was given as cron or is a true interval."""


def rule_from(facts: Facts, start: datetime, setting: Setting) -> Made:
    """The rule's first time is after `start`."""
    if "cron" in facts:
        return Cron.from_spec(facts["cron"], setting.zone), None
    check_monthdays(facts)
    count, unit = facts.get("every", (1, ""))
    if not 0 < count < 1e9:
        raise Invalid("An interval is above zero, such as 'every 5 minutes'.")
    if count % 1 and unit in ("day", "week"):
        facts = facts | {"every": (count * (24 if unit == "day" else 168), "hour")}
    if (step := step_of(facts)) is not None:
        return _frequent(facts, timedelta(seconds=max(step, 1)), start, setting)
    if count % 1 or count > LONGEST_INTERVAL:
        raise Invalid(f"Give a whole number of {unit}s, up to {LONGEST_INTERVAL:,}.")
    return _calendar(facts, int(count), unit, start, setting)


def _frequent(facts: Facts, step: timedelta, start: datetime, setting: Setting) -> Made:
    is_filtered = not DAY_FILTERS.isdisjoint(facts) or bool(facts.keys() & {"window", "parts"})
    has_first = bool(facts.get("start", {}).keys() & {"clocks", "delay"})
    if "clocks" in facts:
        raise Invalid("It has an interval and a time. Write 'starting at 9' or 'from 9 to 17'.")
    divides = not (HOUR % step if step < HOUR else DAY % step or step % HOUR) and not step % MINUTE
    if not is_filtered and "minutes" not in facts and (has_first or not divides):
        first = start + TICK if start > setting.now else setting.now + step
        return Interval(setting.zone, first, step), None
    if step % MINUTE or step > DAY or (DAY % step and "window" not in facts):
        raise Invalid("That interval drifts through the day. Add a window, as in 'from 9 to 17'.")
    first_time, last_time = _window(facts, setting)
    offsets = [minute * MINUTE for minute in facts.get("minutes", [0])]
    if max(offsets) >= min(step, HOUR):
        raise Invalid("Minutes past the hour go with hours, as in 'every hour at 15 past'.")
    steps = [first_time + n * step for n in range((last_time - first_time) // step + 1)]
    times = {
        (each + offset) % DAY for each in steps for offset in offsets if each + offset <= last_time
    }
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


def _calendar(facts: Facts, count: int, unit: str, start: datetime, setting: Setting) -> Made:
    if facts.keys() & {"window", "minutes"}:
        raise Invalid("Give a time, as in 'every day at 9', or a step: 'every hour from 9 to 17'.")
    if "needs_weekday" in facts and "weekdays" not in facts:
        raise Invalid("Biweekly has two meanings. Write 'every 2 weeks', or name the days.")
    begins = wall_of(start + TICK, setting.zone)
    is_bare = facts.keys().isdisjoint({*CLOCK_SLOTS, *DAY_FILTERS, "start"})
    if count > 1 and unit in ("day", "week") and is_bare and not setting.usual_times:
        # An interval with no time of day counts from now.
        days = count * (1 if unit == "day" else 7)
        parts = Parts(times=_minutes([since_midnight(begins.time())]), interval=days)
        return _made(parts, start + (days - 0.5) * DAY, setting)
    times = times_of(facts, setting)
    if max(times) >= DAY and not DAY_FILTERS.isdisjoint(facts) and "parts" in facts:
        raise Invalid("That hour of the night is in the next day. Name that day, and give am.")
    parts = Parts(times=_minutes(times), unit=unit or "day", interval=count)
    parts = _on_days(parts, facts, setting)
    _check_how_often(facts, parts)
    return _made(_completed(parts, begins, setting), start, setting)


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
    if (
        "months" in facts
        and not (positions or facts.keys() & {"weekdays", "daily", "parts"})
        and not parts.step_seconds
    ):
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
    if exception.keys() & {"date", "months", "period", "skip"} and "rolls" not in exception:
        day = dates_of(exception, setting.today)[0]
        setting.notes.append(f"{day.day} {day:%B} is left out in {day.year} only.")
        return replace(parts, except_dates=tuple(sorted({*parts.except_dates, f"{day:%Y%m%d}"})))
    raise Invalid("That exception can't be kept. Leave out weekdays, months or single dates.")


def _without(parts: Parts, name: str, unwanted: Iterable[int]) -> Parts:
    """Move these weekdays, months or times to the exceptions."""
    had, exceptions = set(getattr(parts, name)), set(getattr(parts, f"except_{name}"))
    changes: Any = {
        name: tuple(sorted(had.difference(unwanted))),
        f"except_{name}": tuple(sorted(exceptions | had.intersection(unwanted))),
    }
    return replace(parts, **changes)


def _completed(parts: Parts, begins: datetime, setting: Setting) -> Parts:
    """A week, a month or a year with no day named takes that of its start."""
    unit, has_weekdays = parts.unit, parts.weekdays != ALL_DAYS and not parts.positions
    if (unit == "week" and parts.positions) or (
        unit in ("month", "quarter", "year") and has_weekdays
    ):
        raise Invalid("Say which day, as in 'the first Monday of every month'.")
    if unit == "quarter":
        positions = parts.positions or (1,)
        months = ALL_MONTHS[2::3] if positions[0] < 0 else ALL_MONTHS[::3]
        setting.notes.append("Quarters were taken to start in January, April, July and October.")
        interval = 1 if parts.interval == 1 else parts.interval * 3
        return replace(parts, unit="month", positions=positions, months=months, interval=interval)
    if unit == "year" and parts.positions and parts.months == ALL_MONTHS:
        return replace(parts, months=(12,) if parts.positions[0] < 0 else (1,))
    if unit == "day" or has_weekdays or parts.positions:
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
    days = len(parts.positions or facts.get("weekdays", ()))
    given = len(parts.times) * (1 if unit in ("day", "workday") else days)
    if given != count or (unit == "day" and CLOCK_SLOTS.isdisjoint(facts)):
        raise Invalid(f"Name all {count} times, as in 'twice a day at 9am and 5pm'.")

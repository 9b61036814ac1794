"""From facts to a rule that repeats."""

from dataclasses import replace
from datetime import datetime, timedelta

from schedules.language.bounds import TICK
from schedules.language.dates import check_monthdays, dates_of
from schedules.language.facts import CLOCK_SLOTS, Facts, Setting, step_of
from schedules.language.parts.days import ALL_DAYS, WORKDAYS
from schedules.language.patterns import ALL_MONTHS, Pattern
from schedules.language.times import DAY, HOUR, since_midnight, time_of, times_of, window_of
from wakeful.errors import Invalid
from wakeful.timing import Cron, Interval, Rule
from wakeful.timing.clock_changes import wall_of

MINUTE = timedelta(minutes=1)
LONGEST_INTERVAL = 1000
DAY_FILTERS = {"weekdays", "monthdays", "nth", "months", "office", "but"}


def rule_from(facts: Facts, start: datetime, setting: Setting) -> Rule:
    """Its first time is after `start`."""
    if "cron" in facts:
        return Cron.from_spec(facts["cron"], setting.zone)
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


def _frequent(facts: Facts, step: timedelta, start: datetime, setting: Setting) -> Rule:
    is_filtered = not DAY_FILTERS.isdisjoint(facts) or bool(facts.keys() & {"window", "parts"})
    has_first = bool(facts.get("start", {}).keys() & {"clocks", "delay"})
    if "clocks" in facts:
        raise Invalid("It has an interval and a time. Write 'starting at 9' or 'from 9 to 17'.")
    divides = not (HOUR % step if step < HOUR else DAY % step or step % HOUR) and not step % MINUTE
    if not is_filtered and "minutes" not in facts and (has_first or not divides):
        first = start + TICK if start > setting.now else setting.now + step
        return Interval(setting.zone, first, step)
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
    pattern = _on_days(Pattern(sorted(times), follows_clock=True), facts, setting)
    return pattern.rule(setting, start)


def _window(facts: Facts, setting: Setting) -> tuple[timedelta, timedelta]:
    if "window" in facts:
        return window_of(facts["window"], setting)
    if "parts" in facts:
        raise Invalid("Give the hours, as in 'every hour from 6pm to 10pm'.")
    return timedelta(), DAY - MINUTE


def _calendar(facts: Facts, count: int, unit: str, start: datetime, setting: Setting) -> Rule:
    if facts.keys() & {"window", "minutes"}:
        raise Invalid("Give a time, as in 'every day at 9', or a step: 'every hour from 9 to 17'.")
    if "needs_weekday" in facts and "weekdays" not in facts:
        raise Invalid("Biweekly has two meanings. Write 'every 2 weeks', or name the days.")
    begins = wall_of(start + TICK, setting.zone)
    is_bare = facts.keys().isdisjoint({*CLOCK_SLOTS, *DAY_FILTERS, "start"})
    if count > 1 and unit in ("day", "week") and is_bare and not setting.usual_times:
        # An interval with no time of day counts from now.
        pattern = Pattern(
            [since_midnight(begins.time())], interval=count * (1 if unit == "day" else 7)
        )
        return pattern.rule(setting, start + (pattern.interval - 0.5) * DAY)
    times = times_of(facts, setting)
    if max(times) >= DAY and not DAY_FILTERS.isdisjoint(facts) and "parts" in facts:
        raise Invalid("That hour of the night is in the next day. Name that day, and give am.")
    pattern = Pattern([each % DAY for each in times], unit=unit or "day", interval=count)
    pattern = _on_days(pattern, facts, setting)
    _check_how_often(facts, pattern)
    return _completed(pattern, begins, setting).rule(setting, start)


def _on_days(pattern: Pattern, facts: Facts, setting: Setting) -> Pattern:
    if "weekdays" in facts and facts.keys() & {"monthdays", "nth"}:
        raise Invalid("It has both weekdays and days of the month. Keep one of the two.")
    usual = WORKDAYS if "office" in facts and "daily" not in facts else ALL_DAYS
    positions, weekdays = facts.get("nth") or (
        facts.get("monthdays", ()),
        facts.get("weekdays", usual),
    )
    pattern = replace(pattern, positions=positions, weekdays=weekdays)
    pattern.months = tuple(sorted(facts.get("months", ALL_MONTHS)))
    if (
        "months" in facts
        and not (positions or facts.keys() & {"weekdays", "daily", "parts"})
        and not pattern.follows_clock
    ):
        raise Invalid("Say on which day of that month, as in 'every year on 3 May'.")
    for exception in facts.get("but", ()):
        _leave_out(pattern, exception, setting)
    if not (pattern.weekdays and pattern.months and pattern.times):
        raise Invalid("Its exceptions leave no time at all.")
    return pattern


def _leave_out(pattern: Pattern, exception: Facts, setting: Setting) -> None:
    if exception.keys() == {"weekdays"} and not pattern.positions:
        pattern.weekdays = tuple(d for d in pattern.weekdays if d not in exception["weekdays"])
    elif exception.keys() == {"months"}:
        pattern.months = tuple(m for m in pattern.months if m not in exception["months"])
    elif exception.keys() == {"clocks"}:
        pattern.times = [t for t in pattern.times if t != time_of(exception["clocks"][0], setting)]
    elif exception.keys() & {"date", "months", "period", "skip"} and "rolls" not in exception:
        pattern.excluded += (days := dates_of(exception, setting.today)[:1])
        setting.notes.append(f"{days[0].day} {days[0]:%B} is left out in {days[0].year} only.")
    else:
        raise Invalid("That exception can't be kept. Leave out weekdays, months or single dates.")


def _completed(pattern: Pattern, begins: datetime, setting: Setting) -> Pattern:
    """A week, a month or a year with no day named takes that of its start."""
    unit, has_weekdays = pattern.unit, pattern.weekdays != ALL_DAYS and not pattern.positions
    if (unit == "week" and pattern.positions) or (
        unit in ("month", "quarter", "year") and has_weekdays
    ):
        raise Invalid("Say which day, as in 'the first Monday of every month'.")
    if unit == "quarter":
        positions = pattern.positions or (1,)
        months = ALL_MONTHS[2::3] if positions[0] < 0 else ALL_MONTHS[::3]
        setting.notes.append("Quarters were taken to start in January, April, July and October.")
        interval = 1 if pattern.interval == 1 else pattern.interval * 3
        return replace(pattern, unit="month", positions=positions, months=months, interval=interval)
    if unit == "year" and pattern.positions and pattern.months == ALL_MONTHS:
        return replace(pattern, months=(12,) if pattern.positions[0] < 0 else (1,))
    if unit == "day" or has_weekdays or pattern.positions:
        return pattern
    setting.notes.append(f"No day was given, so it follows {begins:%A} {begins.day} {begins:%B}.")
    if unit == "week":
        return replace(pattern, weekdays=(begins.weekday(),))
    months = (begins.month,) if unit == "year" else pattern.months
    return replace(pattern, positions=(begins.day,), months=months)


def _check_how_often(facts: Facts, pattern: Pattern) -> None:
    if "times_per" not in facts:
        return
    count, unit = facts["times_per"]
    days = len(pattern.positions or facts.get("weekdays", ()))
    given = len(pattern.times) * (1 if unit in ("day", "workday") else days)
    if given != count or (unit == "day" and CLOCK_SLOTS.isdisjoint(facts)):
        raise Invalid(f"Name all {count} times, as in 'twice a day at 9am and 5pm'.")

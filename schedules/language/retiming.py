"""A new time of day for a rule, on the days that it has."""

from dataclasses import replace
from datetime import datetime, time

from schedules.language.facts import Facts, Setting
from schedules.language.patterns import Pattern
from schedules.language.times import at, times_of
from wakeful.errors import Invalid
from wakeful.timing import Cron, Once, Recurrence, Rule
from wakeful.timing.clock_changes import wall_of

MOST_USUAL_TIMES = 4


def usual_times(rule: Rule, now: datetime) -> tuple[time, ...]:
    """Its times of day, if it has a few fixed ones."""
    coming = [rule.at] if isinstance(rule, Once) else rule.upcoming(now, 2 * MOST_USUAL_TIMES)
    times = {wall_of(each, rule.zone).time().replace(microsecond=0) for each in coming}
    return tuple(sorted(times)) if len(times) <= MOST_USUAL_TIMES else ()


def at_other_times(rule: Rule, facts: Facts, setting: Setting) -> Rule:
    """On the same days."""
    times = times_of(facts, setting)
    if isinstance(rule, Once) and len(times) == 1:
        return Once(setting.zone, at(wall_of(rule.at, rule.zone).date(), times[0], setting))
    daily = Pattern(times).rule(setting, setting.now)
    if isinstance(rule, Cron) and isinstance(daily, Cron) and setting.usual_times:
        days = rule.spec.split()[2:] or rule.fields[2:]
        return Cron.from_spec(" ".join([*daily.fields[:2], *days]), setting.zone)
    if (
        isinstance(rule, Recurrence)
        and len(times) == len(rule.patterns) == len(setting.usual_times) == 1
    ):
        hour, minute = divmod(times[0].seconds // 60, 60)
        parts = rule.patterns[0].parts | {"BYHOUR": str(hour), "BYMINUTE": str(minute)}
        text = ";".join(f"{name}={value}" for name, value in parts.items())
        return replace(rule, zone=setting.zone, patterns=(replace(rule.patterns[0], text=text),))
    raise Invalid("Say the whole of the new time, as in 'every weekday at 10'.")

"""From facts to a single time."""

from datetime import date, datetime, timedelta

from wakeful.errors import Invalid
from wakeful.language.dates import add, dates_of
from wakeful.language.facts import BOUND_SLOTS, CLOCK_SLOTS, DAY_SLOTS, Facts, Setting
from wakeful.language.times import DAY, HOUR, at, since_midnight, times_of
from wakeful.timing import parse_instant
from wakeful.timing.clock_changes import wall_of


def instant_from(facts: Facts, setting: Setting) -> datetime:
    """It may be in the past: the caller says so."""
    _check_is_single(facts)
    if "iso" in facts:
        return parse_instant(facts["iso"], setting.zone, setting.now).instant
    if "delay" in facts:
        return _after_delay(facts, setting)
    since, *others = times_of(facts, setting)
    if others:
        raise Invalid("It has several times of day. Set a schedule for each, or add 'every day'.")
    days = _days(facts, setting)
    if since < timedelta():  # "Five to midnight" is late in the day that is named.
        since += DAY
    elif _is_at_midnight(facts) and not DAY_SLOTS.isdisjoint(facts) and since < DAY:
        if days[0] != setting.today:
            raise Invalid(
                f"Midnight could start or end {days[0]:%A}. Write 'at 00:00' or 'at 23:59'."
            )
        since += DAY
    if days == [setting.today] and since >= DAY:  # "Tonight at 2", said at 1.
        days = [setting.today - DAY, setting.today] if _is_small_hours(setting) else days
    instants = [at(day, since, setting) for day in days]
    if instants[-1] <= setting.now and _may_be_evening(facts, days, setting):
        setting.notes[:] = ["That hour of the morning has passed, so it is the evening."]
        instants.append(at(days[0], since + 12 * HOUR, setting))
    return next((instant for instant in instants if instant > setting.now), instants[0])


def _days(facts: Facts, setting: Setting) -> list[date]:
    if DAY_SLOTS.isdisjoint(facts):
        return [setting.today + n * DAY for n in (-1, 0, 1, 2)]
    if "same_time" in facts and facts.keys() & DAY_SLOTS == {"period"}:
        first, last = facts["period"](setting.today)
        if (last - first).days == 6:
            return [first + setting.today.weekday() * DAY]
    return dates_of(facts, setting.today)


def _after_delay(facts: Facts, setting: Setting) -> datetime:
    span = facts["delay"]
    day = add(setting.today, span)
    if "weekdays" in facts:
        if span.days % 7 or span.months or len(facts["weekdays"]) > 1:
            if day.weekday() not in facts["weekdays"]:
                raise Invalid(f"That many days from now is a {day:%A}. Keep one of the two.")
        else:
            day += (facts["weekdays"][0] - day.weekday()) * DAY
    if facts.keys() & {*CLOCK_SLOTS, "weekdays"}:
        return instant_from(
            {s: facts[s] for s in CLOCK_SLOTS & facts.keys()} | on_date(day), setting
        )
    start = setting.now
    if day != setting.today:
        start = at(day, since_midnight(wall_of(setting.now, setting.zone).time()), setting)
    return start + timedelta(seconds=span.seconds)


def on_date(day: date) -> Facts:
    return {"year": day.year, "months": (day.month,), "monthdays": (day.day,)}


def _check_is_single(facts: Facts) -> None:
    if "window" in facts:
        raise Invalid("That is a stretch of time. Give one time in it, or add 'every 30 minutes'.")
    if not BOUND_SLOTS.isdisjoint(facts):
        raise Invalid("Say how often, as in 'every day at 9 until Friday', or give one time.")
    positions, _ = facts.get("nth", ((), ()))
    if max(len(facts.get("weekdays", ())), len(facts.get("monthdays", ())), len(positions)) > 1:
        raise Invalid("It names several days. Put 'every' before them, or set a schedule for each.")


def _is_at_midnight(facts: Facts) -> bool:
    return any(clock.half == "midnight" and not clock.shift for clock in facts.get("clocks", ()))


def _is_small_hours(setting: Setting) -> bool:
    return setting.now.astimezone(setting.zone).hour < 6


def _may_be_evening(facts: Facts, days: list[date], setting: Setting) -> bool:
    """As "today at 8" is, once 08:00 is over."""
    is_bare = all(not clock.half and 7 <= clock.hour <= 11 for clock in facts.get("clocks", ()))
    return is_bare and "clocks" in facts and "parts" not in facts and days == [setting.today]

"""From facts to a single time."""

from dataclasses import replace
from datetime import date, datetime, timedelta

from wakeful.errors import Invalid
from wakeful.language.facts import BOUND_SLOTS, CLOCK_SLOTS, DAY_SLOTS, Facts, Setting
from wakeful.language.resolve.dates import add, dates_of, same_day_in
from wakeful.language.resolve.times import DAY, HOUR, NEAR, at, since_midnight, times_of
from wakeful.timing import parse_instant
from wakeful.timing.clock_changes import wall_of


def instant_from(facts: Facts, setting: Setting) -> datetime:
    """The instant that the facts name. It may be in the past, which the caller must check."""
    if facts.keys() - {"zone"} == {"minutes"} and len(facts["minutes"]) == 1:  # "At quarter past"
        past = since_midnight(wall_of(setting.now, setting.zone).time())
        return setting.now + ((timedelta(minutes=facts["minutes"][0]) - past) % HOUR or HOUR)
    _check_is_single(facts)
    if "iso" in facts:
        return parse_instant(facts["iso"], setting.zone, setting.now).instant
    if "delay" in facts:
        return _after_delay(facts, setting)
    (since,) = times_of(_with_the_nearer_half(facts, setting), setting)
    days = _days(facts, setting)
    if since < timedelta() and facts["clocks"][0].half == "midnight":  # "Five to midnight"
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


def _with_the_nearer_half(facts: Facts, setting: Setting) -> Facts:
    """If no day, am or pm is given, prefer a time soon: at 23:28, "at 11:30" is in two minutes."""
    if facts.keys() - {"zone", "note", "deadline"} != {"clocks"} or facts["clocks"][0].half:
        return facts
    (clock,), now = facts["clocks"], since_midnight(wall_of(setting.now, setting.zone).time())
    said = timedelta(hours=clock.hour, minutes=clock.minute + clock.shift)
    coming = now + ((said - now) % (12 * HOUR) or 12 * HOUR)
    if coming - now > NEAR:
        return facts
    half = "pm" if (coming - timedelta(minutes=clock.shift)) % DAY >= 12 * HOUR else "am"
    setting.notes.append(f"{clock.hour}:{clock.minute:02} was taken as {half}, which comes first.")
    return facts | {"clocks": (replace(clock, half=half),)}


def _days(facts: Facts, setting: Setting) -> list[date]:
    if DAY_SLOTS.isdisjoint(facts):
        return [setting.today + n * DAY for n in (-1, 0, 1, 2)]
    if "same_time" in facts and facts.keys() & DAY_SLOTS == {"period"}:
        first, last = facts["period"](setting.today)
        return [same_day_in(first, last, setting.today) if first < last else first]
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
    if any(len(facts.get(slot, ())) > 1 for slot in ("weekdays", "monthdays", "clocks", "parts")):
        raise Invalid("It names several times where one is needed. Keep one.")


def _is_at_midnight(facts: Facts) -> bool:
    return any(clock.half == "midnight" and not clock.shift for clock in facts.get("clocks", ()))


def _is_small_hours(setting: Setting) -> bool:
    return setting.now.astimezone(setting.zone).hour < 6


def _may_be_evening(facts: Facts, days: list[date], setting: Setting) -> bool:
    """Whether the hour could mean pm, as "today at 8" does once 08:00 has passed."""
    is_bare = all(not clock.half and 7 <= clock.hour <= 11 for clock in facts.get("clocks", ()))
    return is_bare and "clocks" in facts and "parts" not in facts and days == [setting.today]

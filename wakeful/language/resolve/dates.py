"""Turns facts about the day into dates, and the facts of a single time into an instant."""

import calendar
from collections.abc import Iterator
from dataclasses import replace
from datetime import date, datetime, timedelta
from itertools import islice

from dateutil.relativedelta import relativedelta

from wakeful.errors import Invalid
from wakeful.language.facts import BOUND_SLOTS, CLOCK_SLOTS, DAY_SLOTS, Facts, Setting
from wakeful.language.parts.spans import Shifted, Span
from wakeful.language.resolve.times import DAY, HOUR, NEAR, at, since_midnight, times_of
from wakeful.timing import parse_instant
from wakeful.timing.instants import LONGEST_SECONDS
from wakeful.timing.zones import wall_of
from wakeful.words import ordinal

YEARS_AHEAD = 9
"""How far ahead to search for a date: far enough to reach the next 29 February."""


def dates_of(facts: Facts, today: date) -> list[date]:
    """Return the date that is meant, and the one after it if the words recur, as "Friday" does."""
    if why := facts.get("ambiguous"):
        raise Invalid(f"Its date {why}")
    check_monthdays(facts)
    if "date" in facts:
        days = _shifted(facts["date"], today)
    elif facts.keys() & {"monthdays", "nth"}:
        days = _in_months(facts, today)
    elif "weekdays" in facts and "months" not in facts:
        days = _on_weekday(facts, today)
    elif "period" in facts and len(ends := {*facts["period"](today)}) == 1:
        days = list(ends)
    else:
        raise Invalid("Say on which day, as in 'on Tuesday next week' or 'on 3 May'.")
    if not days:
        raise Invalid("There is no such day. Give a date, such as 'on 3 May'.")
    _check_agrees(days[0], facts)
    return days[:1] if "weekdays" in facts and len(facts.keys() & {"monthdays", "date"}) else days


def bounds_of(facts: Facts, today: date) -> tuple[date, date]:
    """Return the first and last day of a period such as "next week" or "May", or of one day."""
    if not facts.keys().isdisjoint({"date", "monthdays", "nth", "weekdays"}):
        day = dates_of(facts, today)[0]
        return day, day
    if "period" in facts:
        first, last = facts["period"](today)
        return first, last
    if "months" not in facts:
        raise Invalid("Say on which day, as in 'until 3 May' or 'except next Friday'.")
    month = facts["months"][0]
    first = date(facts.get("year") or today.year + (month < today.month), month, 1)
    return first, first + relativedelta(months=len(facts["months"]), days=-1)


def add(day: date, span: Span) -> date:
    """Add a span's months and days, but not its seconds. A 31st may become the month's last day."""
    if span.months % 1 or span.workdays % 1:
        raise Invalid("A part of a month or of a working day is not exact. Give it in days.")
    if abs(span.rough_seconds) > LONGEST_SECONDS:
        raise Invalid("That is over 100 years away.")
    day += relativedelta(months=int(span.months), days=int(span.days))
    step = timedelta(1 if span.workdays > 0 else -1)
    for _ in range(abs(int(span.workdays))):
        day += step
        while day.weekday() > 4:
            day += step
    return day


def same_day_in(first: date, last: date, old: date) -> date:
    """Return the day at the same place in this week, month, quarter or year as `old` in its own."""
    if (last - first).days == 6:
        return first + timedelta(old.weekday())
    months = round((last - first).days / 30)
    apart = 12 * (first.year - old.year) + first.month - old.month
    return add(old, Span(months=apart + -apart % months))


def check_monthdays(facts: Facts) -> None:
    months = facts.get("months", range(1, 13))
    if not set(months) <= set(range(1, 13)):
        raise Invalid("There is no such month. Write its name, as in 'on 3 May'.")
    longest = max(calendar.monthrange(facts.get("year", 2028), month)[1] for month in months)
    for day in (*facts.get("monthdays", ()), *facts.get("nth", [()])[0]):
        if not 1 <= abs(day) <= longest:
            where = calendar.month_name[months[0]] if len(months) == 1 else "A month"
            raise Invalid(f"{where} has no {ordinal(day)}. For its end, write 'the last day'.")


def _shifted(shifted: Shifted, today: date) -> list[date]:
    days = []
    for origin in dates_of(shifted.origin, today) if shifted.origin else [today]:
        day = add(origin, shifted.by)
        while shifted.weekday not in (None, day.weekday()):
            day = add(day, shifted.by)
        days.append(day)
    return days


def _on_weekday(facts: Facts, today: date) -> list[date]:
    first = today + timedelta(facts.get("skip", 0))
    last = first + timedelta(14)
    if "period" in facts:
        first, last = facts["period"](today)
        if (last - first).days > 6:
            raise Invalid("Say which one in that period, as in 'the first Monday of next month'.")
    days = (first + timedelta(n) for n in range((last - first).days + 1))
    return [day for day in days if day.weekday() in facts["weekdays"]][:2]


def _in_months(facts: Facts, today: date) -> list[date]:
    if "period" in facts:
        periods = [facts[slot](today) for slot in ("period", "rolls") if slot in facts]
        days = [day for period in periods for day in _in_period(facts, *period)[:1]]
        return [day for day in days if day >= today] or days
    if "year" in facts:
        return list(
            islice(_between(facts, date(facts["year"], 1, 1), date(facts["year"], 12, 31)), 1)
        )
    return list(islice(_between(facts, today, today + relativedelta(years=YEARS_AHEAD)), 2))


def _in_period(facts: Facts, first: date, last: date) -> list[date]:
    days = list(_between(facts, first, last))
    return days[::-1] if "nth" in facts and facts["nth"][0][0] < 0 else days


def _between(facts: Facts, first: date, last: date) -> Iterator[date]:
    positions, weekdays = facts.get("nth") or (facts["monthdays"], range(7))
    month = first.replace(day=1)
    while month <= last:
        if month.month in facts.get("months", [month.month]):
            days = (
                month + timedelta(n) for n in range(calendar.monthrange(month.year, month.month)[1])
            )
            pool = [day for day in days if day.weekday() in weekdays]
            chosen = (pool[n - 1 if n > 0 else n] for n in positions if abs(n) <= len(pool))
            yield from sorted(day for day in chosen if first <= day <= last)
        month += relativedelta(months=1)


def _check_agrees(day: date, facts: Facts) -> None:
    said = {"weekdays": day.weekday()}
    if "date" in facts:
        said |= {"monthdays": day.day, "months": day.month}
    if any(value not in facts.get(slot, [value]) for slot, value in said.items()):
        raise Invalid(
            f"Its day is given in two ways that disagree: {day.day} {day:%B %Y} is a {day:%A}. "
            "Keep the one that is right."
        )


def instant_from(facts: Facts, setting: Setting) -> datetime:
    """Return the instant that the facts name. The caller must check that it is not in the past."""
    if facts.keys() - {"zone"} == {"minutes"} and len(facts["minutes"]) == 1:
        # "At quarter past" means the next time that the clock shows those minutes.
        past = since_midnight(wall_of(setting.now, setting.zone).time())
        return setting.now + ((timedelta(minutes=facts["minutes"][0]) - past) % HOUR or HOUR)
    _check_is_single(facts)
    if "iso" in facts:
        return parse_instant(facts["iso"], setting.zone, setting.now).instant
    if "delay" in facts:
        return _after_delay(facts, setting)
    (since,) = times_of(_with_the_nearer_half(facts, setting), setting)
    days = _days(facts, setting)
    if since < timedelta() and facts["clocks"][0].half == "midnight":
        # "Five to midnight" is at the end of the day, not before its start.
        since += DAY
    elif _is_at_midnight(facts) and not DAY_SLOTS.isdisjoint(facts) and since < DAY:
        if days[0] != setting.today:
            raise Invalid(
                f"Midnight could start or end {days[0]:%A}. Write 'at 00:00' or 'at 23:59'."
            )
        since += DAY
    if days == [setting.today] and since >= DAY:
        # "Tonight at 2", said at 1am, means the night that began yesterday.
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

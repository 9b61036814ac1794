"""Resolves edits that are relative to the old time: "an hour later", "the Friday before"."""

from dataclasses import replace
from datetime import date, datetime, timedelta

from wakeful.errors import Invalid
from wakeful.language.edits.retiming import SAY_ALL, clock_at
from wakeful.language.facts import CLOCK_SLOTS, DAY_SLOTS, Facts, Setting, only, without
from wakeful.language.parts.spans import Span
from wakeful.language.resolve.dates import add, dates_of, on_date, same_day_in
from wakeful.timing.parts import ALL_DAYS, MINUTES_A_DAY, Parts


def moved_series(facts: Facts, has: Parts) -> Facts:
    """Turn a shift such as "an hour later" into days or times, unless the edit names them."""
    offset, rest = facts.get("offset"), without(facts, {"offset", "half", "pace", "length"})
    if half := facts.get("half"):
        times = (each % 720 + 720 * (half == "pm") for each in has.times)
        return {"clocks": tuple(map(clock_at, times))} | rest
    if "pace" in facts or "length" in facts:
        return _paced(facts, has) | rest
    if not offset:
        return rest
    if offset.seconds:
        return rest if CLOCK_SLOTS & rest.keys() else _later_in_the_day(has, offset) | rest
    names_its_days = rest.keys() & {"weekdays", "monthdays", "nth"}
    return rest if names_its_days else _on_later_days(has, offset) | rest


def _paced(facts: Facts, has: Parts) -> Facts:
    if length := facts.get("length"):
        if length.months:
            return {"every": (length.months, "month")}
        if not length.seconds:
            weeks, days = divmod(length.days, 7)
            return {"every": (length.days, "day") if days else (weeks, "week")}
        if has.step_seconds:
            return {"every": (length.rough_seconds, "second")}
        raise Invalid(f"Say 'earlier' or 'later' with that length of time. {SAY_ALL}")
    if has.step_seconds:
        return {"every": (has.step_seconds * facts["pace"], "second")}
    raise Invalid(SAY_ALL)


def _later_in_the_day(has: Parts, offset: Span) -> Facts:
    minutes = round(offset.rough_seconds / 60)
    starts = has.window[:1] if has.window else has.times
    days = {(each + minutes) // MINUTES_A_DAY for each in starts}
    if (has.step_seconds and not has.window) or len(days) != 1:
        raise Invalid(f"{SAY_ALL} To move only the next one, postpone it.")
    moved = tuple(clock_at((each + minutes) % MINUTES_A_DAY) for each in has.window or has.times)
    clocks = {"window" if has.window else "clocks": moved}
    if days == {0} or has.is_every_day:
        return clocks
    return clocks | _on_later_days(has, Span(days=days.pop()))


def _on_later_days(has: Parts, offset: Span) -> Facts:
    days = int(offset.days)
    if not (offset.months or offset.workdays) and has.weekdays:
        if not has.positions and days % 7 and has.weekdays != ALL_DAYS:
            weekdays = sorted((day + days) % 7 for day in has.weekdays)
            return {"weekdays": tuple(weekdays), "repeats": True}
        moved = tuple(each + days for each in has.positions)
        stays_in_month = all(abs(n + days) < 32 and (n + days) * n > 0 for n in has.positions)
        if moved and has.weekdays == ALL_DAYS and stays_in_month:
            return {"nth": (moved, ALL_DAYS), "repeats": True}
    raise Invalid(f"{SAY_ALL} To move only the next one, postpone it.")


def moved_once(facts: Facts, wall: datetime, direction: int, setting: Setting) -> Facts:
    """Move a single time. A new day keeps the time of day, and a new time of day keeps the day."""
    rest = without(facts, {"offset", "half", "direction", "same_time"})
    if length := rest.pop("length", None):
        return rest | {"delay": length}
    if offset := facts.get("offset"):
        wall = datetime.combine(add(wall.date(), offset), wall.time())
        wall += timedelta(seconds=offset.seconds)
    if half := facts.get("half"):
        wall = wall.replace(hour=wall.hour % 12 + 12 * (half == "pm"))
    if rest.keys() & {"delay", "iso"}:
        return rest
    if CLOCK_SLOTS.isdisjoint(rest):
        rest["clocks"] = (replace(clock_at(wall.hour * 60 + wall.minute), second=wall.second),)
    said = only(rest, {*DAY_SLOTS, "skip"})
    day = _day_near(said, wall.date(), facts.get("direction", direction), setting)
    return without(rest, said.keys()) | on_date(day) if day else rest


def _day_near(said: Facts, old: date, direction: int, setting: Setting) -> date | None:
    """Read a bare "Friday" or "the 3rd" as the one nearest the old date, not nearest today."""
    today = setting.today
    if not said:
        return max(old, today)
    if said.keys() <= {"months", "year"}:
        return dates_of(said | {"monthdays": (old.day,)}, today)[0]
    if said.keys() == {"period"}:
        first, last = said["period"](today)
        return same_day_in(first, last, old) if old < first < last else None
    if said.keys() not in ({"weekdays"}, {"monthdays"}) or len(next(iter(said.values()))) > 1:
        return None
    reach = timedelta(7 if "weekdays" in said else 31)
    starts = (max(today, old - reach), max(today, old + timedelta(1)))
    days = {day for start in starts for day in dates_of(said, start)}
    wanted = [day for day in days if (day - old).days * direction > 0] or days
    return min(wanted, key=lambda day: (abs(day - old), day < old))

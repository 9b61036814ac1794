"""Edits that count from the time that a schedule has: "an hour later", "the Friday before"."""

from dataclasses import replace
from datetime import date, datetime, timedelta

from wakeful.errors import Invalid
from wakeful.language.edits.retiming import SAY_ALL, clock_at
from wakeful.language.facts import CLOCK_SLOTS, DAY_SLOTS, Facts, Setting, only, without
from wakeful.language.parts.spans import Span
from wakeful.language.resolve.dates import add, dates_of
from wakeful.language.resolve.once import on_date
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
    return (
        rest
        if rest.keys() & {"weekdays", "monthdays", "nth"}
        else _on_later_days(has, offset) | rest
    )


def _paced(facts: Facts, has: Parts) -> Facts:
    if length := facts.get("length"):
        if length.months:
            return {"every": (length.months, "month")}
        if not length.seconds:
            return {
                "every": (length.days // 7, "week") if not length.days % 7 else (length.days, "day")
            }
        if has.step_seconds:
            return {"every": (length.rough_seconds, "second")}
        raise Invalid(f"Say 'earlier' or 'later' with that length of time. {SAY_ALL}")
    if has.step_seconds:
        return {"every": (has.step_seconds * facts["pace"], "second")}
    raise Invalid(SAY_ALL)


def _later_in_the_day(has: Parts, offset: Span) -> Facts:
    minutes = round(offset.rough_seconds / 60)
    if has.window:
        return {"window": tuple(clock_at((each + minutes) % MINUTES_A_DAY) for each in has.window)}
    days = {(each + minutes) // MINUTES_A_DAY for each in has.times}
    if has.step_seconds or len(days) != 1:
        raise Invalid(f"{SAY_ALL} To move only the next one, postpone it.")
    clocks = {"clocks": tuple(clock_at((each + minutes) % MINUTES_A_DAY) for each in has.times)}
    return (
        clocks
        if days == {0} or has.is_every_day
        else clocks | _on_later_days(has, Span(days=days.pop()))
    )


def _on_later_days(has: Parts, offset: Span) -> Facts:
    days = int(offset.days)
    if not (offset.months or offset.workdays) and has.weekdays:
        if not has.positions and days % 7 and has.weekdays != ALL_DAYS:
            return {
                "weekdays": tuple(sorted((day + days) % 7 for day in has.weekdays)),
                "repeats": True,
            }
        moved = tuple(each + days for each in has.positions)
        if (
            moved
            and has.weekdays == ALL_DAYS
            and all(
                0 < abs(new) < 32 and new * old > 0
                for new, old in zip(moved, has.positions, strict=True)
            )
        ):
            return {"nth": (moved, ALL_DAYS), "repeats": True}
    raise Invalid(f"{SAY_ALL} To move only the next one, postpone it.")


def moved_once(facts: Facts, wall: datetime, direction: int, setting: Setting) -> Facts:
    """A new day keeps the time of day, and a new time of day keeps the day."""
    rest = without(facts, {"offset", "half", "direction", "same_time"})
    if length := rest.pop("length", None):
        return rest | {"delay": length}
    if offset := facts.get("offset"):
        wall = datetime.combine(add(wall.date(), offset), wall.time()) + timedelta(
            seconds=offset.seconds
        )
    if half := facts.get("half"):
        wall = wall.replace(hour=wall.hour % 12 + 12 * (half == "pm"))
    if rest.keys() & {"delay", "iso"}:
        return rest
    if CLOCK_SLOTS.isdisjoint(rest):
        rest["clocks"] = (replace(clock_at(wall.hour * 60 + wall.minute), second=wall.second),)
    day = _day_near(
        only(rest, {*DAY_SLOTS, "skip"}), wall.date(), facts.get("direction", direction), setting
    )
    return without(rest, {*DAY_SLOTS, "skip"}) | on_date(day) if day else rest


def _day_near(said: Facts, old: date, direction: int, setting: Setting) -> date | None:
    """Read a bare "Friday" or "the 3rd" as the one nearest the old date, not nearest today."""
    today = setting.today
    if not said:
        return max(old, today)
    if said.keys() <= {"months", "year"}:
        return dates_of(said | {"monthdays": (old.day,)}, today)[0]
    if said.keys() == {"period"}:
        first, last = said["period"](today)
        return _same_day_in(first, last, old) if old < first < last else None
    if said.keys() not in ({"weekdays"}, {"monthdays"}) or len(next(iter(said.values()))) > 1:
        return None
    reach = timedelta(7 if "weekdays" in said else 31)
    days = {
        *dates_of(said, max(today, old - reach)),
        *dates_of(said, max(today, old + timedelta(1))),
    }
    wanted = [day for day in days if (day - old).days * direction > 0] or days
    return min(wanted, key=lambda day: (abs(day - old), day < old))


def _same_day_in(first: date, last: date, old: date) -> date:
    """The day that has the same place in this week, month, quarter or year as `old` in its own."""
    if (last - first).days == 6:
        return first + timedelta(old.weekday())
    months = round((last - first).days / 30)
    apart = 12 * (first.year - old.year) + first.month - old.month
    return add(old, Span(months=apart + -apart % months))

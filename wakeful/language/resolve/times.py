"""Turns facts about the time of day into times since midnight."""

from dataclasses import replace
from datetime import date, datetime, time, timedelta

from wakeful.errors import Invalid
from wakeful.language.facts import Facts, Setting
from wakeful.language.parts.clocks import Clock
from wakeful.timing.instants import DEFAULT_HOUR
from wakeful.timing.zones import instant_of, wall_of

HOUR, DAY = timedelta(hours=1), timedelta(days=1)
NEAR = 3 * HOUR
USUAL_HOURS = {"morning": 9, "lunchtime": 12, "afternoon": 15, "evening": 18, "night": 21}
HOURS_OF = {
    "morning": range(13),
    "lunchtime": range(11, 15),
    "afternoon": range(12, 20),
    "evening": range(16, 25),
    "night": range(17, 30),
}
"""The hours in each part of the day. Hours from 24 up are in the next day."""


def times_of(facts: Facts, setting: Setting) -> list[timedelta]:
    """Return the times of day, as time since midnight. "Tonight at 2" gives 26 hours."""
    clocks, parts = facts.get("clocks", ()), facts.get("parts", ())
    if len(parts) > 1 and clocks and len(clocks) != len(parts):
        raise Invalid("Give each time by itself, as in 'at 8am and 6pm'.")
    if clocks:
        _check_shared_half(clocks)
        of = parts if len(parts) > 1 else (parts or ("",)) * len(clocks)
        return sorted(
            {time_of(clock, setting, part) for clock, part in zip(clocks, of, strict=True)}
        )
    kept = [each for each in setting.usual_times if each in setting.near_times]
    if len(parts) == len(kept) == 1 and kept[0].hour in HOURS_OF[parts[0]]:
        return [since_midnight(kept[0])]  # A rule at 23:00 that is made "nightly" keeps its hour.
    for part in parts:
        setting.notes.append(f"The {part} was taken as {USUAL_HOURS[part]:02}:00.")
    if parts:
        return sorted(USUAL_HOURS[part] * HOUR for part in parts)
    if "same_time" in facts:
        return [since_midnight(wall_of(setting.now, setting.zone).time())]
    if setting.usual_times:
        return [since_midnight(each) for each in setting.usual_times]
    setting.notes.append(f"No time of day was given, so it is {DEFAULT_HOUR:02}:00.")
    return [DEFAULT_HOUR * HOUR]


def check_halves(facts: Facts, setting: Setting) -> None:
    """Refuse a repeating time from 1 to 6 with no am or pm, since either is likely."""
    first = facts.get("clocks", [Clock(0, half="24")])[0]
    if first.half or "parts" in facts or not 1 <= first.hour <= 6:
        return
    is_followed_by_pm = any(
        clock.half == "pm" and clock.hour > first.hour for clock in facts["clocks"]
    )
    if not is_followed_by_pm and not any(_is_near(first, first.hour + h, setting) for h in (0, 12)):
        said = f"{first.hour}:{first.minute:02}".removesuffix(":00")
        raise Invalid(
            f"{said} could be in the morning or the afternoon. Write {said}am or {said}pm."
        )


def time_of(clock: Clock, setting: Setting, part: str = "") -> timedelta:
    said = f"{clock.hour}:{clock.minute:02}{clock.half if clock.half in ('am', 'pm') else ''}"
    is_too_large = max(clock.minute, clock.second) > 59 or clock.hour * 60 + clock.minute > 1440
    if is_too_large or (clock.half == "am" and clock.hour > 12) or said == f"0:{clock.minute:02}pm":
        raise Invalid(f"{said} is not a time of day. Write it like 9:30am or 21:30.")
    part = clock.half if clock.half in HOURS_OF else part
    hours = _hours(clock)
    if clock.half == "end of day":
        setting.notes.append(f"The end of the day was taken as {clock.hour}:00.")
    elif part:
        hours = [h + days for days in (0, 24) for h in hours if h + days in HOURS_OF[part]]
        if not hours:
            raise Invalid(f"{said} is not in the {part}. Keep one of the two.")
    elif len(hours) > 1:
        hours = [_likelier(clock, setting)]
        if hours != [12]:
            half = "pm" if hours[0] > 12 else "am"
            setting.notes.append(f"{said} was taken as {half}, {hours[0]:02}:{clock.minute:02}.")
    return timedelta(hours=hours[0], minutes=clock.minute + clock.shift, seconds=clock.second)


def window_of(
    edges: tuple[Clock | None, Clock | None], setting: Setting
) -> tuple[timedelta, timedelta]:
    """Return a window's start and end as time since midnight. The end may be on the next day."""
    first, last = edges
    if first and last and last.half in ("am", "pm") and first.hour % 12 < last.hour % 12:
        first = replace(first, half=first.half or last.half)
    start = time_of(first, setting) % DAY if first else timedelta()
    if last is None:
        return start, DAY - timedelta(minutes=1)
    halves = [last.half] if last.half else ["am", "pm"]
    ends = [time_of(replace(last, half=half), setting) for half in halves]
    return start, start + min((end - start) % DAY or DAY for end in ends)


def at(day: date, since: timedelta, setting: Setting) -> datetime:
    return instant_of(datetime.combine(day, time()) + since, setting.zone)


def since_midnight(moment: time) -> timedelta:
    return datetime.combine(date.min, moment) - datetime.min


def _hours(clock: Clock) -> list[int]:
    """Return the hours, on the 24-hour clock, that this clock time could mean."""
    if clock.half in ("24", "midnight") or clock.hour > 12 or clock.hour == 0:
        return [clock.hour]
    morning = clock.hour % 12
    return {"am": [morning], "pm": [morning + 12]}.get(clock.half, [morning, morning + 12])


def _likelier(clock: Clock, setting: Setting) -> int:
    """Guess am or pm: 1 to 6 is pm and 7 to 11 am, unless only the other is near the old time."""
    usual = clock.hour + 12 if clock.hour <= 6 else clock.hour
    other = (usual + 12) % 24
    is_nearer = _is_near(clock, other, setting) and not _is_near(clock, usual, setting)
    return other if is_nearer and not clock.is_digital else usual


def _is_near(clock: Clock, hour: int, setting: Setting) -> bool:
    moment = timedelta(hours=hour, minutes=clock.minute + clock.shift)
    gaps = ((moment - since_midnight(each)) % DAY for each in setting.near_times)
    return any(min(gap, DAY - gap) <= NEAR for gap in gaps)


def _check_shared_half(clocks: tuple[Clock, ...]) -> None:
    """Refuse a list like "at 7 and 9pm", where the last am or pm may or may not apply to all."""
    last = clocks[-1]
    for clock in clocks[:-1]:
        is_unlike = last.half == ("am" if clock.hour <= 6 else "pm")
        if not clock.half and is_unlike and clock.hour < last.hour < 12:
            raise Invalid(f"{clock.hour} could be am or pm. Write it after each of the times.")

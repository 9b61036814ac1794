"""Reading and writing single points in time."""

import re
from datetime import UTC, datetime, time, tzinfo
from typing import NamedTuple

from dateutil import parser

from wakeful.errors import Invalid, quote
from wakeful.timing.zones import instant_of, readings
from wakeful.words import in_words

DEFAULT_HOUR = 9
LONGEST_SECONDS = 100 * 366 * 86_400
YEARS = range(1970, 3000)
LONGEST = 80
CLOCK = re.compile(r"(?<![-+0-9:])[0-9]{1,2}(?::[0-9]{2})+(?: ?[AP]M)?|[0-9] ?[AP]M")
WEEKDAY = re.compile(r"\b(MON|TUE|WED|THU|FRI|SAT|SUN)")


class Reading(NamedTuple):
    instant: datetime
    notes: tuple[str, ...] = ()
    """Sentences for the user that say what had to be assumed."""
    has_time: bool = True


def rfc3339(instant: datetime) -> str:
    return instant.astimezone(UTC).isoformat().replace("+00:00", "Z")


def parse_instant(
    text: str, zone: tzinfo, now: datetime, default: time = time(DEFAULT_HOUR)
) -> Reading:
    """Parse ISO 8601, or a date spelt out with its year.

    Text with no UTC offset is local to `zone`. Text with no time of day is at `default`.
    """
    try:
        moment, has_time = _parse(" ".join(text.upper().split()))
    except Invalid as error:
        example = now.astimezone(zone).strftime("%Y-%m-%dT%H:%M")
        raise Invalid(
            f"{quote(text)} {error.detail}. Send an ISO 8601 time such as {example}; "
            f"it is now {in_words(now, zone)}."
        ) from None
    notes = () if has_time else (f"No time of day was given, so it is {default:%H:%M}.",)
    moment = moment if has_time else datetime.combine(moment, default, moment.tzinfo)
    if moment.tzinfo:
        return Reading(moment.astimezone(UTC), notes, has_time)
    return Reading(instant_of(moment, zone), notes + _clock_change_notes(moment, zone), has_time)


def _parse(text: str) -> tuple[datetime, bool]:
    if re.fullmatch(r"[-+]?[0-9]+(\.[0-9]*)?(E[-+]?[0-9]+)?", text):
        raise Invalid("is a number, not a date and time")
    if len(text) > LONGEST:
        raise Invalid("is too long to be a date and time")
    # dateutil reads "UTC+2" the POSIX way, as two hours behind.
    text = re.sub(r"(?:UTC|GMT) ?(?=[-+][0-9])", "", text)
    # Given two times of day, dateutil would use the last, or mistake it for an offset.
    if len(CLOCK.findall(text)) > 1:
        raise Invalid("has two times of day")
    try:
        moment, has_time = _parse_iso(text) or _parse_spelt_out(text)
        # This call raises ValueError for an offset of a day or more.
        moment.utcoffset()
    except (ValueError, ArithmeticError):
        raise Invalid("is not a date and time") from None
    if moment.year not in YEARS:
        raise Invalid(f"is not between the years {YEARS[0]} and {YEARS[-1]}")
    return moment, has_time


def _parse_iso(text: str) -> tuple[datetime, bool] | None:
    if not re.match(r"[0-9]{4}-?[0-9]{2}-?[0-9]{2}[T ][0-9]{2}", text):
        return None
    try:
        return datetime.fromisoformat(text), True
    except ValueError:
        return None


def _parse_spelt_out(text: str) -> tuple[datetime, bool]:
    # dateutil fills gaps from a default and guesses at 03/04, so read twice and compare.
    one = parser.parse(text, default=datetime(2004, 1, 1, DEFAULT_HOUR), tzinfos=_offset)
    other = parser.parse(text, default=datetime(2008, 3, 2, 0), tzinfos=_offset)
    if one.date() != other.date() or str(one.year) not in text:
        raise Invalid("lacks a day, a month or a four-digit year")
    if not text.startswith(str(one.year)):
        day_first = parser.parse(text, dayfirst=True, ignoretz=True)
        if day_first.date() != one.date():
            raise Invalid(f"could be {one.day} {one:%B} or {day_first.day} {day_first:%B}")
    if (weekday := WEEKDAY.search(text)) and weekday[1] != f"{one:%a}".upper():
        raise Invalid(f"names the wrong weekday: that date is a {one:%A}")
    return one, one.hour == other.hour


def _offset(name: str | None, seconds: int | None) -> int | None:
    if name and seconds is None:
        raise Invalid(f"has the abbreviation {name}, which is not an offset like +01:00")
    return seconds


def _clock_change_notes(wall: datetime, zone: tzinfo) -> tuple[str, ...]:
    first, second = readings(wall, zone)
    if first < second:
        return (f"The clocks show {wall:%H:%M} twice that day; this is the first time.",)
    if first > second:
        return (f"The clocks skip {wall:%H:%M} that day; this is the moment after the change.",)
    return ()

"""Parses and checks the text of a calendar recurrence (RFC 5545), before dateutil sees it."""

import re
from dataclasses import dataclass, field
from datetime import datetime, time, tzinfo

from wakeful.errors import Invalid, quote
from wakeful.timing.instants import YEARS
from wakeful.timing.zones import find_zone, read_zone, wall_of

LONGEST, LONGEST_EXPORT = 4000, 100_000
MOST_PATTERNS = 24
STAMP = "%Y%m%dT%H%M%S"
WEEKDAYS = ("MO", "TU", "WE", "TH", "FR", "SA", "SU")
FREQUENCIES = ("YEARLY", "MONTHLY", "WEEKLY", "DAILY", "HOURLY", "MINUTELY")
NUMBERS = {
    "INTERVAL": (1, 10_000),
    "COUNT": (1, 1_000),
    "BYMONTH": (1, 12),
    "BYWEEKNO": (-53, 53),
    "BYYEARDAY": (-366, 366),
    "BYMONTHDAY": (-31, 31),
    "BYHOUR": (0, 23),
    "BYMINUTE": (0, 59),
    "BYSECOND": (0, 59),
    "BYSETPOS": (-366, 366),
}
SINGLE = ("INTERVAL", "COUNT", "BYSECOND")
TOO_SLOW = {
    # dateutil would search for these a minute or an hour at a time, perhaps for years.
    "MINUTELY": ("BYSETPOS", "BYMONTH", "BYWEEKNO", "BYYEARDAY", "BYMONTHDAY"),
    "HOURLY": ("BYSETPOS",),
}

Parts = dict[str, str]


@dataclass
class Lines:
    zone: tzinfo
    start: datetime | None = None
    patterns: list[Parts] = field(default_factory=list)
    added: list[datetime] = field(default_factory=list)
    """The local times from RDATE lines. A bare date is marked with the time `time.max`."""
    excluded: list[str] = field(default_factory=list)
    """Local dates such as 20270113, or local times such as 20270113T090000, from EXDATE lines."""


def read_lines(text: str, zone: tzinfo) -> Lines:
    """Read DTSTART, RRULE, RDATE and EXDATE lines. A TZID on DTSTART replaces `zone`."""
    text = _rule_of_event(text) if "BEGIN:VEVENT" in text[:LONGEST_EXPORT].upper() else text
    if len(text) > LONGEST:
        raise Invalid(f"A recurrence is at most {LONGEST} characters long.")
    text = re.sub(r"\s*([;,=:])[ \t]*", r"\1", text.upper())
    text = re.sub(r'(?<=TZID=)(?:"[^"]*"|[^:;]*)', lambda name: str(read_zone(name[0])), text)
    if named := re.search(r"DTSTART[^:]*;TZID=([^:;]+)", text):
        zone = find_zone(named[1])
    lines = Lines(zone)
    for line in text.split():
        head, _, value = line.partition(":") if ":" in line else ("RRULE", "", line)
        match head.partition(";")[0]:
            case "RRULE":
                lines.patterns.append(_parts(value, zone))
            case "DTSTART":
                lines.start = read_stamp(value, zone, time(9))
            case "RDATE":
                lines.added += [_wall(stamp, head, zone, time.max) for stamp in value.split(",")]
            case "EXDATE":
                lines.excluded += [_exclusion(stamp, head, zone) for stamp in value.split(",")]
            case other:
                raise Invalid(f"{quote(other)} is not one of DTSTART, RRULE, RDATE and EXDATE.")
    if not 1 <= len(lines.patterns) + len(lines.added) <= MOST_PATTERNS:
        raise Invalid(
            f"Send 1 to {MOST_PATTERNS} RRULE lines and RDATE times, such as FREQ=WEEKLY;BYDAY=MO."
        )
    return lines


def read_stamp(stamp: str, zone: tzinfo, default: time) -> datetime:
    """Parse text such as 20270113T090000 as a naive local time. A bare date is at `default`."""
    try:
        moment = datetime.fromisoformat(stamp)
    except ValueError:
        raise Invalid(f"{quote(stamp)} is not a time such as 20270113T090000.") from None
    if moment.year not in YEARS:
        raise Invalid(f"{quote(stamp)} is not between the years {YEARS[0]} and {YEARS[-1]}.")
    if "T" not in stamp:
        return datetime.combine(moment.date(), default)
    return wall_of(moment, zone) if moment.tzinfo else moment


def _rule_of_event(export: str) -> str:
    """Extract the scheduling lines from an iCalendar export of one event, unfolding long lines."""
    events = re.split(r"(?i)BEGIN:VEVENT", re.sub(r"\r?\n[ \t]", "", export))[1:]
    if events[1:] or len(export) > LONGEST_EXPORT:
        raise Invalid(
            f"Export one event, with no changed occurrence, in {LONGEST_EXPORT:,} characters."
        )
    event = re.split(r"(?i)END:VEVENT", events[0])[0]
    return "\n".join(re.findall(r"(?im)^(?:DTSTART|RRULE|RDATE|EXDATE|EXRULE)[:;].*", event))


def _wall(stamp: str, head: str, zone: tzinfo, default: time) -> datetime:
    wall, named = read_stamp(stamp, zone, default), re.search(r"TZID=([^;]+)", head)
    return (
        wall_of(wall.replace(tzinfo=find_zone(named[1])), zone) if named and "T" in stamp else wall
    )


def _exclusion(stamp: str, head: str, zone: tzinfo) -> str:
    return _wall(stamp, head, zone, time()).strftime(STAMP if "T" in stamp else "%Y%m%d")


def _parts(text: str, zone: tzinfo) -> Parts:
    parts: Parts = {}
    for part in filter(None, text.split(";")):
        name, _, value = part.partition("=")
        if name in parts:
            raise Invalid(f"{name} is given twice. List its values with commas.")
        if name == "UNTIL":
            value = read_stamp(value, zone, time(23, 59, 59)).strftime(STAMP)
        elif not _is_valid(name, value):
            raise Invalid(f"{quote(part)} is not valid in a recurrence. {_hint(name)}")
        parts[name] = value
    _check_together(parts)
    return parts


def _is_valid(name: str, value: str) -> bool:
    values = value.split(",")
    if name in NUMBERS:
        low, high = NUMBERS[name]
        numbers = [int(item) for item in values if re.fullmatch(r"[-+]?[0-9]{1,5}", item)]
        in_range = [n for n in numbers if low <= n <= high and (n or low == 0)]
        return len(in_range) == len(values) and (len(values) == 1 or name not in SINGLE)
    if name == "BYDAY":
        day = rf"([-+]?([1-9]|[1-4][0-9]|5[0-2]))?({'|'.join(WEEKDAYS)})"
        return all(re.fullmatch(day, item) for item in values)
    return value in {"FREQ": FREQUENCIES, "WKST": WEEKDAYS}.get(name, ())


def _hint(name: str) -> str:
    if name in NUMBERS:
        return f"{name} runs from {NUMBERS[name][0]} to {NUMBERS[name][1]}."
    choices = {"FREQ": FREQUENCIES, "BYDAY": WEEKDAYS, "WKST": WEEKDAYS}
    known = choices.get(name, (*choices, "UNTIL", *NUMBERS))
    return f"Choose from {', '.join(known)}."


def _check_together(parts: Parts) -> None:
    if not (frequency := parts.get("FREQ")):
        raise Invalid("A recurrence needs FREQ, as in FREQ=WEEKLY;BYDAY=MO.")
    if "COUNT" in parts and "UNTIL" in parts:
        raise Invalid("Send COUNT or UNTIL, not both.")
    for name in TOO_SLOW.get(frequency, ()):
        if name in parts:
            raise Invalid(f"{name} can't go with FREQ={frequency}. Use BYHOUR and BYMINUTE.")
    nth = max(map(int, re.findall("[0-9]+", parts.get("BYDAY", ""))), default=0)
    in_year = frequency == "YEARLY" and "BYMONTH" not in parts
    if nth and not in_year and (nth > 5 or frequency not in ("MONTHLY", "YEARLY")):
        raise Invalid("A numbered BYDAY needs FREQ=MONTHLY or YEARLY, and a month has five weeks.")

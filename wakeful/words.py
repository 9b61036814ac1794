"""Format times, durations, amounts and lists for people to read."""

import re
from collections.abc import Iterable
from datetime import datetime, tzinfo
from urllib.parse import urlsplit

IN_QUOTES = re.compile("^[\"'\u201c\u201e\u2018](.*)[\"'\u201c\u201d\u2019]$")
UNITS = (("day", 86_400), ("hour", 3_600), ("minute", 60), ("second", 1))
CONTROLS = re.compile("[\0-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")
"""Control characters other than tab and line feed, and the marks that change text direction."""


def in_words(instant: datetime, zone: tzinfo) -> str:
    """Format an instant, as in "Wed 13 Jan 2027, 10:00 (Europe/Berlin)"."""
    return f"{wall_in_words(instant.astimezone(zone))} ({zone})"


def wall_in_words(wall: datetime) -> str:
    return wall.strftime(f"%a {wall.day} %b %Y, %H:%M{':%S' if wall.second else ''}")


def duration_in_words(seconds: float) -> str:
    """Format a duration, as in "1 hour 30 minutes"."""
    parts = []
    left = round(seconds)
    for unit, size in UNITS:
        count, left = divmod(left, size)
        if count:
            parts.append(counted(count, unit))
    return " ".join(parts) or "0 seconds"


def dollars(amount: float) -> str:
    return f"${amount:,.2f}" if amount >= 0.01 or not amount else f"${amount:.4f}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def ordinal(number: int) -> str:
    """Format an ordinal, as in "2nd". A negative number counts from the end: -2 is "2nd last"."""
    if number < 0:
        return "last" if number == -1 else f"{ordinal(-number)} last"
    suffixes = {} if number % 100 in (11, 12, 13) else {1: "st", 2: "nd", 3: "rd"}
    return f"{number}{suffixes.get(number % 10, 'th')}"


def listed(items: Iterable[object], last: str = "and") -> str:
    *others, final = (str(item) for item in items)
    return f"{', '.join(others)} {last} {final}" if others else final


def sentences(*texts: str) -> str:
    """Join the texts that are not empty, adding a full stop where one is missing."""
    return " ".join(text if text[-1] in ".!?" else f"{text}." for text in texts if text)


def grouped(pairs: Iterable[tuple[str, str]]) -> dict[str, str | list[str]]:
    """Group name-value pairs by name, unquoting the values. A repeated name gets a list."""
    values: dict[str, list[str]] = {}
    for name, value in pairs:
        values.setdefault(name.strip(), []).append(IN_QUOTES.sub(r"\1", value.strip()))
    return {name: each if each[1:] else each[0] for name, each in values.items()}


def masked(url: str) -> str:
    """Cut a URL to its scheme and host, since any other part may hold a password or a token."""
    parts = urlsplit(url)
    more = "/…" if parts.path.strip("/") or parts.query or parts.fragment else ""
    return url and f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{more}"


def escaped(value: object) -> str:
    """Escape control characters, so that a terminal shows them and does not obey them."""
    return CONTROLS.sub(lambda found: ascii(found[0])[1:-1], str(value))

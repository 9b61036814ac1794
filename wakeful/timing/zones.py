"""Time zones: their names, and conversion between local times and instants.

A "wall" is a naive local datetime, as a wall clock shows it. croniter and dateutil are only given
walls, since with aware datetimes they go wrong around a clock change.
"""

import re
from bisect import bisect_left
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from difflib import get_close_matches
from functools import cache, lru_cache
from importlib import resources
from zoneinfo import ZoneInfo

from tzlocal.windows_tz import win_tz

from wakeful.errors import Invalid, quote

OFFSET = re.compile(r"(?:utc|gmt)?_?([+-])_?(0?[0-9]|1[0-4])(?::?([0-5][0-9]))?")

# People write EST all year round, and mean the clock in New York.
ABBREVIATIONS = {
    "UTC": "utc, gmt, z, zulu",
    "Etc/GMT+12": "aoe",
    "America/New_York": "et, est, edt",
    "America/Chicago": "ct, cst, cdt",
    "America/Denver": "mt, mst, mdt",
    "America/Los_Angeles": "pt, pst, pdt",
    "America/Anchorage": "akst, akdt",
    "America/Sao_Paulo": "brt",
    "Pacific/Honolulu": "hst",
    "Europe/London": "bst",
    "Europe/Berlin": "cet, cest",
    "Europe/Athens": "eet, eest",
    "Europe/Moscow": "msk",
    "Africa/Johannesburg": "sast",
    "Asia/Tokyo": "jst",
    "Asia/Seoul": "kst",
    "Asia/Singapore": "sgt",
    "Asia/Hong_Kong": "hkt",
    "Australia/Sydney": "aest, aedt, aet",
    "Australia/Perth": "awst",
    "Australia/Adelaide": "acst, acdt",
    "Africa/Lagos": "wat",
    "Asia/Karachi": "pkt",
    "Asia/Manila": "pht",
    "Asia/Jakarta": "wib",
    "Pacific/Auckland": "nzst, nzdt, nzt",
}
REGIONS = {
    "America/New_York": "eastern, east coast",
    "America/Chicago": "central",
    "America/Denver": "mountain",
    "America/Los_Angeles": "pacific, west coast",
    "Europe/Berlin": "central european",
    "UTC": "greenwich mean, universal, coordinated universal",
}
PEOPLES = {
    "Europe/London": "british",
    "Europe/Dublin": "irish",
    "Europe/Berlin": "german",
    "Europe/Paris": "french",
    "Europe/Zurich": "swiss",
    "Asia/Kolkata": "indian",
}
PLACES = {
    "America/New_York": "nyc, ny, boston, miami, atlanta, philadelphia, dc, new york city",
    "America/Chicago": "dallas, houston, austin, texas",
    "America/Los_Angeles": "la, sf, seattle, california, san francisco, san diego",
    "America/Phoenix": "arizona",
    "America/Sao_Paulo": "rio, são paulo",
    "Pacific/Honolulu": "hawaii",
    "Europe/London": "uk, england, edinburgh, manchester",
    "Europe/Dublin": "ireland",
    "Europe/Berlin": "germany, munich, frankfurt, hamburg",
    "Europe/Paris": "france",
    "Europe/Madrid": "spain, barcelona",
    "Europe/Rome": "italy, milan",
    "Europe/Zurich": "switzerland, geneva",
    "Asia/Jerusalem": "israel, tel aviv",
    "Asia/Kolkata": "india, mumbai, bangalore, bengaluru, pune, chennai, hyderabad, delhi, "
    "new delhi",
    "Asia/Shanghai": "china, beijing, shenzhen",
    "Asia/Tokyo": "japan, osaka",
    "Asia/Seoul": "korea",
    "Pacific/Auckland": "nz, wellington, new zealand",
}
"""Places that people name, in addition to the cities in IANA's names."""
AREAS = ("Africa", "America", "Asia", "Atlantic", "Australia", "Europe", "Pacific")
ORDINARY_WORDS = ("wake", "easter", "midway", "center", "north", "south", "west", "act", "virgin")
IST_ZONES = ("Asia/Kolkata", "Asia/Calcutta", "Europe/Dublin", "Asia/Jerusalem")
"""IST may be India's, Ireland's or Israel's time. Only the speaker's own zone can say which."""

Walls = Callable[[datetime], Iterable[datetime]]
"""A function that yields a rule's local times in order, from the given one on."""


@lru_cache(maxsize=1024)
def find_zone(name: str) -> tzinfo:
    """Return the zone for an IANA name or a fixed offset. Its `str()` is its canonical name."""
    key = re.sub(r"\s*/\s*", "/", name.strip().lower()).replace(" ", "_")
    if offset := OFFSET.fullmatch(key):
        sign, hours, minutes = offset.groups("0")
        return timezone(timedelta(hours=int(sign + hours), minutes=int(sign + minutes)))
    if proper := zone_names().get("utc" if key == "z" else key):
        return _from_tzdata(proper)
    raise Invalid(
        f"{quote(name)} is not a time zone. Send an IANA name, such as {_closest_to(key)}."
    )


def read_zone(text: str, own: tzinfo | None = None) -> tzinfo:
    """Read a zone as people and calendars name it, including "PST", "Berlin" and Windows names."""
    name = " ".join(text.lower().strip("\"' ").split())
    if name == "ist" and own and str(own) in IST_ZONES:
        return own
    if name == "ist":
        raise Invalid("IST is a zone in India, Ireland and Israel. Write 'India time'.")
    short = re.sub(r"(?: standard| daylight| summer)? time(?: ?zone)?$", "", name).replace("_", " ")
    return find_zone(_other_names().get(name) or _other_names().get(short) or text)


@cache
def places() -> dict[str, str]:
    """Return the zone of each city and country, by its lower-case name."""
    cities = {
        lower.rpartition("/")[2].replace("_", " "): name
        for lower, name in zone_names().items()
        if name.startswith(AREAS) and lower.rpartition("/")[2] not in ORDINARY_WORDS
    }
    return cities | by_name(PLACES)


@cache
def _other_names() -> dict[str, str]:
    windows = {name.lower(): zone for name, zone in win_tz.items()}
    tables = (REGIONS, PEOPLES, ABBREVIATIONS)
    return windows | places() | {k: v for table in tables for k, v in by_name(table).items()}


@cache
def zone_names() -> dict[str, str]:
    """Return every IANA name, keyed by its lower-case spelling."""
    names = resources.files("tzdata").joinpath("zones").read_text().split()
    return {name.lower(): name for name in names}


@cache
def _from_tzdata(name: str) -> ZoneInfo:
    # ZoneInfo(name) would prefer the host's zone data, on which hosts disagree.
    with resources.files("tzdata.zoneinfo").joinpath(name).open("rb") as file:
        return ZoneInfo.from_file(file, key=name)


def _closest_to(key: str) -> str:
    by_city = {lower.rpartition("/")[2]: name for lower, name in zone_names().items()}
    close = get_close_matches(key[:64].rpartition("/")[2], by_city, n=1, cutoff=0.8)
    return by_city[close[0]] if close else "Europe/Berlin"


def by_name(table: dict[str, str]) -> dict[str, str]:
    return {name: zone for zone, names in table.items() for name in names.split(", ")}


def wall_of(instant: datetime, zone: tzinfo) -> datetime:
    return instant.astimezone(zone).replace(tzinfo=None, fold=0)


def readings(wall: datetime, zone: tzinfo) -> tuple[datetime, datetime]:
    """Return a local time's two instants: by the UTC offsets before and after a clock change.

    They are equal on an ordinary day, in order in a repeated hour, and reversed in a skipped one.
    """
    return (
        wall.replace(tzinfo=zone, fold=0).astimezone(UTC),
        wall.replace(tzinfo=zone, fold=1).astimezone(UTC),
    )


def instant_of(wall: datetime, zone: tzinfo) -> datetime:
    """Convert a local time to UTC.

    If the clocks repeat the time, use its first occurrence. If they skip it, use the end of the
    gap.
    """
    first, second = readings(wall, zone)
    if first <= second:
        return first
    start = second.replace(microsecond=0)
    seconds = range(int((first - second).total_seconds()) + 1)
    jump = bisect_left(seconds, wall, key=lambda s: wall_of(start + timedelta(seconds=s), zone))
    return start + timedelta(seconds=jump)


def fixed_times(walls: Walls, zone: tzinfo, after: datetime) -> Iterator[datetime]:
    """Yield one instant for each local time, even if a clock change skips or repeats it."""
    for wall in walls(wall_of(after, zone)):
        if (instant := instant_of(wall, zone)) > after:
            yield instant
            after = instant


def clock_matches(walls: Walls, zone: tzinfo, after: datetime) -> Iterator[datetime]:
    """Yield each instant at which the clock shows a time: none in a gap, two in a repeated hour."""
    start = wall_of(after, zone)
    first, second = readings(start, zone)
    # In a repeated hour, local times that have passed will come again, so start earlier.
    instants = _every_showing(walls(start - (second - first)), zone)
    return (instant for instant in instants if instant > after)


def _every_showing(walls: Iterable[datetime], zone: tzinfo) -> Iterator[datetime]:
    repeats: deque[datetime] = deque()
    for wall in walls:
        first, second = readings(wall, zone)
        if first > second:
            continue
        while repeats and repeats[0] < first:
            yield repeats.popleft()
        yield first
        if second > first:
            repeats.append(second)
    yield from repeats

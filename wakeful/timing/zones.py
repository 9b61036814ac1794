"""Time zones by name."""

import re
from datetime import timedelta, timezone, tzinfo
from difflib import get_close_matches
from functools import cache, lru_cache
from importlib import resources
from zoneinfo import ZoneInfo

from tzlocal.windows_tz import win_tz

from wakeful.errors import Invalid, quote
from wakeful.timing import zone_words as words

OFFSET = re.compile(r"(?:utc|gmt)?_?([+-])_?(0?[0-9]|1[0-4])(?::?([0-5][0-9]))?")


@lru_cache(maxsize=1024)
def find_zone(name: str) -> tzinfo:
    """Find a stored zone: an IANA name or a fixed offset. `str()` of it is its proper name."""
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
    """Read a zone as people and calendars name it: also "PST", "Berlin" or Windows's name."""
    name = " ".join(text.lower().strip("\"' ").split())
    if name == "ist" and own and str(own) in words.IST_ZONES:
        return own
    if name == "ist":
        raise Invalid("IST is a zone in India, Ireland and Israel. Write 'India time'.")
    short = re.sub(r"(?: standard| daylight| summer)? time(?: ?zone)?$", "", name).replace("_", " ")
    return find_zone(_other_names().get(name) or _other_names().get(short) or text)


@cache
def places() -> dict[str, str]:
    """Give the zone of each city and country, by its lower-case name."""
    cities = {
        lower.rpartition("/")[2].replace("_", " "): name
        for lower, name in zone_names().items()
        if name.startswith(words.AREAS) and lower.rpartition("/")[2] not in words.ORDINARY_WORDS
    }
    return cities | words.by_name(words.PLACES)


@cache
def _other_names() -> dict[str, str]:
    windows = {name.lower(): zone for name, zone in win_tz.items()}
    tables = (words.REGIONS, words.PEOPLES, words.ABBREVIATIONS)
    return windows | places() | {k: v for table in tables for k, v in words.by_name(table).items()}


@cache
def zone_names() -> dict[str, str]:
    """Every IANA name, by its lower-case spelling."""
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

"""Public holidays, from the `holidays` library, which is imported lazily."""

import re
import unicodedata
import warnings
from datetime import date
from difflib import get_close_matches
from functools import cache, lru_cache
from importlib import import_module
from threading import Lock
from typing import Any

from wakeful.errors import Invalid, quote
from wakeful.words import listed

OTHER_NAMES = {
    "AU": "australian",
    "AT": "austrian",
    "BE": "belgian",
    "BR": "brazilian",
    "CA": "canadian",
    "CH": "swiss",
    "CN": "chinese",
    "DE": "german deutschland",
    "ES": "spanish",
    "FR": "french",
    "GB": "british britain greatbritain",
    "GB-ENG": "england english",
    "GB-NIR": "northernireland",
    "GB-SCT": "scotland scottish",
    "GB-WLS": "wales welsh",
    "IE": "irish",
    "IN": "indian",
    "IT": "italian",
    "JP": "japanese",
    "MX": "mexican",
    "NL": "dutch holland",
    "PL": "polish",
    "SE": "swedish",
    "US": "american america",
}
WELL_KNOWN_PARTS = "AU", "CA", "CH", "DE", "ES", "IN", "US"

_recording_warnings = Lock()


def find_place(text: str) -> str:
    """Return a place's code, such as DE or DE-BY, from its code or name, or raise Invalid."""
    if place := place_called(text):
        return place
    country, part = _split(text)
    known = _parts_of(country) if country else _countries() | _parts_of_all()
    close = get_close_matches(_key(part if country else text), known, n=8, cutoff=0.7)
    near = list(dict.fromkeys(known[name] for name in close if len(name) > 3))[:3]
    near = [f"{code} ({_name_of(code)})" for code in near]
    if country and not near:
        near = sorted(set(known.values()))[:60] or [country]
    hint = (
        f"Did you mean {listed(near, 'or')}?" if near else "Write it like DE, or DE-BY for a part."
    )
    raise Invalid(f"No public holidays are known for {quote(text)}. {hint}")


def place_called(text: str) -> str | None:
    """Return a place's code, or None if the place is unknown."""
    if place := _countries().get(_key(text)):
        return place
    country, part = _split(text)
    return _parts_of(country).get(_key(part)) if country else None


def holiday_on(place: str, day: date) -> str | None:
    """Return the name of the holiday on that day, or None."""
    return _year(place, day.year)[0].get(day)


def doubt_about(place: str, year: int) -> str:
    """Return a warning if that year's holidays are not all known, else an empty string."""
    if _year(place, year)[1]:
        return ""
    return f"The holidays of {place} are not all known for {year}, so it may fire on one."


def has_parts(place: str) -> bool:
    """Whether the place is a country with regions that can have their own holidays."""
    return "-" not in place and bool(_parts_of(place))


@lru_cache(maxsize=1024)
def _year(place: str, year: int) -> tuple[dict[date, str], bool]:
    """Return a year's holidays, and whether the library is sure that it knows them all."""
    country, _, part = place.partition("-")
    with _recording_warnings, warnings.catch_warnings(record=True) as warned:
        warnings.simplefilter("always", UserWarning)
        days = _library().country_holidays(country, part or None, year, language="en_US")
    is_doubted = any(each.category is UserWarning for each in warned)
    return dict(days), days.start_year <= year <= days.end_year and not is_doubted


def _split(text: str) -> tuple[str | None, str]:
    first, *rest = re.split(r"\s*[-_/,:]\s*|\s+", text.strip()[:100], maxsplit=1)
    country = _countries().get(_key(first))
    return country if rest and country and "-" not in country else None, "".join(rest)


@cache
def _countries() -> dict[str, str]:
    entries = import_module("holidays.registry").COUNTRIES.values()
    names = {_key(name): entry[1] for entry in entries for name in entry}
    return names | {name: code for code, more in OTHER_NAMES.items() for name in more.split()}


@cache
def _parts_of(country: str) -> dict[str, str]:
    calendar = _library().country_holidays(country)
    parts = dict(calendar.subdivisions_aliases) | {code: code for code in calendar.subdivisions}
    return {_key(name): f"{country}-{code}" for name, code in parts.items()}


@cache
def _parts_of_all() -> dict[str, str]:
    """Return the states and provinces that people name without their country, such as Bavaria."""
    parts = {n: code for each in WELL_KNOWN_PARTS for n, code in _parts_of(each).items()}
    return parts | {"bavaria": "DE-BY", "saxony": "DE-SN", "hesse": "DE-HE"}


def _name_of(place: str) -> str:
    country, _, part = place.partition("-")
    calendar = _library().country_holidays(country)
    names = [name for name, code in calendar.subdivisions_aliases.items() if code == part]
    entries = import_module("holidays.registry").COUNTRIES.values()
    whole = next(re.sub(r"\B(?=[A-Z])", " ", entry[0]) for entry in entries if entry[1] == country)
    return max(names, key=len, default=whole)


def _key(name: str) -> str:
    letters = unicodedata.normalize("NFKD", name[:100].casefold().removeprefix("the "))
    return "".join(filter(str.isalnum, letters))


def _library() -> Any:
    return import_module("holidays")

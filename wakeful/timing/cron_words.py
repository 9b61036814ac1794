"""Cron in words. cron-descriptor is given only what it reads the way croniter does."""

import calendar
import re
from functools import lru_cache

from cron_descriptor import ExpressionDescriptor, Options
from croniter import croniter

from wakeful.timing.cron_syntax import Fields
from wakeful.words import listed

CYCLES = {"minute": 60, "hour": 24}


@lru_cache(maxsize=1024)
def cron_in_words(fields: Fields) -> str:
    first, *others = (_describe(part) for part in _alternatives(_plain(fields)))
    return "; and ".join([first, *(other[0].lower() + other[1:] for other in others)])


def cron_warnings(fields: Fields, typed: str) -> list[str]:
    warnings = [
        f"The step starts again each {'hour' if name == 'minute' else 'day'}, so the gaps are "
        f"uneven: it fires at {name}s {listed(_expand(fields)[position])}."
        for position, name in enumerate(CYCLES)
        if fields[position].startswith("*/") and not _is_even(fields[position], CYCLES[name])
    ]
    if "*" not in (fields.day, fields.weekday):
        warnings.append("Both day fields are set, so it fires on days that match either one.")
        if fields.day.startswith("*") or fields.weekday.startswith("*"):
            warnings[-1] += " Unix cron would need both, since one of them starts with *."
    if "?" in typed and (number := re.search("(?<![#/])[1-7]", typed.split()[-1])):
        ours, theirs = (calendar.day_name[(int(number[0]) - n) % 7] for n in (1, 2))
        warnings.append(
            f"Day {number[0]} is {ours} here, as in Unix cron. Quartz, whose ? this has, means "
            f"{theirs}. A name, such as {theirs[:3].upper()}, is the same in both."
        )
    if fields.month == "*" and (rare := {"29", "30", "31"} & set(fields.day.split(","))):
        warnings.append(f"A month with no day {max(rare)} skips it; L means the last day.")
    return warnings


def _plain(fields: Fields) -> Fields:
    """Spell out the steps that "every N" would misdescribe."""
    texts = list(fields)
    for position, (text, values) in enumerate(zip(fields, _expand(fields), strict=True)):
        is_regular = position < 2 and _is_even(text, (60, 24)[position])
        if "/" in text and not is_regular and not re.search("[lw#]", text):
            texts[position] = ",".join(map(str, values))
    plain = Fields(*texts)
    weekday = "0-6" if plain.weekday == "0-7" else plain.weekday.replace("7", "0")
    return plain._replace(
        day=plain.day.replace("31w", "lw"), weekday=re.sub(r"l([0-6])", r"\1l", weekday)
    )


def _alternatives(fields: Fields) -> list[Fields]:
    """Split days joined by "or" into separate expressions, as cron-descriptor would say "and"."""
    days = [fields._replace(day=day, weekday="*") for day in _split_specials(fields.day)]
    weekdays = [fields._replace(day="*", weekday=day) for day in _split_specials(fields.weekday)]
    return days + weekdays or [fields]


def _split_specials(field: str) -> list[str]:
    items = [] if field == "*" else field.split(",")
    special = [item for item in items if re.search("[lw#]", item)]
    plain = ",".join(item for item in items if item not in special)
    return [plain, *special] if plain else special


def _describe(fields: Fields) -> str:
    options = Options()
    options.locale_code = "en_US"
    options.use_24hour_time_format = True
    words = str(ExpressionDescriptor(" ".join(fields).upper(), options).get_description())
    words = re.sub("^Between", "Every hour, between", words)
    is_daily = words.startswith("At") and ":" in words and fields.day == fields.weekday == "*"
    return f"{words}, every day" if is_daily else words


def _is_even(field: str, cycle: int) -> bool:
    step = re.fullmatch(r"\*/([0-9]+)", field)
    return step is not None and cycle % int(step[1]) == 0


def _expand(fields: Fields) -> list[list[int | str]]:
    return [list(values) for values in croniter.expand(" ".join(fields))[0]]

"""Single days: by name, by date, and counted from another."""

import calendar
import re
from collections.abc import Callable
from datetime import date, timedelta

from dateutil.relativedelta import relativedelta

from wakeful.language.facts import Facts, together
from wakeful.language.grammar import ListOf, Part
from wakeful.language.parts.kinds import bare, firm, number, trailer
from wakeful.language.parts.spans import LENGTHS, Shifted, Span

WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
SHORT_WEEKDAYS = ("mon", "tue|tues", "wed|weds", "thu|thur|thurs", "fri", "sat", "sun")
WORKDAYS, WEEKEND, ALL_DAYS = (0, 1, 2, 3, 4), (5, 6), tuple(range(7))
FEASTS = {
    "christmas eve": (12, 24),
    "christmas day": (12, 25),
    "boxing day": (12, 26),
    "new year's|years eve": (12, 31),
    "new year's|years day": (1, 1),
    "valentine's|valentines day": (2, 14),
}
NEXT_NOTE = "'Next' was taken as the first one after today."


def _in_days(days: int) -> Facts:
    return {"date": Shifted(Span(days=days))}


def _period(unit: str, ahead: int) -> Callable[[date], tuple[date, date]]:
    """The first and last day of a week, month, quarter or year, so many ahead."""

    def bounds(today: date) -> tuple[date, date]:
        length = relativedelta(months=int(LENGTHS[unit].months), days=int(LENGTHS[unit].days))
        if months := int(LENGTHS[unit].months):
            first = date(today.year, (today.month - 1) // months * months + 1, 1)
        else:
            first = today - timedelta(today.weekday())
        return first + length * ahead, first + length * (ahead + 1) - timedelta(1)

    return bounds


def _date(month: int, days: tuple[int, ...], year: int | None = None) -> Facts:
    return {"months": (month,), "monthdays": days} | ({"year": year} if year else {})


def _numeric(text: str) -> Facts | None:
    first, second, *rest = numbers = [int(each) for each in re.split("[-/.]", text)]
    if first > 99:
        return _date(second, (rest[0],), first)
    if text == "24/7" or not all(numbers) or min(first, second) > 12:
        return None
    year = (rest[0] if rest[0] > 99 else 2000 + rest[0]) if rest else None
    if first > 12 or "." in text:
        return _date(second, (first,), year)
    if second > 12 or first == second:
        return _date(first, (second,), year)
    one, other = f"{second} {calendar.month_name[first]}", f"{first} {calendar.month_name[second]}"
    return {"ambiguous": f"could be {one} or {other}. Write the month's name.", "date": None}


def _run_of(first: int, last: int, size: int, lowest: int = 0) -> tuple[int, ...]:
    return tuple((first - lowest + n) % size + lowest for n in range((last - first) % size + 1))


def _flat(groups: tuple[tuple[int, ...], ...]) -> tuple[int, ...]:
    return tuple(sorted({each for group in groups for each in group}))


weekday, full_weekday = Part("weekday"), Part("full_weekday")
full_weekday.means({name: n for n, name in enumerate(WEEKDAYS)})
weekday.reads("<full_weekday>")
weekday.means({f"{name} [.]": n for n, name in enumerate(SHORT_WEEKDAYS)})

weekday_group = Part("weekday_group")
weekday_group.reads("<weekday> -|to|through|until <weekday>", lambda a, b: _run_of(a, b, 7))
weekday_group.reads("<weekday>", lambda day: (day,))
ListOf("weekday_groups", weekday_group, "[, | [,] and [on|every] | /]")
weekdays = Part("weekdays")
weekdays.reads("<weekday_groups>", _flat)
weekdays.reads("between <weekday> and <weekday>", lambda a, b: _run_of(a, b, 7))
weekdays.means({"(m - f)": WORKDAYS, "(mwf | m / w / f)": (0, 2, 4)})

month = Part("month")
month.means({name.lower(): n for n, name in enumerate(calendar.month_name) if n})
month.means({f"{name.lower()} [.]": n for n, name in enumerate(calendar.month_abbr) if n})
month.means({"sept [.]": 9})
month_group = Part("month_group")
month_group.reads("<month> -|to|through <month>", lambda a, b: _run_of(a, b, 12, lowest=1))
month_group.reads("<month>", lambda month: (month,))
ListOf("month_groups", month_group, "(, | [,] and | /)")
months = Part("months")
months.reads("<month_groups>", _flat)

year = Part("year")
year.reads("[,|-|/|of|in] NUM", lambda n: int(n) if re.fullmatch("(19|2[01])[0-9]{2}", n) else None)
year.reads("[,] ' NUM", lambda n: 2000 + int(n) if len(n) == 2 else None)

monthday = Part("monthday")
monthday.reads("<ordinal>")
monthday.reads("<count>", lambda n: n if n < 100 else None)
the_ordinal = Part("the_ordinal")
ListOf("ordinals", the_ordinal, "(, | [,] and [on])")
the_ordinal.reads("[the] <ordinal>")
the_ordinal.reads("[the] <ordinal> [-] [to] [-] last", lambda n: -n)
the_ordinal.means({"[the] last": -1, "[the] (penultimate | next to last)": -2})

period = Part("period")
for name in ("week", "month", "quarter", "year"):
    period.means(
        {
            f"(this [coming] | [the] current) {name}": {"period": _period(name, 0)},
            f"[the] next|following|coming {name}": {"period": _period(name, 1)},
            f"the {name} after next": {"period": _period(name, 2)},
        }
    )

# The month in which an nth day is looked for.
whose = Part("whose")
whose.reads("<period>")
whose.reads(
    "[next|this] <month> [<year>]", lambda m, y: {"months": (m,)} | ({"year": y} if y else {})
)
for name in ("month", "quarter", "year"):
    whose.means(
        {f"the {name}": {"period": _period(name, 0), "rolls": _period(name, 1), "of": name}}
    )

pool = Part("pool")
pool.reads("<weekday>", lambda day: (day,))
pool.means(
    {"(weekday|workday | business|working|work|week day)": WORKDAYS, "[calendar] day": ALL_DAYS}
)
nth = Part("nth")
nth.reads("<ordinals> <pool>", lambda positions, pool: {"nth": (positions, pool)})
nth.reads("[the] final <pool>", lambda pool: {"nth": ((-1,), pool)})
nth.reads("<ordinals>", lambda positions: {"nth": (positions, ALL_DAYS)})
nth.means(
    {"[the] end": {"nth": ((-1,), ALL_DAYS)}, "[the] start|beginning": {"nth": ((1,), ALL_DAYS)}}
)

dated = Part("dated")
dated.reads("<month> [-|/|the] <monthday> [<year>]", lambda m, d, y: _date(m, (d,), y))
dated.reads(
    "[the] <monthday> [-|/|. | [day] of] <month> [<year>]", lambda d, m, y: _date(m, (d,), y)
)
dated.reads("<month> <ordinals> [<year>]", _date)
dated.reads("<year> [,|-|/] <month> [-|/] <monthday>", lambda y, m, d: _date(m, (d,), y))
dated.reads("DATE", lambda text: _numeric(text) if len(re.split("[-/.]", text)) == 3 else None)
dated.reads("<nth> of|in <whose>", together)
dated.means({pattern: _date(month, (day,)) for pattern, (month, day) in FEASTS.items()})
dated.means({"month [-] end": {"nth": ((-1,), ALL_DAYS), "period": _period("month", 0)}})

near = Part("near")
near.means(
    {
        "[later] today": _in_days(0),
        "tomorrow": _in_days(1),
        "([the] day after tomorrow | overmorrow)": _in_days(2),
        "[later] tonight": _in_days(0) | {"parts": ("night",)},
    }
)
near.reads("[later] this <part>", lambda part: _in_days(0) | {"parts": (part,)})
near.reads(
    "(this [coming|upcoming] | [the] coming|upcoming) <weekday>", lambda d: {"weekdays": (d,)}
)
near.reads("[this|the] next <weekday>", lambda d: {"weekdays": (d,), "skip": 1, "note": NEXT_NOTE})
near.reads("[the] <weekday> after next", lambda day: {"weekdays": (day,), "skip": 8})
near.means(
    {
        "[the] next (weekday|workday | business|working|work day)": {
            "date": Shifted(LENGTHS["workday"])
        }
    }
)

loose_day = Part("loose_day")
loose_day.reads("the <ordinals>", lambda days: {"monthdays": days} if days[0] > 0 else None)
loose_day.reads("the <ordinals> day", lambda days: {"monthdays": days})
loose_day.reads("ORD", lambda text: {"monthdays": (int(text[:-2]),)})
loose_day.reads("DATE", _numeric)
loose_day.means({"christmas|xmas": _date(12, (25,)), "halloween": _date(10, (31,))})

plain_day = Part("plain_day")
plain_day.reads("<near>")
plain_day.reads("<dated> [[,] [of] <period>]", together)
plain_day.reads(
    "<weekday> [,] (<dated> | <loose_day>)", lambda d, *on: together({"weekdays": (d,)}, *on)
)
plain_day.reads("<weekday> [of|in] <period>", lambda day, period: period | {"weekdays": (day,)})
plain_day.reads("<weekday>", lambda day: {"weekdays": (day,)})
plain_day.reads("<loose_day>")

counted = Part("counted")
gap = Part("gap")
gap.reads("<span>", lambda span: None if span.seconds else span)
gap.means({"[the] day": LENGTHS["day"], "the week": LENGTHS["week"]})
counted.reads("[in] <gap> from|after <plain_day>", lambda gap, day: {"date": Shifted(gap, day)})
counted.reads(
    "<gap> (before | prior to | ahead of) <plain_day>",
    lambda gap, day: {"date": Shifted(gap * -1, day)},
)
counted.reads(
    "(a week [on] <weekday> | <full_weekday> week)",
    lambda a, b: {"date": Shifted(LENGTHS["week"], {"weekdays": (b if a is None else a,)})},
)
counted.means(
    {"(a week today | today week)": _in_days(7), "(a week tomorrow | tomorrow week)": _in_days(8)}
)
counted.reads(
    "[the] <weekday> after <plain_day>", lambda d, day: {"date": Shifted(Span(days=1), day, d)}
)
counted.reads(
    "[the] <weekday> before <plain_day>", lambda d, day: {"date": Shifted(Span(days=-1), day, d)}
)

day = Part("day")
day.reads("<counted>")
day.reads("<plain_day>")

firm.reads("[on|at] (<counted> | <near>)", together)
firm.reads("for <gap> after <plain_day>", lambda gap, day: {"date": Shifted(gap, day)})
firm.reads("for <gap> before <plain_day>", lambda gap, day: {"date": Shifted(gap * -1, day)})
firm.reads("on|at <dated>")
firm.reads("[on] <weekday> [,] <dated>", lambda day, on: on | {"weekdays": (day,)})
firm.reads("(on | from) <weekdays>", lambda days: {"weekdays": days} if len(days) > 1 else None)
firm.reads("on <weekdays>", lambda days: {"weekdays": days})
firm.reads("ISO", lambda text: {"iso": text})
firm.means({"[at] (this | [the] same) time": {"same_time": True}})
firm.reads("in|during <months> [<year>]", lambda ms, y: {"months": ms} | ({"year": y} if y else {}))
firm.reads("[of|during|in] <period>")
bare.reads("<dated>")
bare.reads("<weekdays>", lambda days: {"weekdays": days})
number.reads("on <loose_day>")
number.reads("on <ordinals> <pool>", lambda ns, pool: {"nth": (ns, pool)})
trailer.reads("<ordinals> <pool>", lambda ns, pool: {"nth": (ns, pool)})
number.reads("on day <count>", lambda day: {"monthdays": (day,)})
number.reads("<loose_day>")

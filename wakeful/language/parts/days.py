"""Phrases for single days: by name, by date, or counted from another day."""

import calendar
import re
from datetime import date

from wakeful.language.facts import Facts, together, without
from wakeful.language.grammar import ListOf, Part, bare, firm, number, trailer
from wakeful.language.parts.periods import in_year
from wakeful.language.parts.spans import LENGTHS, Shifted, Span
from wakeful.timing.parts import ALL_DAYS, WORKDAYS

WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
SHORT_WEEKDAYS = ("mon", "tue|tues", "wed|weds", "thu|thur|thurs", "fri", "sat", "sun")

MID_MONTH = {"nth": ((15,), ALL_DAYS), "note": "The middle of the month was taken as the 15th."}
MONTH_END = {"nth": ((-1,), ALL_DAYS), "note": "The end was taken as the last day."}
WEEKEND_DAY = {"weekdays": (5,), "note": "The weekend was taken as Saturday."}
NEXT_NOTE = "'Next' was taken as the first one after today."


def _in_days(days: int) -> Facts:
    return {"date": Shifted(Span(days=days))}


def _date(month: int, days: tuple[int, ...], year: int | None = None) -> Facts:
    return {"months": (month,), "monthdays": days} | in_year(year)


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


def _dotted(text: str) -> Facts | None:
    """Read a date written like "22.03.", as in much of Europe."""
    day, _, month = text.partition(".")
    is_a_date = day.isdigit() and month.isdigit() and 0 < int(day) < 32 and 0 < int(month) < 13
    return _date(int(month), (int(day),)) if is_a_date else None


def _within(nth: Facts, whose: Facts) -> Facts | None:
    """Place an nth day in its period. A quarter counts from its first or its last month."""
    positions, pool = nth["nth"]
    if "quarter" in whose or whose.get("of") in ("quarter", "year"):
        if nth == MID_MONTH:
            return None
        if months := whose.get("quarter"):
            whose = without(whose, {"quarter"}) | {"months": (months[-(positions[0] < 0)],)}
    if whose.get("of") != "week":
        return together(nth, whose)
    if positions[1:] or abs(positions[0]) > len(pool):
        return {"ambiguous": "is not a single day of the week. Name the day, or the date."}
    return whose | {"weekdays": (pool[positions[0] - (positions[0] > 0)],)}


def _nth_from_now(n: int, day: int) -> Facts | None:
    return {"weekdays": (day,), "skip": 7 * n - 6} if 0 < n < 100 else None


def _from_to(first: int, last: int) -> tuple[int, ...] | None:
    return tuple(range(first, last + 1)) if 0 < first < last < 32 else None


def run_of(first: int, last: int, size: int, lowest: int = 0) -> tuple[int, ...]:
    """Return the numbers from `first` to `last` in a cycle, such as Friday to Monday."""
    return tuple((first - lowest + n) % size + lowest for n in range((last - first) % size + 1))


def all_of(groups: tuple[tuple[int, ...], ...]) -> tuple[int, ...]:
    return tuple(sorted({each for group in groups for each in group}))


weekday, full_weekday = Part("weekday"), Part("full_weekday")
full_weekday.means({name: n for n, name in enumerate(WEEKDAYS)})
weekday.reads("<full_weekday>")
weekday.means({f"{name} [.]": n for n, name in enumerate(SHORT_WEEKDAYS)})

weekday_group = Part("weekday_group")
weekday_group.reads("<weekday> -|to|through|until <weekday>", lambda a, b: run_of(a, b, 7))
weekday_group.reads("<weekday>", lambda day: (day,))
weekday_group.reads("<initials> -|through <initials>", lambda a, b: run_of(a, b, 7))
initials = Part("initials")
initials.means({name: n for n, name in enumerate(("mo|m", "tu", "we|w", "th", "fr|f", "sa", "su"))})
ListOf("weekday_groups", weekday_group, "[, | [,] and [on|every] | /]")
weekdays = Part("weekdays")
weekdays.reads("<weekday_groups>", all_of)
weekdays.reads("between <weekday> and <weekday>", lambda a, b: run_of(a, b, 7))
weekdays.means({"(mwf | m /|- w /|- f)": (0, 2, 4)})
weekdays.means({"(tth|tuth | t|tu / th)": (1, 3)})
weekday_plural = Part("weekday_plural")
weekday_plural.means({f"{name}s": n for n, name in enumerate(WEEKDAYS)})

month = Part("month")
month.means({name.lower(): n for n, name in enumerate(calendar.month_name) if n})
month.means({f"{name.lower()} [.]": n for n, name in enumerate(calendar.month_abbr) if n})
month.means({"sept [.]": 9})
month_group = Part("month_group")
month_group.reads("<month> -|to|through <month>", lambda a, b: run_of(a, b, 12, lowest=1))
month_group.reads("<month>", lambda month: (month,))
ListOf("month_groups", month_group, "[, | [,] and | /]")
months = Part("months")
months.reads("<month_groups>", all_of)

year = Part("year")
year.reads("[,|-|/|of|in] NUM", lambda n: int(n) if re.fullmatch("(19|2[01])[0-9]{2}", n) else None)
year.reads("[,] ' NUM", lambda n: 2000 + int(n) if len(n) == 2 else None)

monthday = Part("monthday")
monthday.reads("<ordinal>")
monthday.reads("<count>", lambda n: n if n < 100 else None)
the_ordinal = Part("the_ordinal")
ordinal_group = Part("ordinal_group")
ordinal_group.reads("[the] <ordinal> -|to|through [the] <ordinal>", _from_to)
ordinal_group.reads("<the_ordinal>", lambda n: (n,))
ListOf("ordinal_groups", ordinal_group, "(, | [,] and [on] | /)")
ordinals = Part("ordinals")
ordinals.reads("<ordinal_groups>", lambda groups: sum(groups, ()))
ListOf("monthday_list", monthday, "(, | [,] and | /) [day]")
monthdays = Part("monthdays")
monthdays.reads("<monthday> -|to|through <monthday>", _from_to)
monthdays.reads("<monthday_list>", lambda days: days if 0 < min(days) <= max(days) < 32 else None)
the_ordinal.reads("[the] <ordinal>")
the_ordinal.reads("[the] <ordinal> [-] [to] [-] last", lambda n: -n)
the_ordinal.means({"[the] [very] last|final": -1, "[the] (penultimate | next to last)": -2})

pool = Part("pool")
pool.reads("<weekday>", lambda day: (day,))
pool.means(
    {"(weekday|workday | business|working|work|week day)": WORKDAYS, "[calendar] day": ALL_DAYS}
)
nth = Part("nth")
nth.reads("<ordinals> <pool>", lambda positions, pool: {"nth": (positions, pool)})
nth.reads("<ordinals> <weekday_plural>", lambda positions, day: {"nth": (positions, (day,))})
nth.reads("<ordinals> [days]", lambda positions: {"nth": (positions, ALL_DAYS)})
nth.reads("([the] day|days|date|dates | the) <monthdays>", lambda days: {"nth": (days, ALL_DAYS)})
nth.reads("business|working|work day <count>", lambda n: {"nth": ((n,), WORKDAYS)})
pools = Part("pools")
pools.reads("<weekday_plural>", lambda day: (day,))
pools.means({"(weekdays|workdays | business|working|work days)": WORKDAYS, "days": ALL_DAYS})
nth.reads(
    "[the] first <count> <pools>",
    lambda n, pool: (n < 29 and n and {"nth": (tuple(range(1, n + 1)), pool)}) or None,
)
nth.reads(
    "[the] last <count> <pools>",
    lambda n, pool: (n < 29 and n and {"nth": (tuple(range(-n, 0)), pool)}) or None,
)
month_edge = Part("month_edge")
month_edge.means(
    {
        "[the] [very] end": MONTH_END,
        "[the] [very] start|beginning": {"nth": ((1,), ALL_DAYS)},
        "[the] middle": MID_MONTH,
    }
)
nth.reads("<month_edge>")

dated = Part("dated")
dated.reads("<month> [-|/|the] <monthday> [<year>]", lambda m, d, y: _date(m, (d,), y))
dated.reads("<month> , [the] <ordinal> [<year>]", lambda m, d, y: _date(m, (d,), y))
dated.reads(
    "[the] <monthday> [-|/|. | [day] of] <month> [<year>]", lambda d, m, y: _date(m, (d,), y)
)
dated.reads("<month> <ordinals> [<year>]", _date)
dated.reads("<year> [,|-|/] <month> [-|/] <monthday>", lambda y, m, d: _date(m, (d,), y))
dated.reads("DATE", lambda text: _numeric(text) if len(re.split("[-/.]", text)) == 3 else None)
dated.reads("<week_edge> of ([the] week | <week>)", together)
dated.reads("<nth> of|in <whose>", _within)
dated.reads("<owner> <nth>", lambda whose, nth: _within(nth, whose))
dated.reads("mid [-] <whose>", lambda whose: _within(MID_MONTH, whose))
dated.reads("<whose> [-] end", lambda whose: _within(MONTH_END, whose))
dated.reads("<month> <nth>", lambda m, n: n | {"months": (m,)} if n["nth"][1] != ALL_DAYS else None)
dated.reads("<abbreviated_end>", lambda whose: _within(MONTH_END, whose))
dated.reads("<count> of <period>", lambda day, period: period | {"monthdays": (day,)})
dated.reads("<feast>")
dated.reads(
    "<month> <count> and <monthday>", lambda m, a, b: _date(m, (a, b)) if a < b < 32 else None
)
dated.reads(
    "[the] <monthday> and <monthday> [of] <month>",
    lambda a, b, m: _date(m, (a, b)) if a < b else None,
)
dated.means({"eow": {"weekdays": (4,), "note": "The end of the week was taken as Friday."}})
dotted = Part("dotted")
dotted.reads("NUM .", _dotted)

near = Part("near")
near.means(
    {
        "[later] today": _in_days(0),
        "tomorrow": _in_days(1),
        "later this week": {"vague": "names no day. Give one, such as 'on Friday'."},
        "([the] day after tomorrow | overmorrow)": _in_days(2),
        "[later] tonight": _in_days(0) | {"parts": ("night",)},
    }
)
near.reads("early|late tomorrow [<part>]", lambda part: part and _in_days(1) | {"parts": (part,)})
near.reads("[later|late] this <part>", lambda part: _in_days(0) | {"parts": (part,)})
near.reads(
    "(this [coming|upcoming] | [the] coming|upcoming) <weekday> [coming]",
    lambda d: {"weekdays": (d,), "skip": 0},
)
near.reads("[this|the] next <weekday>", lambda d: {"weekdays": (d,), "skip": 1, "note": NEXT_NOTE})
near.reads("<count> <weekday_plural> from now|today", _nth_from_now)
near.reads("in <count> <weekday_plural> [time | ' time]", _nth_from_now)
near.reads("[the] <ordinal> <weekday> from now|today", _nth_from_now)
near.means({"(this [coming] | over|at the) weekend": WEEKEND_DAY})
for words in ("[the] <weekday> after next", "next to next <weekday>"):
    near.reads(words, lambda day: {"weekdays": (day,), "skip": 8})
near.means(
    {
        "[the] next (weekday|workday | business|working|work day)": {
            "date": Shifted(LENGTHS["workday"])
        }
    }
)

loose_day = Part("loose_day")
loose_day.reads(
    "the [upcoming|coming] <ordinals>", lambda days: {"monthdays": days} if days[0] > 0 else None
)
loose_day.reads("the <ordinals> day", lambda days: {"monthdays": days})
loose_day.reads("ORD", lambda text: {"monthdays": (int(text[:-2]),)})
loose_day.reads("DATE", _numeric)
loose_day.reads("<loose_feast>")

plain_day = Part("plain_day")
plain_day.reads("<near>")
plain_day.reads("<dated> [[,] [of] <period>]", together)
plain_day.reads(
    "<weekday> [,] (<dated> | <loose_day>)", lambda d, *on: together({"weekdays": (d,)}, *on)
)
plain_day.reads("<week> [,] [on] [the] <weekday>", lambda week, day: week | {"weekdays": (day,)})
plain_day.reads("<weekday> [of|in] <period>", lambda day, period: period | {"weekdays": (day,)})
plain_day.reads("<weekday>", lambda day: {"weekdays": (day,)})
plain_day.reads("<loose_day>")
plain_day.reads("<dotted>")

counted = Part("counted")
gap = Part("gap")
gap.reads("<span>", lambda span: None if span.seconds else span)
gap.means({"[the] day": LENGTHS["day"], "the week": LENGTHS["week"]})
counted.reads(
    "[in] <gap> [out|later] from|after <plain_day>", lambda gap, day: {"date": Shifted(gap, day)}
)
counted.reads(
    "<gap> (before | prior to | ahead of) <plain_day>",
    lambda gap, day: {"date": Shifted(gap * -1, day)},
)
counted.reads(
    "(a week [on] <weekday> | <full_weekday> week)",
    lambda a, b: {"date": Shifted(LENGTHS["week"], {"weekdays": (b if a is None else a,)})},
)
counted.means({"today week": _in_days(7), "tomorrow week": _in_days(8)})
counted.reads("<gap> today", lambda gap: None if gap.days % 7 else {"date": Shifted(gap)})
counted.reads(
    "<gap> tomorrow", lambda gap: None if gap.days % 7 else {"date": Shifted(gap, _in_days(1))}
)
counted.reads(
    "the <part> before <plain_day>",
    lambda part, day: {"date": Shifted(Span(days=-1), day), "parts": (part,)},
)
counted.reads(
    "[the] [first] <weekday> after <plain_day>",
    lambda d, day: {"date": Shifted(Span(days=1), day, d)},
)
counted.reads(
    "[the] [last] <weekday> before <plain_day>",
    lambda d, day: {"date": Shifted(Span(days=-1), day, d)},
)

day = Part("day")
day.reads("<counted>")
day.reads("<plain_day>")

firm.reads("[on|at] (<counted> | <near>)", together)
firm.reads("[just|only] once , on <day>")
firm.reads("on|at|in <dated>")
firm.reads("on <dotted>")
firm.reads("not <day> [,] but [on] <day>", lambda _, day: day)
trailer.reads("this [coming] <month>", lambda month: {"months": (month,)})
trailer.reads("<dotted>")
firm.means({"(on that|those day|days | that same day | on the day)": {"offset": Span()}})
firm.reads("that <part>", lambda part: {"offset": Span(), "parts": (part,)})
firm.reads(
    "[on] <weekday> [,] the ORD", lambda d, n: {"weekdays": (d,), "monthdays": (int(n[:-2]),)}
)
firm.reads("on a <full_weekday>", lambda day: {"weekdays": (day,)})
firm.reads("this <weekdays>", lambda days: None if days[2:] else {"weekdays": days, "skip": 0})
trailer.reads("at|on|in <month_edge>")
firm.reads("[on] <weekday> [,] <dated>", lambda day, on: on | {"weekdays": (day,)})
firm.reads("(on | from) <weekdays>", lambda days: {"weekdays": days} if len(days) > 1 else None)
firm.reads("on <weekdays>", lambda days: {"weekdays": days})
firm.reads("[at|on] ISO", lambda text: {"iso": text})
firm.means({"[at] (this | [the] same) time": {"same_time": True}})
firm.reads(
    "(in|during|throughout | in|during|for the month|months|whole of) <months> [<year>]",
    lambda ms, y: {"months": ms} | in_year(y),
)
firm.reads("[of|during|in|throughout] <period>")
trailer.reads(
    "in|during|throughout <year>",
    lambda year: {"period": lambda _: (date(year, 1, 1), date(year, 12, 31))},
)
firm.reads(
    "in|during|throughout <quarter>", lambda q: without(q, {"quarter"}) | {"months": q["quarter"]}
)
firm.reads(
    "in|during <week_of_month> of <whose>",
    lambda days, whose: _within({"nth": (days, ALL_DAYS)}, whose),
)
trailer.reads("<months>", lambda months: {"months": months} if months[1:] else None)
bare.reads("<dated>")
bare.reads("<weekdays>", lambda days: {"weekdays": days})
number.reads("on <loose_day>")
number.reads("on <ordinals> <pool>", lambda ns, pool: {"nth": (ns, pool)})
bare.reads(
    "[on] <ordinals> <weekday_plural>", lambda ns, day: {"nth": (ns, (day,)), "repeats": True}
)
trailer.reads("<ordinals> <pool>", lambda ns, pool: {"nth": (ns, pool)})
number.reads(
    "on (day|days|date|dates [- of - month] | the) <monthdays>", lambda days: {"monthdays": days}
)
number.reads("on <ordinals>", lambda days: {"nth": (days, ALL_DAYS)} if days[1:] else None)
number.reads("<loose_day>")

"""Phrases for whole weeks, months, quarters and years, named days, and public holidays."""

from calendar import month_name
from collections.abc import Callable
from datetime import date, timedelta
from itertools import takewhile

from dateutil.easter import easter
from dateutil.relativedelta import relativedelta

from wakeful.errors import Invalid
from wakeful.language.facts import Facts
from wakeful.language.grammar import ANY, Part, Readings, Sentence, option
from wakeful.language.parts.spans import LENGTHS, Shifted, Span
from wakeful.timing.public_holidays import place_called

Period = Callable[[date], tuple[date, date]]
"""A function that takes today's date, and returns the period's first and last day."""

LONGEST_PLACE = 5
SORTS = "public|bank|federal|national|legal|statutory"
HOLIDAYS = f"[{SORTS}] holiday|holidays"
NO_PLACES = {*SORTS.split("|"), "holiday", "holidays", "the", "my", "our", "a"}


def period_of(unit: str, ahead: int) -> Period:
    """Return the week, month, quarter or year that comes `ahead` after the current one."""

    def bounds(today: date) -> tuple[date, date]:
        length = relativedelta(months=int(LENGTHS[unit].months), days=int(LENGTHS[unit].days))
        if months := int(LENGTHS[unit].months):
            first = date(today.year, (today.month - 1) // months * months + 1, 1)
        else:
            first = today - timedelta(today.weekday())
        return first + length * ahead, first + length * (ahead + 1) - timedelta(1)

    return bounds


def _numbered_week(number: int) -> Facts | None:
    def bounds(today: date) -> tuple[date, date]:
        year, present, _ = today.isocalendar()
        year += number < present
        monday = date.fromisocalendar(year, 1, 1) + timedelta(weeks=number - 1)
        if monday.isocalendar().year != year:
            raise Invalid(f"{year} has no week {number}.")
        return monday, monday + timedelta(6)

    return {"period": bounds} if 1 <= number <= 53 else None


def _from_easter(days: int) -> Facts:
    def bounds(today: date) -> tuple[date, date]:
        both = (easter(today.year + n) + timedelta(days) for n in (0, 1))
        day = next(day for day in both if day >= today)
        return day, day

    return {"period": bounds}


def _quarter(number: int, year: int | None) -> Facts | None:
    months = tuple(range(3 * number - 2, 3 * number + 1))
    note = "Quarters were taken to start in January, April, July and October."
    return {"quarter": months, "note": note} | in_year(year) if 1 <= number <= 4 else None


def in_year(year: int | None) -> Facts:
    return {"year": year} if year else {}


def _on(month: int, day: int) -> Facts:
    return {"months": (month,), "monthdays": (day,)}


def _rolling(unit: str) -> Facts:
    """Return the facts for this month, quarter or year, or the next if the day has passed."""
    return {"period": period_of(unit, 0), "rolls": period_of(unit, 1), "of": unit}


period, week = Part("period"), Part("week")
for name in ("week", "month", "quarter", "year"):
    (week if name == "week" else period).means(
        {
            f"(this [coming] | [the] current) {name}": {"period": period_of(name, 0)},
            f"[the] next|following|coming {name}": {"period": period_of(name, 1)},
            f"[the] {name} after next": {"period": period_of(name, 2)},
        }
    )
week.reads("([calendar] week | cw|kw) <count>", _numbered_week)
period.reads("<week>")

quarter = Part("quarter")
quarter.reads("QUARTER [<year>]", lambda text, year: _quarter(int(text[1]), year))
quarter.reads("the <ordinal> quarter [<year>]", _quarter)

# `whose` is the period in which an nth day is counted: "May" in "the first Monday of May".
whose = Part("whose")
whose.reads("<week>", lambda week: week | {"of": "week"})
whose.reads("<period>")
whose.reads("<quarter>")
whose.reads(
    "[next|this] <month> [<year>]", lambda month, year: {"months": (month,)} | in_year(year)
)
whose.means({f"[the] {name}": _rolling(name) for name in ("month", "quarter", "year")})
whose.means({"the new year": {"period": period_of("year", 1)}})
owner = Part("owner")
owner.means({f"{name.lower()}'s": {"months": (n,)} for n, name in enumerate(month_name) if n})
for ahead, word in enumerate(("this", "next")):
    owner.means(
        {
            f"{word} {name}'s": {"period": period_of(name, ahead)}
            for name in ("month", "quarter", "year")
        }
    )
abbreviated_end = Part("abbreviated_end")
abbreviated_end.means({f"eo{name[0]}": _rolling(name) for name in ("month", "quarter", "year")})

week_edge = Part("week_edge")
week_edge.means(
    {
        f"[the] {words}": {
            "weekdays": (day,),
            "note": f"That part of the week was taken as {name}.",
        }
        for words, day, name in (
            ("start|beginning", 0, "Monday"),
            ("middle", 2, "Wednesday"),
            ("end", 4, "Friday"),
        )
    }
)
week_of_month = Part("week_of_month")
week_of_month.means({"the first week": tuple(range(1, 8)), "the last week": tuple(range(-7, 0))})


def _us_holiday(position: int, weekday: int, month: int) -> Facts:
    note = "That holiday was taken as the one of the United States."
    return {"nth": ((position,), (weekday,)), "months": (month,), "note": note}


THANKSGIVING = _us_holiday(4, 3, 11)
feast = Part("feast")
feast.means(
    {
        "christmas eve": _on(12, 24),
        "christmas day": _on(12, 25),
        "boxing day": _on(12, 26),
        "(new year's|years eve | nye)": _on(12, 31),
        "new year's|years day": _on(1, 1),
        "valentine's|valentines day": _on(2, 14),
        "st|saint [.] patrick's|patricks day": _on(3, 17),
        "april fool's|fools ['] day": _on(4, 1),
        "labor day": _us_holiday(1, 0, 9),
        "memorial day": _us_holiday(-1, 0, 5),
        "presidents|president's ['] day": _us_holiday(3, 0, 2),
        "mlk day": _us_holiday(3, 0, 1),
        "thanksgiving day": THANKSGIVING,
        "easter sunday": _from_easter(0),
        "easter monday": _from_easter(1),
    }
)
# These names often describe a noun instead of a date: "the Christmas cards".
loose_feast = Part("loose_feast")
loose_feast.means(
    {
        "christmas|xmas": _on(12, 25),
        "halloween": _on(10, 31),
        "new year's|years": _on(1, 1),
        "thanksgiving": THANKSGIVING,
        "black friday": {"date": Shifted(Span(days=1), THANKSGIVING)},
        "good friday": _from_easter(-2),
        "easter": _from_easter(0),
    }
)


class Places(Part):
    """Matches the place in "German holidays". An unknown name matches too, and is refused later."""

    firsts = frozenset([ANY])

    def readings(self, sentence: Sentence, at: int) -> Readings:
        found: Readings = {}
        words = sentence.tokens[at : at + LONGEST_PLACE]
        if {"holiday", "holidays"}.isdisjoint(sentence.keys[max(0, at - 8) : at + 8]):
            # Look up places only near the word "holiday", since the library is slow to load.
            return found
        for count in range(1, len(words) + 1):
            text = " ".join(each.text for each in words[:count]).replace(" - ", "-")
            text = text.replace(" . ", "").replace(" ( ", " ").removesuffix(" )")
            # The short words of "in it" and "in my" are not country codes.
            is_meant = len(text) > 3 or text.isupper() or text.lower() in ("us", "uk", "usa")
            is_meant = is_meant or sentence.key(at + count) in ("holidays", "holiday")
            is_whole = (
                words[count - 1].key not in ",;(" and not text.endswith(" .")
            ) or text == "US ."
            if is_meant and is_whole and place_called(text):
                found[at + count] = text
        if words[1:] and words[1].key == "-" and not any(end > at + 2 for end in found):
            return {at + 3: "".join(each.text for each in words[:3])} if words[2:] else {}
        name = list(takewhile(lambda word: word.is_word and word.text.istitle(), words[:3]))
        name = [word for word in name if word.key not in NO_PLACES]
        if not name and words and sentence.key(at - 1) == "in" and words[0].key not in NO_PLACES:
            name = words[:1]
        return found or ({at + len(name): " ".join(word.text for word in name)} if name else {})


def _holidays_of(place: str, second: str | None = None) -> Facts:
    if second is None or place_called(second) == place_called(place):
        return {"holidays": place}
    if part := place_called(f"{place} {second}"):
        return {"holidays": part}
    return {"ambiguous": "names two places, and a schedule has the holidays of one."}


Places("holiday_place")
holidays = Part("holidays")
holidays.means({f"[a|the] {HOLIDAYS}": {"holidays": True}})
holidays.reads(f"[a|the] <holiday_place> [and|or|/ <holiday_place>] {HOLIDAYS}", _holidays_of)
IN = f"[a|the] {HOLIDAYS} in|of|for [the]"
holidays.reads(f"{IN} <holiday_place>", _holidays_of)
holidays.reads(
    f"{IN} <holiday_place> and|or|,|/ <holiday_place>",
    lambda place, second: _holidays_of(place, second) if place_called(second) else None,
)
option.means({f"(including | also|even on) {HOLIDAYS}": {"holidays": None}})

"""From what was said about the day to dates."""

import calendar
from collections.abc import Iterator
from datetime import date, timedelta
from itertools import islice

from dateutil.relativedelta import relativedelta

from wakeful.errors import Invalid
from wakeful.language.facts import Facts
from wakeful.language.parts.spans import Shifted, Span
from wakeful.timing.instants import LONGEST_SECONDS
from wakeful.words import ordinal

YEARS_AHEAD = 9
"""Far enough for any 29 February."""


def dates_of(facts: Facts, today: date) -> list[date]:
    """The date that is meant, and its next occurrence if it has one, as "Friday" does."""
    if why := facts.get("ambiguous"):
        raise Invalid(f"Its date {why}")
    check_monthdays(facts)
    if "date" in facts:
        days = _shifted(facts["date"], today)
    elif facts.keys() & {"monthdays", "nth"}:
        days = _in_months(facts, today)
    elif "weekdays" in facts and "months" not in facts:
        days = _on_weekday(facts, today)
    elif "period" in facts and len(ends := {*facts["period"](today)}) == 1:
        days = list(ends)
    else:
        raise Invalid("Say on which day, as in 'on Tuesday next week' or 'on 3 May'.")
    if not days:
        raise Invalid("There is no such day. Give a date, such as 'on 3 May'.")
    _check_agrees(days[0], facts)
    return days[:1] if "weekdays" in facts and len(facts.keys() & {"monthdays", "date"}) else days


def bounds_of(facts: Facts, today: date) -> tuple[date, date]:
    """The first and last day of a day, or of a longer period: "next week", "May"."""
    if not facts.keys().isdisjoint({"date", "monthdays", "nth", "weekdays"}):
        day = dates_of(facts, today)[0]
        return day, day
    if "period" in facts:
        first, last = facts["period"](today)
        return first, last
    if "months" not in facts:
        raise Invalid("Say on which day, as in 'until 3 May' or 'except next Friday'.")
    month = facts["months"][0]
    first = date(facts.get("year") or today.year + (month < today.month), month, 1)
    return first, first + relativedelta(months=len(facts["months"]), days=-1)


def add(day: date, span: Span) -> date:
    """Add a span's months and days, but not its seconds. A 31st may become the month's last day."""
    if span.months % 1 or span.workdays % 1:
        raise Invalid("A part of a month or of a working day is not exact. Give it in days.")
    if abs(span.rough_seconds) > LONGEST_SECONDS:
        raise Invalid("That is over 100 years away.")
    day += relativedelta(months=int(span.months), days=int(span.days))
    step = timedelta(1 if span.workdays > 0 else -1)
    for _ in range(abs(int(span.workdays))):
        day += step
        while day.weekday() > 4:
            day += step
    return day


def same_day_in(first: date, last: date, old: date) -> date:
    """The day that has the same place in this week, month, quarter or year as `old` in its own."""
    if (last - first).days == 6:
        return first + timedelta(old.weekday())
    months = round((last - first).days / 30)
    apart = 12 * (first.year - old.year) + first.month - old.month
    return add(old, Span(months=apart + -apart % months))


def check_monthdays(facts: Facts) -> None:
    months = facts.get("months", range(1, 13))
    if not set(months) <= set(range(1, 13)):
        raise Invalid("There is no such month. Write its name, as in 'on 3 May'.")
    longest = max(calendar.monthrange(facts.get("year", 2028), month)[1] for month in months)
    for day in (*facts.get("monthdays", ()), *facts.get("nth", [()])[0]):
        if not 1 <= abs(day) <= longest:
            where = calendar.month_name[months[0]] if len(months) == 1 else "A month"
            raise Invalid(f"{where} has no {ordinal(day)}. For its end, write 'the last day'.")


def _shifted(shifted: Shifted, today: date) -> list[date]:
    days = []
    for origin in dates_of(shifted.origin, today) if shifted.origin else [today]:
        day = add(origin, shifted.by)
        while shifted.weekday not in (None, day.weekday()):
            day = add(day, shifted.by)
        days.append(day)
    return days


def _on_weekday(facts: Facts, today: date) -> list[date]:
    first = today + timedelta(facts.get("skip", 0))
    last = first + timedelta(14)
    if "period" in facts:
        first, last = facts["period"](today)
        if (last - first).days > 6:
            raise Invalid("Say which of them, as in 'the first Monday of next month'.")
    days = (first + timedelta(n) for n in range((last - first).days + 1))
    return [day for day in days if day.weekday() in facts["weekdays"]][:2]


def _in_months(facts: Facts, today: date) -> list[date]:
    if "period" in facts:
        periods = [facts[slot](today) for slot in ("period", "rolls") if slot in facts]
        days = [day for period in periods for day in _in_period(facts, *period)[:1]]
        return [day for day in days if day >= today] or days
    if "year" in facts:
        return list(
            islice(_between(facts, date(facts["year"], 1, 1), date(facts["year"], 12, 31)), 1)
        )
    return list(islice(_between(facts, today, today + relativedelta(years=YEARS_AHEAD)), 2))


def _in_period(facts: Facts, first: date, last: date) -> list[date]:
    days = list(_between(facts, first, last))
    return days[::-1] if "nth" in facts and facts["nth"][0][0] < 0 else days


def _between(facts: Facts, first: date, last: date) -> Iterator[date]:
    positions, weekdays = facts.get("nth") or (facts["monthdays"], range(7))
    month = first.replace(day=1)
    while month <= last:
        if month.month in facts.get("months", [month.month]):
            days = (
                month + timedelta(n) for n in range(calendar.monthrange(month.year, month.month)[1])
            )
            pool = [day for day in days if day.weekday() in weekdays]
            chosen = (pool[n - 1 if n > 0 else n] for n in positions if abs(n) <= len(pool))
            yield from sorted(day for day in chosen if first <= day <= last)
        month += relativedelta(months=1)


def _check_agrees(day: date, facts: Facts) -> None:
    said = {"weekdays": day.weekday()}
    if "date" in facts:
        said |= {"monthdays": day.day, "months": day.month}
    if any(value not in facts.get(slot, [value]) for slot, value in said.items()):
        raise Invalid(
            f"Its day is given in two ways that disagree: {day.day} {day:%B %Y} is a {day:%A}. "
            "Keep the one that is right."
        )

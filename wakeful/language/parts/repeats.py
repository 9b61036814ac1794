"""Times that come again, and where they start, end and leave gaps."""

from wakeful.language.facts import Facts, together
from wakeful.language.grammar import ListOf, Part
from wakeful.language.parts.days import ALL_DAYS, WEEKDAYS, WEEKEND, WORKDAYS
from wakeful.language.parts.kinds import adjective, bare, firm, number, trailer
from wakeful.language.parts.spans import LENGTHS, Shifted, Span

REPEATS = {"repeats": True}
ADVERBS = {
    "hourly": (1, "hour"),
    "half [-] hourly": (30, "minute"),
    "daily|everyday": (1, "day"),
    "weekly": (1, "week"),
    "fortnightly": (2, "week"),
    "monthly": (1, "month"),
    "quarterly": (1, "quarter"),
    "yearly|annually": (1, "year"),
}


def _every(count: float, unit: str) -> Facts | None:
    if unit == "workday":
        return REPEATS | {"weekdays": WORKDAYS} if count == 1 else None
    if (count, unit) == (1, "day"):
        return {"daily": True}
    return {"every": (count * 2, "week") if unit == "fortnight" else (count, unit)}


def _every_span(span: Span) -> Facts | None:
    if span.months or span.workdays:
        return None
    return {"every": (span.rough_seconds, "second")}


def _every_nth_weekday(n: int, day: int) -> Facts:
    if n in (1, -1):
        return REPEATS | {"nth": ((n,), (day,))}
    name = WEEKDAYS[day].title()
    return {
        "ambiguous": f"could be every {n} weeks or once a month. Write 'every {n} weeks on "
        f"{name}', or add 'of the month'.",
        **REPEATS,
    }


def _on(days: tuple[int, ...]) -> Facts:
    return REPEATS | {"weekdays": days}


cadence = Part("cadence")
cadence.reads("every [single] <unit>", lambda unit: _every(1, unit))
cadence.reads("(every other|alternate | [on] alternate|alternating) <unit>", lambda u: _every(2, u))
cadence.reads("every <amount> [-] <unit>", _every)
cadence.reads("every <ordinal> <unit>", _every)
cadence.reads("every <span>", _every_span)
cadence.reads("every <unit> and a half", lambda unit: _every_span(LENGTHS[unit] * 1.5))
cadence.reads("(at|in <span> intervals | at intervals of <span>)", lambda a, b: _every_span(a or b))
cadence.reads("once a|an|per <unit>", lambda unit: _every(1, unit))
cadence.reads("on a|an <adverb> basis")

adverb = Part("adverb")
adverb.means({pattern: _every(*every) for pattern, every in ADVERBS.items()})
adverb.means({"nightly": {"daily": True, "parts": ("night",)}})
adverb.means({"(biweekly | bi - weekly)": {"every": (2, "week"), "needs_weekday": True}})

day_kind = Part("day_kind")
day_kind.means({"(weekday|workday | week|work|working|business day)": WORKDAYS})
day_kind.means({"weekend [day]": WEEKEND})
plural = Part("plural")
plural.means({f"{name}s": (n,) for n, name in enumerate(WEEKDAYS)})
plural.means({"(weekdays|workdays | week|work|working|business days)": WORKDAYS})
plural.means({"weekends": WEEKEND})
ListOf("plurals", plural, "[, | [,] and [on] | /]")

often = Part("often")
often.means({"twice": 2, "thrice": 3})
often.reads("<count> times|x")

firm.reads("[once | repeat|repeating|recurring] <cadence>")
adjective.reads("[once | repeat|repeating|repeats|recurring] <adverb>")
firm.reads("every <weekdays>", _on)
firm.reads("every <day_kind>", _on)
firm.means(
    {
        "every weeknight": _on(WORKDAYS) | {"parts": ("night",)},
        "(every day of the week | [on] all days)": {"daily": True},
    }
)
firm.reads(
    "(every other|alternate | [on] alternate|alternating) (<weekdays> | <plural>)",
    lambda a, b: {"every": (2, "week"), "weekdays": a or b},
)
firm.reads("every <count> <plural>", lambda n, days: {"every": (n, "week"), "weekdays": days})
firm.reads(
    "[on|at|during] [the] <plurals> [only]",
    lambda groups: _on(tuple(sorted({*sum(groups, ())}))) if len(groups) > 1 else None,
)
firm.reads("[only] on|at|during [the] <plural> [only]", _on)
bare.reads("<plural> [only]", _on)
firm.reads("[on] <weekdays> <parts>", lambda days, part: _on(days) | {"parts": (part,)})
firm.reads("[on] <day_kind> <parts>", lambda days, part: _on(days) | {"parts": (part,)})
firm.reads("every <part_list>", lambda parts: REPEATS | {"parts": parts})
firm.reads("every other <part>", lambda part: {"every": (2, "day"), "parts": (part,)})
firm.reads("every <sure>", lambda clock: REPEATS | {"clocks": (clock,)})
bare.reads("[in the] <parts>", lambda part: REPEATS | {"parts": (part,)})
bare.means({"[on] weeknights": _on(WORKDAYS) | {"parts": ("night",)}})
firm.reads("<often> (a|an|per|every <unit> | daily)", lambda n, u: {"times_per": (n, u or "day")})
firm.reads("<often> weekly|monthly", lambda n: {"times_per": (n, "week")})

firm.reads("[on|at] <nth> of|in <cadence>", together)
firm.reads("[on|at] <nth> of|in every <months>", lambda nth, ms: REPEATS | nth | {"months": ms})
firm.reads(
    "[on] <nth> of|in <months>", lambda nth, ms: nth | {"months": ms} if len(ms) > 1 else None
)
firm.reads("[on] day <count> of <cadence>", lambda day, every: every | {"monthdays": (day,)})
firm.reads("every <nth> of|in the|every|a month", lambda nth: nth | {"every": (1, "month")})
firm.reads("every <nth> of|in <months>", lambda nth, months: REPEATS | nth | {"months": months})
firm.reads("every <dated>", lambda day: None if "period" in day else REPEATS | day)
firm.reads("every <the_ordinal> <weekday>", _every_nth_weekday)
firm.reads("every <ordinals> <pool>", lambda ns, pool: REPEATS | {"nth": (ns, pool)})
number.reads("every <ordinals>", lambda days: REPEATS | {"nth": (days, ALL_DAYS)})
firm.reads("every <months>", lambda months: REPEATS | {"months": months})
firm.means({"[at] every month [-] end": REPEATS | {"nth": ((-1,), ALL_DAYS)}})
firm.reads("[cron [:]] CRON", lambda text: {"cron": text.strip("`\"'")})

moment = Part("moment")
moment.reads(
    "[on] <day> [,] [at <any_clock> | <clock>]",
    lambda day, a, b: day | ({"clocks": (a or b,)} if a or b else {}),
)
moment.reads("[on] <day> <part>", lambda day, part: day | {"parts": (part,)})
moment.reads(
    "(at <any_clock> | <clock>) [[on] <day>]", lambda a, b, day: (day or {}) | {"clocks": (a or b,)}
)
moment.reads("<delay>", lambda span: {"delay": span})
moment.reads("<period>")
moment.reads("[in] <month> [<year>]", lambda m, y: {"months": (m,)} | ({"year": y} if y else {}))
moment.reads("[the] end of <period>", lambda period: period | {"to_its_end": True})
moment.means({"[right] now|immediately": {"delay": Span()}})

FROM = "(starting|beginning|commencing|effective [from|with] | as of | from)"
firm.reads(f"{FROM} <moment> [on|onward|onwards]", lambda start: {"start": start})
trailer.reads("start|starts|begin|begins [from] <moment>", lambda start: {"start": start})
UNTIL = "([up] until | through | ending | up to | and stop|end | stopping)"
firm.reads(f"{UNTIL} [and including | after] <moment> [inclusive]", lambda end: {"end": end})
trailer.reads("end|ends <moment>", lambda end: {"end": end})
number.reads("until <loose>", lambda clock: {"end": {"clocks": (clock,)}})
firm.reads(
    "(from <day> to|-|until|through | between <day> and) <day>",
    lambda a, b, end: (
        None if (a or b).keys() == end.keys() == {"weekdays"} else {"start": a or b, "end": end}
    ),
)
firm.reads(
    "from <month> to|until|through <month>",
    lambda a, b: {"months": tuple((a - 1 + n) % 12 + 1 for n in range((b - a) % 12 + 1))},
)

firm.reads("for [the next | the coming] <span>", lambda span: {"lasting": span})
firm.reads("(for|over the next) <unit>", lambda unit: {"lasting": LENGTHS[unit]})
firm.reads("over the next <span>", lambda span: {"lasting": span})
firm.reads("for the rest of (the|this day | today)", lambda: {"end": {"date": Shifted(Span())}})
RUNS = "times|runs|occurrences|occurences|repeats|repetitions|iterations|reminders"
firm.reads(
    "(for [a total of] | [and] stop|stopping|end|ending after | max|maximum [of] | at most | up "
    f"to | repeat|repeated) <count> {RUNS}",
    lambda n: {"count": n},
)
number.reads(f"[only] <count> {RUNS} [in total | total | only | max]", lambda n: {"count": n})
trailer.reads("(x <count> | <count> x)", lambda a, b: {"count": a or b})
firm.reads("for [the next] <count> <parts>", lambda n, part: {"count": n})
trailer.means({"twice": {"count": 2}})
firm.reads(
    "for the next <count> <plural>",
    lambda n, days: _on(days) | {"count": n} if len(days) == 1 else None,
)

exception = Part("exception")
exception.reads("[on|at|during] [the] <plural>", lambda days: {"weekdays": days})
exception.reads("[on|at|during|over] [the] <day_kind>", lambda days: {"weekdays": days})
exception.reads("[on] <weekdays>", lambda days: {"weekdays": days})
exception.reads("[on] <day>")
exception.reads("[in|during] <months>", lambda months: {"months": months})
exception.reads("[at] <clock>", lambda clock: {"clocks": (clock,)})
ListOf("exceptions", exception, "(, | [,] and|or|nor [not] | /)")
EXCEPT = (
    "([but] except [for] | excluding|skipping|skip | [but] not|never | but | apart from | "
    "other than)"
)
firm.reads(f"{EXCEPT} <exceptions>", lambda exceptions: {"but": exceptions})

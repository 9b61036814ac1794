"""Phrases for times that repeat."""

from wakeful.language.facts import Facts, together
from wakeful.language.grammar import ListOf, Part, adjective, bare, firm, number
from wakeful.language.parts.days import WEEKDAYS, all_of, run_of
from wakeful.language.parts.spans import LENGTHS, Span
from wakeful.timing.parts import ALL_DAYS, WEEKEND, WORKDAYS

REPEATS = {"repeats": True}
ADVERBS = {
    "hourly": (1, "hour"),
    "half [-] hourly": (30, "minute"),
    "daily|everyday": (1, "day"),
    "weekly": (1, "week"),
    "fortnightly": (2, "week"),
    "monthly": (1, "month"),
    "quarterly": (1, "quarter"),
    "(semiannually | semi [-] annually | half [-] yearly)": (6, "month"),
    "yearly|annually": (1, "year"),
}


def _every(count: float, unit: str) -> Facts | None:
    if unit == "workday":
        return REPEATS | {"weekdays": WORKDAYS} if count == 1 else None
    if (count, unit) == (1, "day"):
        return {"daily": True}
    if unit == "year" and count % 1:
        count, unit = count * 12, "month"
    return {"every": (count * 2, "week") if unit == "fortnight" else (count, unit)}


def _every_span(span: Span) -> Facts | None:
    if span.months or span.workdays:
        return {"every": (span.months, "month")} if span == Span(months=span.months) else None
    return {"every": (span.rough_seconds, "second")}


def _every_nth_weekday(n: int, day: int) -> Facts:
    if n in (1, -1):
        return REPEATS | {"nth": ((n,), (day,))}
    return _on((day,)) | {"weeks_or_nth": (n, day)}


def _of_every(nth: Facts, cadence: Facts) -> Facts | None:
    """Merge an nth day with its cadence.

    "Every month" is left implied, so that the `every` slot is free for a step within the day.
    """
    return together(nth, REPEATS if cadence == {"every": (1, "month")} else cadence)


def _on(days: tuple[int, ...]) -> Facts:
    return REPEATS | {"weekdays": days}


cadence = Part("cadence")
cadence.reads("([every and] every [single] | all the) <unit>", lambda unit: _every(1, unit))
cadence.reads("(every other|alternate | [on] alternate|alternating) <unit>", lambda u: _every(2, u))
cadence.reads("every <amount> [-] <unit>", _every)
cadence.reads("every <ordinal> <unit>", lambda n, unit: _every(n, unit) if n > 1 else None)
cadence.reads("every <span>", _every_span)
cadence.reads(
    "every hour [and] <span>",
    lambda span: _every_span(LENGTHS["hour"] + span) if span.rough_seconds < 3600 else None,
)
cadence.reads("every <unit> and a half", lambda unit: _every_span(LENGTHS[unit] * 1.5))
cadence.reads(
    "(at|in|with [a] <span> interval|intervals | at|with [a|an] interval|intervals|gap of <span>)",
    lambda a, b: _every_span(a or b),
)
cadence.reads("(once | one time) (a|an|per | in a) <unit>", lambda unit: _every(1, unit))
cadence.reads("NUM x|times / <unit>", lambda n, unit: _every(1, unit) if n == "1" else None)
cadence.reads(
    "[one] <unit> yes|on [,] [one] <unit> no|off", lambda a, b: _every(2, a) if a == b else None
)
cadence.reads("(once in [every] | [once] per) <amount> <unit>", _every)
cadence.reads("q <count> h", lambda hours: _every(hours, "hour"))
cadence.reads("<count> [-] hourly", lambda hours: _every(hours, "hour"))
cadence.reads("on a|an <adverb> basis")

adverb = Part("adverb")
adverb.means({pattern: _every(*every) for pattern, every in ADVERBS.items()})
adverb.means({"nightly": {"daily": True, "parts": ("night",)}})
adverb.means({"(biweekly | bi - weekly)": {"every": (2, "week"), "needs_weekday": True}})

day_kind = Part("day_kind")
day_kind.means({"(weekday|workday | week|work|working|business day)": WORKDAYS})
day_kind.means({"weekend [day]": WEEKEND})
plural = Part("plural")
plural.reads("<weekday_plural>", lambda day: (day,))
plural.means({"mons": (0,), "fris": (4,), "sats": (5,), "suns": (6,)})
plural.means({"(weekdays|workdays | week|work|working|business days)": WORKDAYS})
plural.means({"weekends": WEEKEND})
ListOf("plurals", plural, "[, | [,] and [on] | /]")

often = Part("often")
often.means({"twice": 2, "thrice": 3})
often.reads("<count> times|x")

firm.reads("[once | repeat|repeating|recurring] <cadence>")
adjective.reads("[once | repeat|repeating|repeats|recurring] <adverb>")
firm.reads("[on] every [single] <weekdays>", _on)
firm.reads("[on] every [single] <day_kind>", _on)
firm.reads(
    "[one] <weekday> yes [,] [one] <weekday> no", lambda d, _: _on((d,)) | {"every": (2, "week")}
)
firm.means({f"every {name}'s": _on((n,)) for n, name in enumerate(WEEKDAYS)})
firm.reads("(every | [on] all [the]) <plurals>", lambda groups: _on(all_of(groups)))
firm.reads("<weekday_plural> -|to|through <weekday_plural>", lambda a, b: _on(run_of(a, b, 7)))
firm.reads("[on|at] <week_edge> of every week", lambda edge: REPEATS | edge)
firm.means(
    {
        "(from now on | going forward | from here on)": {},
        "[on] odd [-] [numbered] days|dates [of the month]": REPEATS
        | {"monthdays": tuple(range(1, 32, 2))},
        "[on] even [-] [numbered] days|dates [of the month]": REPEATS
        | {"monthdays": tuple(range(2, 32, 2))},
    }
)
firm.means(
    {
        "every weeknight": _on(WORKDAYS) | {"parts": ("night",)},
        "(every day of the week | [on] all days | seven days a week)": {"daily": True},
    }
)
firm.reads(
    "(every other|alternate | [on] alternate|alternating) (<weekdays> | <plurals> | weekend)",
    lambda a, b: {"every": (2, "week"), "weekdays": a or (all_of(b) if b else WEEKEND)},
)
firm.reads(
    "every <count> (<weekday_plural> | weekends)",
    lambda n, day: {"every": (n, "week"), "weekdays": WEEKEND if day is None else (day,)},
)
firm.reads(
    "[on|at|in|during] [the] <plurals> [only]",
    lambda groups: _on(all_of(groups)) if len(groups) > 1 else None,
)
firm.reads("[only] on|at|in|during [the] <plural> [only]", _on)
bare.reads("<plural> [only]", _on)
firm.reads("[on] <weekdays> <parts>", lambda days, part: _on(days) | {"parts": (part,)})
firm.reads("[on] <day_kind> <parts>", lambda days, part: _on(days) | {"parts": (part,)})
firm.reads("[on] every [single] <part_list>", lambda parts: REPEATS | {"parts": parts})
firm.reads("every other <part>", lambda part: {"every": (2, "day"), "parts": (part,)})
firm.reads("every <sure>", lambda clock: REPEATS | {"clocks": (clock,)})
bare.reads("[in the] <parts>", lambda part: REPEATS | {"parts": (part,)})
bare.means({"[on] weeknights": _on(WORKDAYS) | {"parts": ("night",)}})
firm.reads("<often> (a|an|per|every <unit> | daily)", lambda n, u: {"times_per": (n, u or "day")})
firm.reads("<often> every <weekdays>", lambda n, days: _on(days) | {"times_per": (n, "day")})
firm.reads("daily <often>", lambda n: {"times_per": (n, "day")})
for name in ("week", "month", "year"):
    firm.reads(f"<often> {name}ly", lambda n, name=name: {"times_per": (n, name)})
    firm.means({f"{name}ly twice": {"times_per": (2, name)}})

firm.reads("[on|at|in|from] <nth> of|in <cadence>", _of_every)
firm.reads(
    "[on] <monthdays> of <cadence>", lambda days, every: _of_every({"monthdays": days}, every)
)
firm.reads("[on|at] <nth> of|in every <months>", lambda nth, ms: REPEATS | nth | {"months": ms})
firm.reads(
    "[on] <nth> of|in <months>",
    lambda nth, ms: REPEATS | nth | {"months": ms} if len(ms) > 1 else None,
)
firm.reads("[on] every <nth> of|in [the|every|a] month", lambda nth: nth | REPEATS)
firm.reads("every <nth> of|in [the|every|a] quarter", lambda nth: nth | {"every": (1, "quarter")})
firm.reads(
    "in|during <week_of_month> of every|the month", lambda days: REPEATS | {"nth": (days, ALL_DAYS)}
)
firm.reads("every <nth> of|in <months>", lambda nth, months: REPEATS | nth | {"months": months})
firm.reads("every <dated>", lambda day: None if "period" in day else REPEATS | day)
firm.reads("every <the_ordinal> <weekday>", _every_nth_weekday)
firm.reads("every <ordinals> <pool>", lambda ns, pool: REPEATS | {"nth": (ns, pool)})
number.reads("every <ordinals>", lambda days: REPEATS | {"nth": (days, ALL_DAYS)})
firm.reads("every <months>", lambda months: REPEATS | {"months": months, "each_year": True})
firm.reads(
    "(in|during <months> | from <month_group>) [of] every year",
    lambda a, b: REPEATS | {"months": a or b, "each_year": True},
)
firm.reads("every <weekday> the ORD", lambda d, n: _on((d,)) | {"monthdays": (int(n[:-2]),)})
for name in ("month", "quarter", "year"):
    firm.reads(f"[on] every {name}'s <nth>", lambda nth, name=name: nth | {"every": (1, name)})
    firm.means({f"[at] every {name} [-] end": {"every": (1, name), "nth": ((-1,), ALL_DAYS)}})
firm.reads("[cron [:]] CRON", lambda text: {"cron": text.strip("`\"'")})

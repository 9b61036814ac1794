"""Phrases for the start, the end and the exceptions of a repeating time."""

from wakeful.language.facts import Facts, together, without
from wakeful.language.grammar import ListOf, Part, bare, firm, number, trailer
from wakeful.language.parts.clocks import TO
from wakeful.language.parts.days import run_of
from wakeful.language.parts.periods import in_year, period_of
from wakeful.language.parts.spans import LENGTHS, Shifted, Span

WHOLE = {"to_its_end": True}


def _between(first: Facts, last: Facts) -> Facts | None:
    return None if first.keys() == last.keys() == {"weekdays"} else {"start": first, "end": last}


def through(end: Facts) -> Facts:
    """Make an end that includes its whole month or week. "Until March" stops before March."""
    return {"end": end | (WHOLE if end.keys() <= {"months", "year", "period", "note"} else {})}


def _days_of(month: int, first: int, last: int, year: int | None) -> Facts | None:
    whose = {"months": (month,)} | in_year(year)
    days = (whose | {"monthdays": (day,)} for day in (first, last))
    return _between(*days) if first < last else None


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
moment.reads("[in] <period>")
moment.reads("[in] <month> [<year>]", lambda m, y: {"months": (m,)} | in_year(y))
moment.reads("[in] <quarter>", lambda q: without(q, {"quarter"}) | {"months": q["quarter"]})
moment.reads("[at] [the] end of <period>", lambda period: period | WHOLE)
moment.reads("[at] <dated>")
moment.means({"[right] now|immediately": {"delay": Span()}})

FROM = "(starting|beginning|commencing|effective|counted|counting [from|with] | as of | [as] from)"
ONE = "(one|time|run|reminder|dose)"
firm.reads(f"{FROM} <moment> [on|onward|onwards]", lambda start: {"start": start})
firm.reads(f"[the] first {ONE} [is | will|should be] <moment>", lambda start: {"start": start})
since = Part("since")
since.means({"yesterday": Shifted(Span(days=-1))})
since.reads("[on] (last | this past) <weekday>", lambda day: Shifted(Span(days=-1), weekday=day))
since.reads("<gap> ago", lambda gap: Shifted(gap * -1))
firm.reads("starting|beginning [from] <since>", lambda day: {"start": {"date": day}})
firm.reads("<day> onward|onwards", lambda start: {"start": start})
trailer.reads(
    f"(start|starts|begin|begins [from] | next {ONE} [is] | next one's) <moment>",
    lambda start: {"start": start},
)

INCLUSIVE = "[inclusive|included]"
firm.reads(f"([up] until | up to) <moment> {INCLUSIVE}", lambda end: {"end": end})
firm.reads(
    "(through [to|until] | until|to and including"
    " | ending|stopping|finishing [after | no later than] | [and|then] stop after"
    f" | and|then stop|end | [the] last {ONE} [is | will|should be]) <moment> {INCLUSIVE}",
    through,
)
trailer.reads("end|ends|stop|stops [after] <moment>", through)
number.reads("until <loose>", lambda clock: {"end": {"clocks": (clock,)}})

stretch, open_stretch = Part("stretch"), Part("open_stretch")
stretch.reads(f"<dated> {TO} <dated>", _between)
stretch.reads("<near> through <day>", _between)
stretch.reads(f"<month> <monthday> {TO} [the] <monthday> [<year>]", _days_of)
for part, words in (
    (stretch, f"[the] <monthday> {TO}"),
    (open_stretch, "between [the] <monthday> and"),
):
    part.reads(
        f"{words} [the] <monthday> [of] <month> [<year>]",
        lambda first, last, month, year: _days_of(month, first, last, year),
    )
open_stretch.reads(
    f"(from <day> {TO} | between <day> and) <day>", lambda a, b, c: _between(a or b, c)
)
open_stretch.reads("from <stretch>")
open_stretch.reads(
    f"this <weekday> {TO} <weekday>",
    lambda first, last: _between({"weekdays": (first,), "skip": 0}, {"weekdays": (last,)}),
)
bare.reads(f"<stretch> {INCLUSIVE}")
firm.reads(f"<open_stretch> {INCLUSIVE}")
firm.reads(
    f"(from <month> {TO} | between <month> and) <month> [<year>]",
    lambda a, b, last, year: {"months": run_of(a or b, last, 12, lowest=1)} | in_year(year),
)

firm.reads("for [the next | the coming | a total of | another] <span>", lambda s: {"lasting": s})
firm.reads("<span> in total", lambda span: {"lasting": span})
firm.reads("(for|over the next) <unit>", lambda unit: {"lasting": LENGTHS[unit]})
firm.reads("(over the next | during [the next]) <span>", lambda span: {"lasting": span})
REST = "for the rest|remainder of"
firm.means({f"{REST} (the|this day | today)": {"end": {"date": Shifted(Span())}}})
firm.reads(f"{REST} <month>", lambda month: {"end": {"months": (month,)} | WHOLE})
for name in ("week", "month", "quarter", "year"):
    firm.means({f"{REST} the|this {name}": {"end": {"period": period_of(name, 0)} | WHOLE}})

RUNS = "times|runs|occurrences|occurences|repeats|repetitions|iterations|reminders|doses|sessions"
RUNS += "|payments|installments|instalments"
THEN_STOP = "[[,] [and] [then] stop]"
firm.reads(
    "(for [the next] | [for] [a] total [of] | [and] stop|stopping|end|ending after"
    " | max|maximum [of] | at most"
    f" | up to | repeat|repeated) <count> {RUNS} [in total | total] {THEN_STOP}",
    lambda n: {"count": n},
)
firm.reads(
    f"<count> {RUNS} (in total|all | total|left | [,] [and] then stop)", lambda n: {"count": n}
)
number.reads(f"[only|just] <count> {RUNS} [only | max]", lambda n: {"count": n})
trailer.reads(
    "(x <count> | <count> x | [and] stop after <count>)", lambda *n: {"count": max(n, key=bool)}
)
firm.reads("for [the next] <count> <parts>", lambda n, part: {"count": n})
trailer.means({"twice [in total]": {"count": 2}})
firm.reads(
    "(for [the next] | [on] [the] next) <count> <weekday_plural>",
    lambda n, day: {"repeats": True, "weekdays": (day,), "count": n},
)
firm.reads(
    "[on] the next <count> <pools>",
    lambda n, days: {"repeats": True, "weekdays": days, "count": n} if len(days) == 5 else None,
)
firm.reads("[for] <count> days in a row", lambda n: {"daily": True, "count": n})
firm.reads(
    "[for] <count> <parts> in a row",
    lambda n, part: {"repeats": True, "parts": (part,), "count": n},
)

exception = Part("exception")
exception.reads("[on|at|during] [the] <plural>", lambda days: {"weekdays": days})
exception.reads("[on|at|during|over] [the] <day_kind>", lambda days: {"weekdays": days})
exception.reads("[on] <weekdays>", lambda days: {"weekdays": days})
exception.reads("[on] <holidays>")
exception.reads("[on] <nth> of|in the|every month")
exception.reads("[on|during] (<stretch> | <open_stretch>)", together)
exception.reads("[on] <day>")
exception.reads("[in|during] <months>", lambda months: {"months": months})
exception.reads("[in|during] <month> <year>", lambda m, year: {"months": (m,), "year": year})
exception.reads("[in|during] <period>")
excepted_time = Part("excepted_time")
excepted_time.reads("[at] [the] <clock> [one|run]", lambda clock: {"clocks": (clock,)})
ListOf("excepted_times", excepted_time, "(, | [,] and|or|nor [not] | /)")
ListOf("exceptions", exception, "(, | [,] and|or|nor [not] | /)")
EXCEPT = (
    "([but] except [for] | [but|and] excluding|exclude|skipping|skip | excl [.]"
    " | [but] not|never|no|without | unless [it's | it is] | apart|aside from | other than"
    " | bar|barring|minus|omitting | save [for] | with the exception of)"
)
firm.reads(f"({EXCEPT} | but) <exceptions> {INCLUSIVE}", lambda exceptions: {"but": exceptions})
firm.reads(f"{EXCEPT} <excepted_times>", lambda exceptions: {"but": exceptions})
firm.reads("<plurals> excluded|off", lambda days: {"but": ({"weekdays": sum(days, ())},)})
firm.means({"including|incl [the] weekends|weekend": {"daily": True}})

DEADLINE = {"deadline": True, "note": "It is due at the time that follows 'by', not before."}
BY = "(by | no|not later than)"
firm.reads(f"{BY} <at_clock>", lambda clock: DEADLINE | {"clocks": (clock,)})
firm.reads(f"{BY} <day>", lambda day: DEADLINE | day)
trailer.reads(f"{BY} <loose>", lambda clock: DEADLINE | {"clocks": (clock,)})

"""Phrases that mean something only in an edit."""

from wakeful.language.grammar import change
from wakeful.language.parts.bounds import RUNS
from wakeful.language.parts.periods import in_year
from wakeful.language.parts.spans import LENGTHS, Shifted, Span
from wakeful.timing.parts import ALL_DAYS

KEPT = "time|times|timing|timings|hour|hours|window|day|days|date|schedule|interval"
NO = "(no|without [any|an] | remove|drop|clear [the|its])"

change.means(
    {
        f"[at|on|in|within] [the] same ({KEPT} [of day] | start and end)": {},
        "tomorrow's": {"date": Shifted(LENGTHS["day"])},
        "today's|tonight's": {"date": Shifted(Span())},
        f"{NO} exceptions": {"no_exceptions": True},
        "(all day [long] | around|round the clock)": {"all_day": True},
        f"({NO} end [date] | forever|indefinitely | never stop|end | don't stop)": {"no_end": True},
        "(twice as often|frequently | double the frequency)": {"pace": 0.5},
        "(half as often|frequently | halve the frequency)": {"pace": 2},
        "[in the] am": {"half": "am"},
        "[in the] pm": {"half": "pm"},
        "(skip|miss | cancel|not) [just|only] (the next [one|run|time] | next|this one|time)": {
            "skips": 1
        },
        "(just|only) (this once | this time | this one | the next one | for today | today only)": {
            "only_next": True
        },
    }
)
for unit in ("day", "week", "month", "year"):
    change.means(
        {
            f"(the following {unit} | [the] {unit} after [that])": {"offset": LENGTHS[unit]},
            f"[the] previous|preceding {unit}": {"offset": LENGTHS[unit] * -1},
        }
    )
change.means({"[the] next day": {"offset": LENGTHS["day"]}})
change.reads("<span> (later | after that)", lambda span: {"offset": span})
change.reads("<span> (sooner | more early)", lambda span: {"offset": span * -1})
change.reads(
    "[the] (following <weekday> | <weekday> after [that])",
    lambda a, b: {"weekdays": (b if a is None else a,), "direction": 1},
)
change.reads(
    "[the] (previous <weekday> | <weekday> before [that])",
    lambda a, b: {"weekdays": (b if a is None else a,), "direction": -1},
)
change.reads(f"[stop|end after | for] <count> more [{RUNS}]", lambda n: {"more": n})
change.reads("every <count>", lambda n: {"number": n})
change.reads(
    "NUM", lambda text: {"number": int(text)} if text.isdigit() and 24 < int(text) < 100 else None
)
change.reads("once more", lambda: {"more": 1})
change.reads("skip|miss the next <count> [ones|runs|times]", lambda n: {"skips": n})
change.reads("<part> [at] <hour>", lambda part, clock: {"parts": (part,), "clocks": (clock,)})
change.reads("<month> [<year>]", lambda m, y: {"months": (m,)} | in_year(y))
change.reads("<months>", lambda months: {"months": months})
change.reads("<day_kind>", lambda days: {"weekdays": days, "repeats": True})
change.reads("<ordinals>", lambda days: {"nth": (days, ALL_DAYS)} if days[1:] else None)
change.reads("[the] last day", lambda: {"nth": ((-1,), ALL_DAYS)})

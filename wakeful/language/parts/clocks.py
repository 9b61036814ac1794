"""Times of day, parts of the day, and windows."""

from dataclasses import dataclass, replace

from wakeful.language.facts import Facts
from wakeful.language.grammar import ListOf, Part
from wakeful.language.parts.kinds import bare, firm, number, trailer
from wakeful.language.parts.spans import Span


@dataclass(frozen=True)
class Clock:
    """As it was said, and so not yet checked."""

    hour: int
    minute: int = 0
    second: int = 0
    half: str = ""
    """am, pm, 24 for the 24-hour clock, midnight, a part of the day, or nothing if unsaid."""
    shift: int = 0
    """Minutes to add: -15 for "a quarter to"."""


def _digits(hour: str, minute: str = "0", second: str = "0") -> Clock:
    is_plain = 1 <= int(hour) <= 12 and not hour.startswith("0")
    return Clock(int(hour), int(minute), int(second), "" if is_plain else "24")


def _number(text: str) -> Clock | None:
    """5, 21.30, 930 or 0900."""
    hour, dot, minute = text.partition(".")
    if not dot and len(text) in (3, 4):
        hour, minute = text[:-2], text[-2:]
    if hour.isdigit() and len(hour) <= 2 and len(minute) in (0, 2) and int(hour) <= 24:
        return _digits(hour, minute or "0")
    return None


def _marked(clock: Clock, half: str) -> Clock:
    return replace(clock, half=half)


def _shifted(minutes: float, clock: Clock) -> Clock | None:
    return replace(clock, shift=round(minutes)) if not clock.minute else None


half = Part("half")
half.means({"am": "am", "pm": "pm"})

part = Part("part")
part.means({"morning": "morning", "afternoon|arvo": "afternoon", "evening|eve": "evening"})
part.means({"night": "night"})
parts = Part("parts")
parts.means({f"{name}s": name for name in ("morning", "afternoon", "evening", "night")})
ListOf("part_list", part, "(, | [,] and) [every | in the | at]")

in_part = Part("in_part")
in_part.reads("in|during the [early|late] <part>")
in_part.means({"at night": "night"})

# What can be a time only with "at" before it, or "pm" after it.
loose = Part("loose")
loose.reads("NUM", _number)
loose.reads("<spelt>", lambda hour: Clock(hour) if 1 <= hour <= 12 else None)
loose.reads("<spelt> [-] <spelt>", lambda h, m: Clock(h, m) if 1 <= h <= 12 and m >= 10 else None)
loose.reads("<spelt> oh|o <ones>", Clock)
loose.reads("TIME", lambda text: _digits(*text.split(":")))

sure = Part("sure")
sure.reads("<loose> [o'clock] <half>", _marked)
sure.reads("<count> <count> <half>", lambda h, m, half: Clock(h, m, 0, half) if h <= 12 else None)
sure.reads("<loose> [o'clock] <in_part>", _marked)
sure.reads("<loose> (o'clock | o clock | [-] ish | sharp)")
sure.reads("TIME [h|hrs|hours]", lambda text: _digits(*text.split(":")))
sure.reads("NUM hrs|hours", lambda n: _number(n) if len(n) == 4 and n.isdigit() else None)
sure.reads("[<count> [o'clock]] noon", lambda n: Clock(12, half="pm") if n in (None, 12) else None)
sure.reads("[<count>] midnight", lambda n: Clock(0, half="midnight") if n in (None, 12) else None)

hour = Part("hour")
hour.reads("<sure>")
hour.reads("<loose>")

minutes_off = Part("minutes_off")
minutes_off.means({"[a] quarter": 15, "half": 30})
minutes_off.reads("<count> minute|minutes|min|mins", lambda n: n if n < 60 else None)
fives = Part("fives")
fives.reads("<count>", lambda n: n if n in (5, 10, 15, 20, 25) else None)

clock = Part("clock")
clock.reads("<minutes_off> [-] past|after <hour>", _shifted)
clock.reads("<minutes_off> to|before <hour>", lambda n, clock: _shifted(-n, clock))
clock.reads("[a] quarter until <hour>", lambda clock: _shifted(-15, clock))
clock.reads("<count> past <hour>", lambda n, clock: _shifted(n, clock) if n < 60 else None)
clock.reads("<sure>")

at_clock = Part("at_clock")
at_clock.reads("<clock>")
at_clock.reads("<fives> to <hour>", lambda n, clock: _shifted(-n, clock))
at_clock.reads("<fives> after <hour>", _shifted)
at_clock.reads("half <hour>", lambda clock: _shifted(30, clock))
at_clock.reads("<count> h [<count>]", lambda h, m: Clock(h, m or 0, half="24"))
at_clock.means(
    {
        "(close of business | cob | [the] end of [the] (business|work day | workday))": Clock(
            17, half="24"
        )
    }
)

any_clock = Part("any_clock")
any_clock.reads("<at_clock>")
any_clock.reads("<loose>")
ListOf("clock_run", any_clock, "(, | [,] and | /) [at]")
clocks = Part("clocks")
clocks.reads("<clock_run> [,] and|/ [again|also] [at] <any_clock>", lambda run, last: (*run, last))
# In "at 9, 2 times", the 2 is no time.
clocks.reads("<clock_run> , [at] <at_clock>", lambda run, last: (*run, last))


def _offset(span: Span, sign: int, clock: Clock) -> Facts | None:
    if span.rough_seconds != span.seconds:
        return None
    return {"clocks": (replace(clock, shift=clock.shift + sign * round(span.seconds / 60)),)}


AT = "(at [about|around|exactly|approximately|roughly|~] | around|approximately|~)"
firm.reads(f"{AT} <at_clock> [sharp | on the dot]", lambda clock: {"clocks": (clock,)})
firm.reads(f"{AT} <clocks>", lambda clocks: {"clocks": clocks})
number.reads(f"{AT} <loose>", lambda clock: {"clocks": (clock,)})
trailer.reads(
    "NUM", lambda n: {"clocks": (c,)} if ("." in n or n[0] == "0") and (c := _number(n)) else None
)
bare.reads("<clock> [sharp]", lambda clock: {"clocks": (clock,)})
bare.reads("<clock> (, | [,] and | /) <clocks>", lambda one, more: {"clocks": (one, *more)})
bare.reads(
    "<clock> ([,] and|/ <any_clock> | , <clock>)", lambda one, a, b: {"clocks": (one, a or b)}
)
firm.reads("<span> after <clock>", lambda span, clock: _offset(span, 1, clock))
firm.reads("<span> before <clock>", lambda span, clock: _offset(span, -1, clock))

firm.reads("in|during the [early|late] <part_list>", lambda names: {"parts": names})
firm.means(
    {"at night": {"parts": ("night",)}, "first thing [in the morning]": {"parts": ("morning",)}}
)
trailer.reads("[early|late] <part_list>", lambda names: {"parts": names})
trailer.means({"am": {"parts": ("morning",)}, "pm": {"parts": ("afternoon",)}})

edge = Part("edge")
edge.reads("<sure>")
edge.reads("<loose>")
edge.reads("<count> h [<count>]", lambda h, m: Clock(h, m or 0, half="24"))
TO = "-|to|until|through"
sure_window, window = Part("sure_window"), Part("window")
sure_window.reads(f"[from] <sure> {TO} <edge>", lambda *edges: edges)
sure_window.reads(f"[from] <loose> {TO} <sure>", lambda *edges: edges)
sure_window.reads("between <sure> and|-|to <edge>", lambda *edges: edges)
sure_window.reads("between <loose> and|-|to <sure>", lambda *edges: edges)
window.reads("<sure_window>")
window.reads(f"[from] <edge> {TO} <edge>", lambda *edges: edges)
window.reads("between <edge> and|-|to <edge>", lambda *edges: edges)

firm.reads("<sure_window>", lambda edges: {"window": edges})
firm.reads("after <clock>", lambda clock: {"window": (clock, None)})
firm.reads("before <clock>", lambda clock: {"window": (None, clock)})
number.reads(
    f"(from <edge> {TO} | between <edge> and) <edge>", lambda a, b, c: {"window": (a or b, c)}
)
trailer.reads("<window>", lambda edges: {"window": edges})
OFFICE_HOURS = {
    "window": (Clock(9, half="24"), Clock(17, half="24")),
    "office": True,
    "note": "Working hours were taken as 09:00 to 17:00, Monday to Friday.",
}
firm.means({"during|in|within [the] business|work|working|office hours|day": OFFICE_HOURS})

past = Part("past")
past.reads("<minutes_off> past|after [the hour]")
past.reads("<count> past [the hour]")
past.reads("(minute | :) <count>")
past.reads("<minutes_off> to|before the hour", lambda n: 60 - n)
past.reads("quarter to", lambda: 45)
ListOf("pasts", past, "(, | [,] and)")
trailer.reads("[at|on] <pasts>", lambda minutes: {"minutes": minutes})
trailer.means(
    {
        "(on | at the top of) the hour": {"minutes": (0,)},
        "on the half [-] [hour]": {"minutes": (30,)},
    }
)

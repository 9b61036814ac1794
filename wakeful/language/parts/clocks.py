"""Times of day, parts of the day, windows, and time zones."""

from dataclasses import dataclass, field, replace
from functools import partial

from wakeful.language.facts import Facts
from wakeful.language.grammar import ListOf, Part, bare, firm, number, terse, trailer
from wakeful.language.parts.spans import Span, count
from wakeful.timing.zones import ABBREVIATIONS, PEOPLES, REGIONS, by_name, places

place = Part("place")
place.means({name.replace("-", " - "): zone for name, zone in places().items()})
region = Part("region")
region.means({f"[us] {name}": zone for name, zone in by_name(REGIONS).items()})
abbreviation = Part("abbreviation")
abbreviation.means(by_name(ABBREVIATIONS))

TIME = "[standard|daylight|summer|local] (time [zone] | timezone)"
firm.reads(f"[in] (<region> | <place>) {TIME}", lambda a, b: {"zone": a or b})
firm.reads(f"[in] [timezone|tz [:]] IANA [{TIME}]", lambda name: {"zone": name})
firm.means({f"{people} {TIME}": {"zone": zone} for people, zone in by_name(PEOPLES).items()})
# The tokenizer turns the "+" of "UTC+2" into "and".
firm.reads("[in] utc|gmt and (NUM | TIME)", lambda a, b: {"zone": f"+{a or b}"})
firm.reads("[in] utc|gmt - (NUM | TIME)", lambda a, b: {"zone": f"-{a or b}"})
trailer.reads(f"[in] <abbreviation> [{TIME}]", lambda zone: {"zone": zone})
trailer.reads("<region>", lambda zone: {"zone": zone})
trailer.reads("[in] <place>", lambda zone: {"place": zone})
trailer.means({"([in] my|our [local] | local) time": {}, "ist": {"zone": "IST"}})


@dataclass(frozen=True)
class Clock:
    """A time of day as it was said. Its numbers have not been checked yet."""

    hour: int
    minute: int = 0
    second: int = 0
    half: str = ""
    """"am", "pm", "24" (the 24-hour clock), "midnight", "end of day", a part of the day, or ""."""
    shift: int = 0
    """Minutes to add: -15 for "a quarter to"."""
    is_digital: bool = field(default=False, compare=False)
    """True for a time like "10:00", which an edit reads on the 24-hour clock."""


def _digits(hour: str, minute: str = "0", second: str = "0") -> Clock:
    is_plain = 1 <= int(hour) <= 12 and not hour.startswith("0")
    return Clock(int(hour), int(minute), int(second), "" if is_plain else "24")


def _digital(text: str) -> Clock:
    return replace(_digits(*text.split(":")), is_digital=text[2] == ":")


def _number(text: str) -> Clock | None:
    """Read a number such as 5, 21.30, 930 or 0900 as a time of day."""
    hour, dot, minute = text.partition(".")
    if not dot and len(text) in (3, 4):
        hour, minute = text[:-2], text[-2:]
    if hour.isdigit() and len(hour) <= 2 and len(minute) in (0, 2) and int(hour) <= 24:
        return _digits(hour, minute or "0")
    return None


def _spoken(hour: int, minute: int) -> Clock | None:
    return _digits(str(hour), str(minute)) if 1 <= hour < 24 and minute < 60 else None


def _marked(clock: Clock, half: str) -> Clock:
    return replace(clock, half=half)


def _shifted(minutes: float, clock: Clock) -> Clock | None:
    return replace(clock, shift=round(minutes)) if not clock.minute else None


half = Part("half")
half.means({"am": "am", "pm": "pm"})

part = Part("part")
part.means({"morning": "morning", "afternoon|arvo": "afternoon", "evening|eve": "evening"})
part.means({"night": "night", "(lunchtime | lunch time)": "lunchtime"})
parts = Part("parts")
parts.means({f"{name}s": name for name in ("morning", "afternoon", "evening", "night")})
ListOf("part_list", part, "(, | [,] and) [every | in the | at]")

in_part = Part("in_part")
in_part.reads("in|during|of [the] [early|late] <part>")
in_part.means({"at night": "night", "in the am": "am", "in the pm": "pm"})

# A loose time, such as "5", counts only with "at" before it or "pm" after it.
loose = Part("loose")
loose.reads("NUM", _number)
loose.reads("<spelt>", lambda hour: Clock(hour) if 1 <= hour <= 12 else None)
loose.reads("<spelt> [-] <spelt>", lambda h, m: _spoken(h, m) if m >= 10 else None)
loose.reads("<spelt> oh|o <ones>", _spoken)
loose.reads("TIME", _digital)

sure = Part("sure")
sure.reads("<loose> [o'clock] <half>", _marked)
sure.reads("<count> <count> <half>", lambda h, m, half: Clock(h, m, 0, half) if h <= 12 else None)
sure.reads("<loose> [o'clock] <in_part>", _marked)
sure.reads("<loose> (o'clock | o clock | [-] ish | sharp)")
sure.reads("TIME [h|hrs|hours]", _digital)
sure.reads("oh|zero <ones> (hundred | <spelt>) [hours]", lambda h, m: Clock(h, m or 0, half="24"))
sure.reads("<spelt> hundred [hours]", lambda h: Clock(h, half="24") if 9 < h < 24 else None)
sure.reads("<half> TIME", lambda half, text: _marked(_digits(*text.split(":")), half))
sure.reads("NUM h|hrs|hours", lambda n: _number(n) if len(n) == 4 and n.isdigit() else None)
sure.reads(
    "[<count> [o'clock] | high] noon", lambda n: Clock(12, half="pm") if n in (None, 12) else None
)
sure.reads("[<count>] midnight", lambda n: Clock(0, half="midnight") if n in (None, 12) else None)

hour = Part("hour")
hour.reads("<sure>")
hour.reads("<loose>")

minutes_off = Part("minutes_off")
minutes_off.means({"[a] quarter": 15, "half": 30, "five and twenty": 25})
minutes_off.reads("<count> minute|minutes|min|mins", lambda n: n if n < 60 else None)
fives = Part("fives")
fives.reads("<count>", lambda n: n if n in (5, 10, 15, 20, 25) else None)

clock = Part("clock")
clock.reads("<minutes_off> [-] past|after <hour>", _shifted)
clock.reads("<minutes_off> to|before <hour>", lambda n, clock: _shifted(-n, clock))
clock.reads("[a] quarter until|of <hour>", lambda clock: _shifted(-15, clock))
clock.reads(
    "half <spelt> [<half> | <in_part>]",
    lambda h, a, b: Clock(h, 0, 0, a or b or "", 30) if 1 <= h <= 12 else None,
)
clock.reads("twenty [[-] <ones>] to <hour>", lambda n, clock: _shifted(-20 - (n or 0), clock))
clock.reads(
    "<fives> after <spelt>", lambda n, hour: Clock(hour, shift=n) if 0 < hour < 13 else None
)
clock.reads("<count> past <hour>", lambda n, clock: _shifted(n, clock) if n < 60 else None)
clock.reads("<sure>")
END_OF_DAY = Clock(17, half="end of day")
clock.means(
    {
        "(eod|eob|cob|cop | close of business|play"
        " | [the] end of [the|my] ([business|work|working] day | business|workday))": END_OF_DAY
    }
)

at_clock = Part("at_clock")
at_clock.reads("<clock>")
at_clock.reads("<fives> to|until <hour>", lambda n, clock: _shifted(-n, clock))
at_clock.reads("<fives> after <hour>", _shifted)
at_clock.reads("half <hour>", lambda clock: _shifted(30, clock))
at_clock.reads("<continental>")
at_clock.reads("<count> <count>", lambda h, m: _spoken(h, m) if m in (15, 30, 45) else None)
continental = Part("continental")
continental.reads(
    "<count> h|hs [<count>]", lambda h, m: Clock(h, m or 0, half="24") if h < 25 else None
)

any_clock = Part("any_clock")
any_clock.reads("<at_clock>")
any_clock.reads("<loose>")
ListOf("clock_run", any_clock, "(, | [,] and | /) [at]")
clocks = Part("clocks")
clocks.reads("<clock_run> [,] and|/ [again|also] [at] <any_clock>", lambda run, last: (*run, last))
# After a comma, a bare number is not a time: "at 9, 2 times".
clocks.reads("<clock_run> , [at] <at_clock>", lambda run, last: (*run, last))


def _offset(span: Span, sign: int, clock: Clock) -> Facts | None:
    if span.rough_seconds != span.seconds:
        return None
    return {"clocks": (replace(clock, shift=clock.shift + sign * round(span.seconds / 60)),)}


def _in_zone(clock: Clock, zone: str) -> Facts:
    return {"clocks": (_marked(clock, "24"),), "zone": zone}


def _with_offset(sign: str, time: str, offset: str) -> Facts | None:
    return _in_zone(_digital(time), sign + offset) if time[5:] and len(offset) == 4 else None


ABOUT = "about|around|exactly|approximately|roughly|like|say|precisely|~"
AT = f"[later] (at [{ABOUT}] | around|approximately|~)"
firm.reads(f"{AT} <at_clock> [sharp | on the dot]", lambda clock: {"clocks": (clock,)})
firm.reads(f"{AT} <clocks>", lambda clocks: {"clocks": clocks})
number.reads(f"{AT} <loose>", lambda clock: {"clocks": (clock,)})
trailer.reads(
    "NUM", lambda n: {"clocks": (c,)} if ("." in n or n[0] == "0") and (c := _number(n)) else None
)
firm.reads("[at] TIME z", lambda text: _in_zone(_digital(text), "UTC"))
firm.reads("[at] NUM zulu|z", lambda n: _in_zone(c, "UTC") if n[3:] and (c := _number(n)) else None)
for word, sign in (("and", "+"), ("-", "-")):
    # Dates in email give their UTC offset like this: 09:00:00 +0100.
    firm.reads(f"[at] TIME {word} NUM", partial(_with_offset, sign))
# "17h" is a time of day, but "2h" is more often a length.
trailer.reads(
    "<continental>", lambda clock: {"clocks": (clock,)} if clock.hour > 5 or clock.minute else None
)
to_the_hour = Part("to_the_hour")
to_the_hour.reads("five to|until <spelt>", lambda hour: Clock(hour, shift=-5))
to_the_hour.reads("ten to|until <spelt>", lambda hour: Clock(hour, shift=-10))
trailer.reads("<to_the_hour>", lambda clock: {"clocks": (clock,)})
firm.reads(
    "<to_the_hour> (<half> | <in_part>)", lambda clock, a, b: {"clocks": (_marked(clock, a or b),)}
)
terse.reads("<loose>", lambda clock: {"clocks": (clock,)})
terse.reads("<loose> (, | [,] and | /) <clock_run>", lambda one, more: {"clocks": (one, *more)})
bare.reads("[later] <clock> [sharp]", lambda clock: {"clocks": (clock,)})
bare.reads("<clock> (, | [,] and | /) <clocks>", lambda one, more: {"clocks": (one, *more)})
bare.reads(
    "<clock> ([,] and|/ <any_clock> | , <clock>)", lambda one, a, b: {"clocks": (one, a or b)}
)
firm.reads("<span> after|past <clock>", lambda span, clock: _offset(span, 1, clock))
firm.reads(
    "<span> (before | ahead of | prior to) <clock>", lambda span, clock: _offset(span, -1, clock)
)

firm.reads("in|during|at the [early|late | end of the] <part_list>", lambda names: {"parts": names})
firm.means(
    {
        "(at night | last thing at night)": {"parts": ("night",)},
        "at|around (lunchtime | lunch [time])": {"parts": ("lunchtime",)},
        "(first thing [in the morning] | [at] [the] start|beginning of [the] [work] day)": {
            "parts": ("morning",)
        },
    }
)
trailer.reads("[early|late | mid [-]] <part_list>", lambda names: {"parts": names})
trailer.means({"am": {"parts": ("morning",)}, "pm": {"parts": ("afternoon",)}})

edge = Part("edge")
edge.reads("<clock>")
edge.reads("<loose>")
edge.reads("<continental>")
TO = "([up] -|to|until|through)"
sure_window, window = Part("sure_window"), Part("window")
sure_window.reads(f"[from] <sure> {TO} <edge>", lambda *edges: edges)
sure_window.reads(f"[from] <loose> {TO} <sure>", lambda *edges: edges)
sure_window.reads("between <sure> and|-|to <edge>", lambda *edges: edges)
sure_window.reads("between <loose> and|-|to <sure>", lambda *edges: edges)
window.reads("<sure_window>")
window.reads(f"[from] <edge> {TO} <edge>", lambda *edges: edges)
window.reads("between <edge> and|-|to <edge>", lambda *edges: edges)

firm.reads("[during|within] [the hours of] <sure_window>", lambda edges: {"window": edges})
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
trailer.means({"business|working|office hours": OFFICE_HOURS})

past = Part("past")
past.reads("<minutes_off> past|after [the hour]")
past.reads("<count> past|after [the hour]")
past.reads("([the] minute|minutes | [xx] :) <count> [past]")
past.reads("(<minutes_off> | <fives>) to|before the hour", lambda a, b: 60 - (a or b or 0))
past.reads("quarter to", lambda: 45)
ListOf("pasts", past, "(, | [,] and)")
ListOf("counts", count, "(, | [,] and)")
minutes = Part("minutes")
minutes.reads("<pasts>")
minutes.reads("<counts> [minutes|mins] past|after [the hour]")
minutes.reads("minute|minutes <counts>")
trailer.reads("[at|on] <minutes>", lambda minutes: {"minutes": minutes})
firm.reads(
    "[at|on] <minutes> [of] every hour", lambda minutes: {"minutes": minutes, "every": (1, "hour")}
)
firm.reads("[at] <minutes> of|past <cadence>", lambda minutes, every: every | {"minutes": minutes})
firm.means({"at|on the next [full] hour": {"minutes": (0,)}})
firm.means({"[at] [the] top of every hour": {"every": (1, "hour")}})
trailer.means(
    {
        "(on | [at] [the] top of) the hour": {"minutes": (0,)},
        "on the quarter [-] hour": {},
        "on the half [-] [hour]": {"minutes": (30,)},
        "on the hour and [the] half [-] hour": {"minutes": (0, 30)},
    }
)

"""Numbers, lengths of time, and times that are counted from now."""

from dataclasses import astuple, dataclass
from itertools import pairwise

from wakeful.language.facts import Facts
from wakeful.language.grammar import ListOf, Part, firm, terse

ONES = "one two three four five six seven eight nine"
TEENS = "ten eleven twelve thirteen fourteen fifteen sixteen seventeen eighteen nineteen"
TENS = "twenty thirty forty|fourty fifty sixty seventy eighty ninety"
FIRSTS = "first second third fourth fifth sixth seventh eighth ninth"
TENTHS = (
    "tenth eleventh twelfth thirteenth fourteenth fifteenth sixteenth seventeenth eighteenth "
    "nineteenth twentieth"
)

UNITS = {
    "second|seconds|sec|secs|s": "second",
    "minute|minutes|min|mins|m|mn": "minute",
    "hour|hours|hr|hrs|h": "hour",
    "(business|working|work day|days | workday|workdays|weekday|weekdays)": "workday",
    "([calendar] day|days | d)": "day",
    "([calendar] week|weeks | wk|wks|w)": "week",
    "fortnight|fortnights": "fortnight",
    "month|months|mo|mos|mth|mths": "month",
    "quarter|quarters|qtr": "quarter",
    "year|years|yr|yrs|y": "year",
}


def _numbered(words: str, first: int, step: int = 1) -> dict[str, int]:
    return {word: first + n * step for n, word in enumerate(words.split())}


ones, tens, firsts = Part("ones"), Part("tens"), Part("firsts")
ones.means(_numbered(ONES, 1))
tens.means(_numbered(TENS, 20, 10))
firsts.means(_numbered(FIRSTS, 1))

spelt = Part("spelt")
spelt.means(_numbered(f"zero {ONES} {TEENS}", 0))
spelt.reads("<tens> [[-] <ones>]", lambda ten, one: ten + (one or 0))

count = Part("count")
count.reads("NUM", lambda text: None if "." in text else int(text.replace(",", "")))
count.reads("<spelt>")
count.reads("(a | <ones>) hundred [[and] <spelt>]", lambda n, rest: (n or 1) * 100 + (rest or 0))

amount = Part("amount")
amount.reads(
    "<count> and (a|one half | DATE)", lambda n, t: n + 0.5 if t in (None, "1/2") else None
)
amount.reads("[<count>] \u00bd [a|an]", lambda n: (n or 0) + 0.5)
amount.reads("[<count>] DATE [a|an]", lambda n, text: (n or 0) + 0.5 if text == "1/2" else None)
amount.reads("<count> [more]")
amount.reads("NUM", lambda text: float(text.replace(",", "")))
amount.reads(". NUM", lambda text: float(f"0.{text}") if text.isdigit() else None)
amount.means(
    {
        "a|an|another": 1,
        "[a] couple [of]": 2,
        "[a] half [-] [a|an]": 0.5,
        "[a] quarter [of] [a|an]": 0.25,
        "three quarters of a|an": 0.75,
    }
)

ordinal = Part("ordinal")
ordinal.reads("ORD", lambda text: int(text[:-2]))
ordinal.means(_numbered(f"{FIRSTS} {TENTHS}", 1) | {"thirtieth": 30})
ordinal.reads("<tens> [-] <firsts>", lambda ten, first: ten + first)


@dataclass(frozen=True)
class Span:
    """A length of time. Months and days follow the calendar, while seconds are elapsed time."""

    months: float = 0
    days: float = 0
    workdays: float = 0
    seconds: float = 0

    def __add__(self, other: "Span") -> "Span":
        return Span(*(a + b for a, b in zip(astuple(self), astuple(other), strict=True)))

    def __mul__(self, times: float) -> "Span":
        days, part = divmod(self.days * times, 1)
        seconds = self.seconds * times + part * 86_400
        return Span(self.months * times, days, self.workdays * times, seconds)

    @property
    def rough_seconds(self) -> float:
        return (self.months * 30 + self.days + self.workdays) * 86_400 + self.seconds


@dataclass(frozen=True)
class Shifted:
    """A day given as a distance from `origin`, or from today."""

    by: Span
    origin: Facts | None = None
    weekday: int | None = None
    """If set, repeat the shift until the date falls on this weekday."""


LENGTHS = {
    "second": Span(seconds=1),
    "minute": Span(seconds=60),
    "hour": Span(seconds=3600),
    "workday": Span(workdays=1),
    "day": Span(days=1),
    "week": Span(days=7),
    "fortnight": Span(days=14),
    "month": Span(months=1),
    "quarter": Span(months=3),
    "year": Span(months=12),
}


def _sum(pieces: tuple[Span, ...]) -> Span | None:
    """Add up "1 hour 30 minutes". None unless each piece is shorter than the one before."""
    is_falling = all(a.rough_seconds > b.rough_seconds for a, b in pairwise(pieces))
    return sum(pieces, Span()) if is_falling else None


unit = Part("unit")
unit.means(UNITS)

piece = Part("piece")
piece.reads("<amount> [-] <unit> and a half", lambda n, unit: LENGTHS[unit] * (n + 0.5))
piece.reads("<amount> [-] <unit> and a quarter", lambda n, unit: LENGTHS[unit] * (n + 0.25))
piece.reads("<amount> [-] <unit>", lambda n, unit: LENGTHS[unit] * n)
piece.reads("(half | <count> and half) <unit>", lambda n, unit: LENGTHS[unit] * ((n or 0) + 0.5))
ListOf("pieces", piece, "[,] [and]")

span = Part("span")
span.reads("<pieces>", _sum)
span.reads("<count> h|hr <count>", lambda h, m: Span(seconds=h * 3600 + m * 60) if m < 60 else None)
span.reads(
    "<amount> hour|hours|hr|hrs and <count>",
    lambda h, m: Span(seconds=h * 3600 + m * 60) if m in range(5, 60, 5) else None,
)

roughly = "[about|around|roughly|approximately|approx|exactly|like|just|~]"
delay = Part("delay")
delay.reads(f"in|after {roughly} [another] <span> [time | ' time | from now]")
delay.means({f"in a|an|one {name}'s time": length for name, length in LENGTHS.items()})
delay.reads(f"{roughly} <span> (from [right] now | later | hence | from this moment)")
# The tokenizer turns the "+" of "now + 5m" into "and".
delay.reads("t|now and <span>")
delay.reads("wait [for] <span> [,] [and] [then]")

firm.reads("<delay>", lambda span: {"delay": span})
terse.reads("[and] <span>", lambda span: {"delay": span})
terse.reads(
    f"in {roughly} <count>",
    lambda n: (
        {"delay": Span(seconds=60 * n), "note": f"{n} was taken as minutes."}
        if 0 < n <= 120
        else None
    ),
)

BEFORE = "(before|earlier|prior|ahead|beforehand|early | in advance | ahead of time)"
THAT = "[[to|of] that|it|then|this | it starts|begins|expires|ends]"
firm.reads(f"<span> {BEFORE} {THAT}", lambda span: {"offset": span * -1})
firm.reads(f"<span> after|afterwards {THAT}", lambda span: {"offset": span})
for words, sign in ((BEFORE, -1), ("after", 1)):
    firm.means(
        {
            f"the day {words} {THAT}": {"offset": LENGTHS["day"] * sign},
            f"the week {words} {THAT}": {"offset": LENGTHS["week"] * sign},
        }
    )
    firm.reads(
        f"the <part> {words} {THAT}",
        lambda part, sign=sign: {"offset": LENGTHS["day"] * sign, "parts": (part,)},
    )

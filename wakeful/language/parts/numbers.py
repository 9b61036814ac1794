"""Numbers, in digits and in words."""

from wakeful.language.grammar import Part

ONES = "one two three four five six seven eight nine"
TEENS = "ten eleven twelve thirteen fourteen fifteen sixteen seventeen eighteen nineteen"
TENS = "twenty thirty forty|fourty fifty sixty seventy eighty ninety"
FIRSTS = "first second third fourth fifth sixth seventh eighth ninth"
TENTHS = (
    "tenth eleventh twelfth thirteenth fourteenth fifteenth sixteenth seventeenth eighteenth "
    "nineteenth twentieth"
)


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

"""Short forms and slips of the finger. Only the time is read this way; the task stays as typed."""

from functools import lru_cache

from wakeful.language.vocabulary import words

SPELLINGS = {
    "tomorrow": "tmr tmrw tmw tmro tmrow tomoz tomoro tomo tmrrw tommorow 2moro 2morrow 2mrw",
    "today": "2day tdy",
    "tonight": "tonite 2nite 2night",
    "night": "nite",
    "wednesday": "wendsday wensday wedensday wednsday",
    "every": "each evry ea",
    "until": "till til untill",
    "through": "thru",
    "next": "nxt",
    "without": "w/o",
    "weekday": "wkday",
    "weekdays": "wkdays",
    "weekend": "wknd wkend",
    "weekends": "wknds wkends",
    "business": "biz",
    "between": "btwn",
    "o'clock": "oclock uhr",
    "noon": "midday nn",
    "and": "& +",
    "at": "@",
    "/": "\u30fb \u00b7",
    "-": "\u2010 \u2011 \u2013 \u2014 \u2212",
}
USUAL = {other: word for word, others in SPELLINGS.items() for other in others.split()}
OFTEN_MISTYPED = words(
    """monday tuesday wednesday thursday friday saturday sunday tomorrow january february august
    september october november december morning afternoon tonight midnight minutes everyday
    weekday weekend business twenty fifteen quarter"""
)
LOOK_ALIKES = words("sundae sundry mourning moaning mooring minute augusta quartet quarters")


@lru_cache(maxsize=8192)
def usual_spelling(text: str) -> str:
    word = text.lower().replace("\u2019", "'")
    if word[1:2] in (".", " "):
        return f"{word[0]}m"
    if 5 <= len(word) <= 10 and word.isalpha() and word not in LOOK_ALIKES:
        meant = {each for slip in _slips(word) for each in _MEANT.get(slip, ())}
        if len(meant) == 1 and word.removesuffix("s") not in meant:
            return meant.pop()
    return USUAL.get(word, word)


def _slips(word: str) -> set[str]:
    """The word, and each spelling of it with one letter missing, other than the first. Two words
    that share one of these differ by one letter, or by a swap.
    """
    return {word, *(word[:n] + word[n + 1 :] for n in range(1, len(word)))}


def _meant() -> dict[str, list[str]]:
    meant: dict[str, list[str]] = {}
    for word in OFTEN_MISTYPED:
        for slip in _slips(word):
            meant.setdefault(slip, []).append(word)
    return meant


_MEANT = _meant()

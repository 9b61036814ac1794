"""Splits a request into tokens, and lists the classes of ordinary words.

Text that can't be a time, such as a URL, becomes one opaque token. Short forms and typos are
corrected only for reading the time: the task stays as it was typed.
"""

import re
from functools import lru_cache
from typing import NamedTuple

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

NAME = r"(?:mon|tue|wed|thu|fri|sat|sun|jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)"
FIELD = rf"(?:[0-9*?]|{NAME}|L(?![a-km-vx-z]))(?:[0-9*?/,#LW-]|{NAME}){{0,40}}"
CRON = rf"(?=[^*]{{0,60}}\*)[0-9*][0-9*/,-]{{0,80}}(?:[ \t]+{FIELD}){{4}}(?:[ \t]+[*?](?!\S))*"
AREAS = "africa|america|antarctica|asia|atlantic|australia|europe|indian|pacific|etc|us|canada"

KINDS = {
    "CRON": rf"""(?<!\S)[`"']?{CRON}[`"']?(?<!,)(?![\w*/])|\A@(?:hour|dai|week|month|year)ly\b""",
    "QUOTED": r""""[^"]*"|`+[^`]*`+|\u201c[^\u201c\u201d]*\u201d|\u2018[^\u2018\u2019]*\u2019"""
    r"|(?<!\w)'[^'\n]*'(?!\w)",
    "ISO": r"[0-9]{4}-[0-9]{2}-[0-9]{2}"
    r"(?:T[0-9]{2}:[0-9:.]{2,15}(?:Z|[-+][0-9:]{2,5})?| [0-9:]{5,8}(?:Z|\+[0-9]{2}:?[0-9]{2}))",
    "IANA": rf"(?:{AREAS})/[a-z_]+(?:[-/+][a-z_0-9]+)*",
    "FLAG": r"(?<!\S)[-\u2013\u2014]{1,2}[^\W\d]\S*(?<![,;])",
    "CODE": r"(?<!\S)\S{200,}"
    r"|(?<![^\s(])(?![(]|[-=]+>|\A> )(?=\S{0,200}?(?:[=\\|{}<>$]|[a-z]{3}:[a-z]|:/))\S*[^\s,.;:]"
    r"|(?<![\w.])v?[0-9]{1,3}(?:\.[0-9]{1,3}){2,5}(?![0-9])",
    "MENTION": r"@[^\W\d][\w-]*",
    "QUARTER": r"q[1-4]\b",
    "GLUED_WORD": rf"(?:{NAME}[a-z]{{0,6}}|q|at)(?=[0-9]{{1,2}}(?:st|nd|rd|th|[ap]m|h)?\b)",
    # OPAQUE covers addresses, paths, files, amounts, tickets, and names with digits in them.
    "OPAQUE": r"(?:\w{1,12}://|www\.|(?<!\S)[~.]?/(?=[a-z]))\S*[^\s,.;]"
    r"|[\w.+-]{1,64}@[\w-]+\.[\w.-]*\w"
    r"|[#$\u20ac\u00a3][\w.,]*\w|(?<![0-9])[^\W\d]\w{0,64}[_0-9]\w*(?:\.\w+)*"
    r"|[0-9]{1,64}[a-cefgi-ln-z][0-9]\w*|(?:[a-z]{2,64}|\*)\.[a-z]{2,4}\b|[0-9]{1,2}(?::|-on-)[0-9](?![0-9])",
    "DATE": r"[0-9]{1,4}(?P<mark>[-/])[0-9]{1,2}(?P=mark)[0-9]{1,4}|[0-9]{1,2}/[0-9]{1,2}(?![0-9])"
    r"|[0-9]{1,2}\.[0-9]{1,2}\.[0-9]{4}|[0-9]{4}\.[0-9]{2}\.[0-9]{2}",
    "WORD_WITH_DIGIT": r"2(?:m[or]{2,5}w?|day|nite|night)\b",
    "TIME": r"[0-9]{1,2}:[0-9]{2}(?::[0-9]{2})?(?![0-9])",
    "ORD": r"[0-9]{1,3}(?:st|nd|rd|th)\b",
    "NUM": r"[0-9]{1,3}(?:,[0-9]{3})+(?![0-9])|[0-9]+(?:\.[0-9]+)?",
    "HALF": r"(?<=[0-9])[ap]\b",
    "WORD": r"[ap]\.\s?m\b\.?|(?<=[ 0-9])[ap] m\b|w/o\b|[^\W\d_]+(?:['\u2019][^\W\d_]+)?",
    "LINE": r"[\n\r\u2028]\s*",
    "MARK": r"\S",
}
TOKEN = re.compile(
    "|".join(f"(?P<{kind}>{pattern})" for kind, pattern in KINDS.items()), re.IGNORECASE
)
LONGEST_NUMBER = 12
HESITATIONS = {"um", "umm", "uh", "uhh", "erm"}


def words(text: str) -> frozenset[str]:
    return frozenset(text.split())


DETERMINERS = words("the a an my our your his her their its that this")
SUBJECTS = words(
    """i i'm im i've i'll we we're we've we'll they they're they've he she he's she's it's that's
    there there's you're is are was were isn't aren't has had got does doesn't won't can't"""
)
SMALL_WORDS = words(
    """to and then that about please pls plz with without for so if in on at from by of but using
    via i we you the a thanks thx ok unless because re regarding i'll it instead too"""
)
CLAUSE_OPENERS = words(
    """that about whether if why what what's which who when where how because saying regarding re
    say"""
)
CLAUSE_CLOSERS = words(", ; . ! ? - then") | {"\n"}
ABBREVIATIONS = words("no nr mr mrs ms dr vs ref inv")
"""A full stop after one of these words does not end a clause."""

ASKS = words(
    "remind ping nudge tell wake alert notify buzz poke message text reminded reminding remember"
)
ALARMS = words("reminder alarm timer alert nudge")
VERBS = (
    ASKS
    | words(
        """list show summarize summarise report forecast plan email send give pull fetch find get
        post export compare compile draft prepare print calculate count predict book block poll
        retry rerun scale upgrade prune dump inspect commit rebase revert restore"""
    )
    | words(
        """add analyse analyze announce answer apply approve archive ask assign attend audit back
        backup ban bring brush build bump buy call cancel change charge chase check clean clear
        close collect confirm cook copy create cut delete deploy do download drink drive drop eat
        empty feed file fill finish fix flip flush follow generate go grab head invite join kick
        leave let lock log look make meditate meet merge message monitor move mow open order pack
        pay phone pick ping practice practise publish purge push put read rebuild reconcile record
        refill refresh register release remove renew reply request reset restart review ring rotate
        run save scan schedule see set share sign stand start stop stretch study submit swap sweep
        switch sync take test transfer triage try turn update upload verify visit walk wash watch
        water write"""
    )
)
"""The verbs with which a task most often begins."""

NEVER_THE_TIME = words(
    "to of since than as before after good last from dated into onto named called titled tagged"
)
"""A time after one of these words is that word's object, as in "move it to Friday"."""
SAYS_WHEN = words(
    """for is are was were it's its due about scheduled planned starts begins ends expires closes
    opens leaves arrives lands happens happened runs ran departs renews starting"""
)
"""A time after one of these words belongs to an event, as in "the train leaves at 5"."""
COUNTED_THINGS = words(
    """floor page attempt try time line row step item percent street degrees dollars euros people
    avenue st ave place one thing"""
)

LINKS = words("at on in of for to by the a an and - ( ) : / only just its each")
LIMITS = words(
    """before after until since within between through from during except excluding but not or
    without starting beginning ending every"""
)
"""Words that change the meaning of a time that stands beside them."""
TIME_WORDS = words(
    """NUM ORD TIME DATE ISO QUARTER am pm o'clock noon midnight today tomorrow tonight yesterday
    next last previous following other alternate odd even half end start beginning middle mid rest
    early late earlier later ago past twice times total weekend weekends weeknights holiday
    holidays mornings afternoons evenings nights hourly daily weekly monthly yearly term semester
    season summer winter"""
)
"""Words about time, other than the names of numbers, units, weekdays, months and parts of a day."""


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
    """Return the word, and each spelling of it that lacks one letter other than the first.

    Two words that share such a spelling differ by about one typo.
    """
    return {word, *(word[:n] + word[n + 1 :] for n in range(1, len(word)))}


def _meant() -> dict[str, list[str]]:
    meant: dict[str, list[str]] = {}
    for word in OFTEN_MISTYPED:
        for slip in _slips(word):
            meant.setdefault(slip, []).append(word)
    return meant


_MEANT = _meant()


class Token(NamedTuple):
    key: str
    """The usual lower-case spelling of a word or mark. For other tokens, their kind: "NUM"."""
    text: str
    start: int
    end: int

    @property
    def is_word(self) -> bool:
        return self.key[0].isalpha() and not self.key.isupper()


def tokens_of(request: str) -> list[Token]:
    tokens = (Token(_key(found), found[0], *found.span()) for found in TOKEN.finditer(request))
    return [token for token in tokens if token.key not in HESITATIONS]


def _key(found: re.Match[str]) -> str:
    if found.lastgroup == "HALF":
        return f"{found[0].lower()}m"
    if found.lastgroup in ("WORD", "GLUED_WORD", "WORD_WITH_DIGIT", "MARK"):
        return usual_spelling(found[0])
    if found.lastgroup == "NUM" and len(found[0]) > LONGEST_NUMBER:
        return "OPAQUE"
    return {"LINE": "\n", "CODE": "OPAQUE"}.get(str(found.lastgroup), str(found.lastgroup))

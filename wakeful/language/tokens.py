"""A request as words, numbers and marks. What can't be a time is one opaque token."""

import re
from typing import NamedTuple

from wakeful.language.spelling import usual_spelling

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
    # Addresses, paths, files, amounts, tickets, and names with digits in them.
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


class Token(NamedTuple):
    key: str
    """For a word or a mark, its usual spelling in lower case. Else the token's kind, as NUM."""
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

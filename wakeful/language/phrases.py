"""Finding the phrases of a request, and what stands round each."""

import re
from dataclasses import dataclass
from functools import cached_property

from wakeful.language.facts import Facts
from wakeful.language.grammar import Sentence
from wakeful.language.parts import KINDS, Kind
from wakeful.language.tokens import tokens_of

GLUED_BEFORE = re.compile(r"(?:\w|\w[-/._]|[#$])\Z")
GLUED_AFTER = re.compile(r"[\w%\u00b0]|[-/._]\w")

GLUE = {",", "-", "(", ")", "and", "only", "just"}
CLAUSE_OPENERS = {
    *("that", "about", "whether", "if", "why", "what", "what's", "which", "who", "when", "where"),
    *("how", "because", "saying", "regarding", "re", "say"),
}
CLAUSE_CLOSERS = {",", ";", ".", "!", "?", "-", "then"}
SMALL_WORDS = {
    *("to", "and", "then", "that", "about", "please", "pls", "with", "without", "for", "so", "if"),
    *("in", "on", "at", "from", "by", "of", "but", "using", "via", "i", "we", "you", "the", "a"),
    *("thanks", "ok", "unless", "because", "re", "regarding", "i'll", "it", "instead", "too"),
}


@dataclass(frozen=True)
class Phrase:
    start: int
    end: int
    kind: Kind
    facts: Facts


class Request(Sentence):
    def __init__(self, text: str) -> None:
        super().__init__(tokens_of(text))
        self.text = text

    def phrases(self) -> list[Phrase]:
        """From left to right, the longest at each place."""
        found: list[Phrase] = []
        at = 0
        while at < len(self.tokens):
            follows_one = bool(found) and found[-1].end in (at, at - (self.key(at - 1) in GLUE))
            may_trail = follows_one or self.is_set_off(at) or self.key(at - 1) in ("me", "us")
            if phrase := self._longest(at, may_trail):
                found.append(phrase)
            at = phrase.end if phrase else at + 1
        return found

    def words(self, start: int, end: int) -> str:
        return self.text[self.tokens[start].start : self.tokens[min(end, len(self.tokens)) - 1].end]

    def is_noun(self, at: int) -> bool:
        """Or a verb, or a name: anything that a phrase before it might describe or count."""
        key = self.key(at)
        return key[:1].isalpha() and key not in SMALL_WORDS and key not in ("MENTION", "QUOTED")

    def is_set_off(self, start: int) -> bool:
        """Whether a phrase here opens the request or follows a mark."""
        return start == 0 or self.key(start - 1) in (*CLAUSE_CLOSERS, "(", ":")

    @cached_property
    def in_clause(self) -> list[bool]:
        """For each token, whether a clause such as "about the meeting" is open before it."""
        flags, is_open = [], False
        for token in self.tokens:
            flags.append(is_open)
            is_open = token.key in CLAUSE_OPENERS or (is_open and token.key not in CLAUSE_CLOSERS)
        return flags

    def _longest(self, at: int, may_trail: bool) -> Phrase | None:
        best = None
        for kind, part in KINDS.items():
            if kind == Kind.TRAILER and not may_trail:
                continue
            for end, facts in part.readings(self, at).items():
                if (best is None or end > best.end) and self._stands_alone(at, end):
                    best = Phrase(at, end, kind, facts)
        return best

    def _stands_alone(self, start: int, end: int) -> bool:
        """It is not a piece of "nightly-build" or "5%"."""
        first, last = self.tokens[start].start, self.tokens[end - 1].end
        before = self.text[max(0, first - 2) : first]
        return not (GLUED_BEFORE.search(before) or GLUED_AFTER.match(self.text, last))

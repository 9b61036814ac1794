"""Finds a request's phrases, and groups adjacent phrases that state one time."""

import re
from dataclasses import dataclass
from functools import cached_property

from wakeful.errors import Invalid, quote
from wakeful.language.facts import Facts, NotUnderstood, fit, together
from wakeful.language.grammar import PARTS, Sentence
from wakeful.language.parts import KINDS, Kind
from wakeful.language.tokens import (
    ABBREVIATIONS,
    ASKS,
    CLAUSE_CLOSERS,
    CLAUSE_OPENERS,
    DETERMINERS,
    LIMITS,
    SMALL_WORDS,
    TIME_WORDS,
    VERBS,
    tokens_of,
    words,
)

GLUED_BEFORE = re.compile(r"(?:[^\s(\[,;:.!?\u2013\u2014-]|\w[-.]|\.\.|--)\Z")
GLUED_AFTER = re.compile(r"[\w%\u00b0/*+(]|[-.]\w")
FULL_WIDTH = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)}
"""Maps the full-width characters that East Asian keyboards type to their ASCII forms."""
EMPHASIS = re.compile(r"(?<![\w*])(\*{1,3}|_{1,3})(?=[^\s/,])([^*_]*[^\s*_])\1(?![\w*])")

GLUE = {",", "-", "(", ")", ":", "and", "only", "just", "always"}
PLAINLY_ENGLISH = VERBS | words("the my our your with and for of from this that it please tomorrow")
ONLY_ENGLISH = "Without a model, only English is read, as in 'tomorrow at 15:00'."
NEED_NO_LINK = words("today tomorrow tonight every next this")
NAMES_OF_TIME = ("spelt", "ordinal", "unit", "weekday", "plural", "month", "part")

CORRECTS = {"sorry", "actually", "mean", "wait", "rather"}
CORRECTING = CORRECTS | {",", "no", "i", "or", "make", "it"}
AGAIN = {"then", "again", "also"}
NAMES_ITS_DAY = {"date", "weekdays", "monthdays", "nth"}


@dataclass(frozen=True)
class Phrase:
    start: int
    end: int
    kind: Kind
    facts: Facts


class Request(Sentence):
    def __init__(self, text: str) -> None:
        self.text = text
        unmarked = EMPHASIS.sub(lambda found: found[2].center(len(found[0])), text)
        self.plain = unmarked.translate(FULL_WIDTH)
        """The text with spaces for its bold and italic marks, so that positions don't change."""
        super().__init__(tokens_of(self.plain))

    def phrases(self, start: int = 0, end: int | None = None) -> list[Phrase]:
        """Find the phrases from left to right, taking the longest at each position."""
        found: list[Phrase] = []
        at = start
        while at < (len(self.tokens) if end is None else end):
            follows_one = bool(found) and found[-1].end in (at, at - (self.key(at - 1) in GLUE))
            if phrase := self.phrase_at(at, follows_one):
                found.append(phrase)
            at = phrase.end if phrase else at + 1
        return found

    def words(self, start: int, end: int) -> str:
        return self.text[self.tokens[start].start : self.tokens[min(end, len(self.tokens)) - 1].end]

    def is_a(self, part: str, at: int) -> bool:
        """Whether the named part of the grammar starts here. A lone letter doesn't count."""
        key = self.key(at)
        return len(key) > 1 and key in PARTS[part].firsts and bool(PARTS[part].readings(self, at))

    def is_about_time(self, at: int) -> bool:
        return self.key(at) in TIME_WORDS or any(self.is_a(part, at) for part in NAMES_OF_TIME)

    def is_a_verb(self, at: int) -> bool:
        """Whether a verb with an object is here. Alone, "review" or "walk" could be a noun."""
        key, following = self.key(at), self.key(at + 1)
        if key in VERBS:
            return (
                following in DETERMINERS | SMALL_WORDS
                or self.is_noun(at + 1)
                or following.isupper()
            )
        return (
            self.is_noun(at)
            and following in ("the", "my", "our", "me")
            and not (self.is_about_time(at) or key in LIMITS)
        )

    def is_noun(self, at: int) -> bool:
        """Whether this is a word, even a verb, that a phrase before it might describe or count."""
        key = self.key(at)
        return (
            key[:1].isalpha()
            and key not in SMALL_WORDS
            and key not in ("MENTION", "QUOTED", "FLAG")
        )

    def is_set_off(self, start: int) -> bool:
        """Whether a phrase that starts here opens the request or follows punctuation."""
        if self.key(start - 1) == "." and self.key(start - 2) in ABBREVIATIONS:
            return False
        if self.key(start - 1) == "-" and start > 1:
            is_a_sign = self.key(start) == "NUM" and self.is_glued(start)
            # The hyphens of "-5" and "check-in" don't separate clauses.
            return not (is_a_sign or self.is_glued(start - 1))
        return start == 0 or self.key(start - 1) in (*CLAUSE_CLOSERS, "(", ":")

    def is_glued(self, at: int) -> bool:
        """Whether no space comes before this token."""
        return at > 0 and self.tokens[at - 1].end == self.tokens[at].start

    def closes(self, end: int) -> bool:
        """Whether a phrase that ends here also ends the request or a clause."""
        return self.key(end) in (*CLAUSE_CLOSERS, ")", "", "please", "pls", "thanks")

    def opens(self, start: int) -> bool:
        """Whether a phrase that starts here has no word of the task before it in its clause."""
        return self.is_set_off(start) or self.key(start - 1) in ("me", "us", "MENTION", "please")

    def asks_at(self, at: int) -> bool:
        """Whether "remind me", or the like, stands here."""
        return self.key(at) in ASKS and self.key(at + 1) in ("me", "us")

    @cached_property
    def in_clause(self) -> list[bool]:
        """For each token, whether a clause such as "about the meeting" is open before it."""
        flags, is_open = [], False
        for at, token in enumerate(self.tokens):
            flags.append(is_open)
            closes = token.key in CLAUSE_CLOSERS or self.asks_at(at)
            is_open = token.key in CLAUSE_OPENERS or (is_open and not closes)
        return flags

    @cached_property
    def seems_english(self) -> bool:
        found = [token for token in self.tokens[:100] if token.is_word]
        is_ascii = all(token.text.isascii() for token in found)
        return is_ascii and (not found or any(token.key in PLAINLY_ENGLISH for token in found))

    def is_beside_a_date(self, at: int) -> bool:
        """Whether a plain number here may continue a date, as the 12 does in "week 10 and 12"."""
        before = at - 1 - (self.key(at - 1) in GLUE)
        is_a_part = self.key(before) in ("NUM", "ORD") or self.is_a("month", before)
        is_a_part |= self.is_a("weekday", before)
        return is_a_part and bool(re.fullmatch("[1-9][0-9]?|(19|20)[0-9]{2}", self.tokens[at].text))

    def allows(self, phrase: Phrase, follows_one: bool) -> bool:
        """Whether the phrase counts here. Some kinds are a time only in certain positions."""
        start, end, facts = phrase.start, phrase.end, phrase.facts
        if phrase.kind == Kind.CHANGE or self._takes_a_tasks_word(phrase):
            return False
        if "but" in facts and self.key(start) == "but":
            return follows_one or self.key(start + 1) in ("not", "never", "except", "no", "skip")
        if self.key(end - 1) == "x" and self.key(end) == "NUM":
            # The "8 x" of "8 x 400m" is not a number of runs.
            return False
        if self.keys[end - 4 : end] == [",", "end", "of", "day"]:
            # In "…, end of day report", the words describe the noun.
            return not self.is_noun(end) or self.is_a_verb(end)
        if "clocks" in facts.get("start", ()) and self.key(end) == "and":
            # In "from Monday, 8am and 8pm", the 8am is not part of the start.
            return self.key(end + 1) not in ("NUM", "TIME")
        if self.key(start) in ("starts", "begins", "ends", "stops") and not self.opens(start):
            # In "at 9:25 standup starts in 5 minutes", the verb belongs to the task.
            return False
        if phrase.kind == Kind.TRAILER:
            following = self.key(end + (self.key(end) == "," and "months" in facts))
            is_before_one = following in (*NEED_NO_LINK, "daily") and "window" not in facts
            return follows_one or self.opens(start) or is_before_one
        return phrase.kind != Kind.TERSE or self._allows_terse(phrase, follows_one)

    def _takes_a_tasks_word(self, phrase: Phrase) -> bool:
        """Whether the phrase has swallowed a word of the task.

        Examples are the "on" of "turn it on tomorrow", the 30 of "at 9 30 minutes of yoga", and the
        1 of "tomorrow 1) fetch".
        """
        start, end = phrase.start, phrase.end
        keys, after = self.keys[start:end], self.key(end)
        if keys[0] == "on" and self.key(start + 1) in NEED_NO_LINK:
            return not self.opens(start) and not self.is_about_time(start - 1)
        if keys[-1] != "NUM" or phrase.facts.keys().isdisjoint({"clocks", "window"}):
            return False
        if phrase.kind == Kind.TERSE:
            is_a_year = self.tokens[start].text[:3] in ("202", "203") and self.is_noun(end)
            return is_a_year or (after == ")" and "(" not in self.keys[:start])
        counts = self.is_a("unit", end) or (after.endswith("s") and not self.is_about_time(end))
        has_two_numbers = keys.count("NUM") + keys.count("TIME") > 1
        return counts and has_two_numbers and {"and", "to"}.isdisjoint(keys)

    def _allows_terse(self, phrase: Phrase, follows_one: bool) -> bool:
        start, end = phrase.start, phrase.end
        counts_nothing = not self.is_noun(end) or self.key(end) in VERBS
        if self.key(start) == "in":
            return counts_nothing and self.key(end) != "of" and not self.is_about_time(end)
        if "delay" in phrase.facts:
            is_first = start < 4 and self.opens(start) and not follows_one
            return is_first and self.key(end) != "of" and self.key(start) not in ("a", "an")
        if not follows_one:
            return self.opens(start) and any(
                KINDS[kind].readings(self, end) for kind in (Kind.FIRM, Kind.BARE, Kind.ADJECTIVE)
            )
        if self.is_beside_a_date(start):
            return False
        # A number above 1 that counted something would have a plural after it.
        has_plural = any(
            self.key(at).endswith("s") for at in (end, end + (len(self.tokens[start].text) < 4))
        )
        is_many = phrase.facts["clocks"][0].hour > 1
        is_an_hour = counts_nothing or (is_many and not has_plural)
        return is_an_hour and self.key(end) not in ("of", "to", "-") and not self.is_a("unit", end)

    def phrase_at(self, at: int, follows_one: bool) -> Phrase | None:
        best = None
        for kind, part in KINDS.items():
            for end, facts in part.readings(self, at).items():
                phrase = Phrase(at, end, kind, facts)
                is_longer = best is None or end > best.end
                if is_longer and self._stands_alone(at, end) and self.allows(phrase, follows_one):
                    best = phrase
        return best

    def _stands_alone(self, start: int, end: int) -> bool:
        """Whether these tokens are whole words, and not a piece of "nightly-build" or "5%".

        The noun "till" in "the till at 5" is rejected too, though it is read as "until".
        """
        first, last = self.tokens[start].start, self.tokens[end - 1].end
        before = self.plain[max(0, first - 2) : first]
        if (self.key(start), self.key(start + 1)) == ("until", "at"):
            return False
        return not (GLUED_BEFORE.search(before) or GLUED_AFTER.match(self.plain, last))


@dataclass
class Run:
    """Adjacent phrases that state one time, as in "tomorrow at 9". This is not an agent's run."""

    request: Request
    phrases: list[Phrase]

    @property
    def start(self) -> int:
        return self.phrases[0].start

    @property
    def end(self) -> int:
        return self.phrases[-1].end

    @property
    def words(self) -> str:
        return self.request.words(self.start, self.end)

    @property
    def quoted(self) -> str:
        return quote(self.words)

    @property
    def said(self) -> Facts:
        """The facts of all the phrases, unchecked. Where two disagree, the later one wins."""
        return {slot: value for phrase in self.phrases for slot, value in phrase.facts.items()}

    def checked(self) -> Facts:
        """Return the facts, or refuse a phrase that is vague, ambiguous or in the past."""
        # In "after lunch at 2", the exact hour makes the vague phrase harmless.
        has_its_hour = self.said.keys() & {"clocks", "window"}
        phrases = [p for p in self.phrases if not (has_its_hour and p.facts.get("of") == "clock")]
        for phrase in phrases:
            quoted = quote(self.request.words(phrase.start, phrase.end))
            for facts in (phrase.facts, *phrase.facts.get("but", ())):
                if why := facts.get("ambiguous") or facts.get("past"):
                    raise Invalid(f"{quoted} {why}")
                if why := facts.get("vague"):
                    raise NotUnderstood(f"{quoted} {why}")
        return Run(self.request, phrases)._facts() if phrases else {}

    def _facts(self) -> Facts:
        """Merge the pieces between "and"s and commas. Further times in a list go in `others`."""
        times: list[Facts] = []
        for is_after_and, piece in self._pieces():
            both_name_days = times and all(
                each.keys() & {*NAMES_ITS_DAY, "daily"} for each in (times[-1], piece)
            )
            if times and fit(times[-1], piece) and not (is_after_and and both_name_days):
                times[-1] = together(times[-1], piece) or {}
            elif times and not self._is_a_list(times[-1], piece):
                raise self._disagreement()
            else:
                times.append(piece)
        return times[0] | ({"others": tuple(times[1:])} if times[1:] else {})

    def _is_a_list(self, one: Facts, other: Facts) -> bool:
        """Whether two times are joined by "and" or "then", or are alike: "Mon at 9, Fri at 5"."""
        is_joined = not {"and", "then"}.isdisjoint(
            self.request.keys[self.start : min(self.end, self.start + 100)]
        )
        return bool(is_joined or (one.keys() & other.keys()) - {"note"})

    def _disagreement(self) -> Invalid:
        return Invalid(f"{self.quoted} gives two times that disagree. Keep one, or write 'and'.")

    def _pieces(self) -> list[tuple[bool, Facts]]:
        """Split at "and"s and commas. Return whether each piece follows "and", and its facts."""
        pieces: list[tuple[bool, Facts]] = []
        end = None
        for phrase in self.phrases:
            between = {self.request.key(at) for at in range(end or phrase.start, phrase.start)}
            if pieces and between & CORRECTS:
                # A correction replaces what came before: "on Friday, no sorry, Thursday".
                pieces[-1] = (pieces[-1][0], pieces[-1][1] | phrase.facts)
            elif not pieces or between & {"and", ",", ";", "then"}:
                pieces.append(("and" in between, phrase.facts))
            elif fit(pieces[-1][1], phrase.facts):
                pieces[-1] = (pieces[-1][0], together(pieces[-1][1], phrase.facts) or {})
            else:
                raise self._disagreement()
            end = phrase.end
        return pieces


def runs_of(request: Request, phrases: list[Phrase]) -> list[Run]:
    runs: list[Run] = []
    for phrase in phrases:
        if runs and are_joined(request, runs[-1].phrases[-1], phrase):
            runs[-1].phrases.append(phrase)
        else:
            runs.append(Run(request, [phrase]))
    return runs


def are_joined(request: Request, earlier: Phrase, later: Phrase) -> bool:
    between = request.keys[earlier.end : min(later.start, earlier.end + 8)]
    if len(between) < 8 and CORRECTS & {*between} and CORRECTING.issuperset(between):
        return bool(later.facts.keys() & earlier.facts.keys())
    is_again = "and" in between or between[-1:] in (["then"], ["again"])
    return len(between) < 4 and (GLUE | AGAIN if is_again else GLUE).issuperset(between)

"""Refuses a request with a time word that no phrase read, unless the word describes something in
the task. Ignoring such a word would silently set the wrong time.
"""

import re
from collections.abc import Iterator
from itertools import takewhile

from wakeful.errors import quote
from wakeful.language.facts import Facts, NotUnderstood, names_a_day, names_an_hour
from wakeful.language.phrases import Phrase, Request
from wakeful.language.runs import Run
from wakeful.language.vocabulary import (
    DETERMINERS,
    LIMITS,
    LINKS,
    NEVER_THE_TIME,
    SAYS_WHEN,
    VERBS,
    words,
)

Stretch = tuple[int, int]
"""A range of tokens."""

ALSO_OTHER_WORDS = words(
    "end start may march second other rest even total sun sat mar season times"
)
OPENERS = words("every on next in after before starting until during")
OTHER_DAYS = words("day today birthday bday holiday weekday workday")
UNKNOWN_ZONE = re.compile(r"[A-Z]{1,3}[SDM]T|CAT|EAT|WET|ICT|MYT|NPT|ART|TRT")
NEVER_THE_TASKS = words("tomorrow tonight TIME ISO CRON o'clock")
TURNS_WHAT_FOLLOWS = (LIMITS - {"but", "from", "without"}) | words(
    "last next past earlier mid other following previous"
)
TURNS_WHAT_WENT = words("before after or except excluding during between through ish * /")


def check_nothing_is_left(
    request: Request, phrases: list[Phrase], chosen: list[Run], facts: Facts
) -> None:
    unread = Unread(request, {at for phrase in phrases for at in range(phrase.start, phrase.end)})
    for run in chosen:
        if (start := unread.before(run, facts)) is not None:
            raise left_over(request, (start, run.start), run)
        if end := unread.after(run, facts):
            raise left_over(request, (run.end, end), run)
    if stretch := next(unread.elsewhere(), None):
        raise left_over(request, stretch)
    _check_language(request, chosen, facts)


class Unread:
    """The words of a request that are in no phrase."""

    def __init__(self, request: Request, read: set[int]) -> None:
        self.request, self.read = request, read

    def before(self, run: Run, facts: Facts) -> int | None:
        """The start of unread words that precede the run and change it: "two Fridays"."""
        request, last = self.request, run.start - 1
        if last < 0 or last in self.read:
            return None
        margin = self._margin(last, -1)
        if margin and request.opens(margin[-1]) and self._has_time_in(margin):
            return margin[-1]
        key, has_own_link = request.key(last), request.key(run.start) in ("at", "in", "every", "on")
        is_glued = key in ("TIME", "DATE", "ORD", "early", "late", "quarter", "half")
        is_counted = key == "NUM" or request.is_a("unit", last) or request.is_a("spelt", last)
        if is_counted and request.key(last - 1) in ("at", "on", "every", "next"):
            return last - 1
        is_a_name = key in ("day", "eve") and request.tokens[last].text.istitle()
        if (is_a_name or key in ("days", "month", "weeks")) and not names_a_day(facts):
            return max(0, last - 1)  # "Labor Day at 7"
        if (key, request.key(run.start)) == ("until", "at"):
            return None
        if (is_glued and not has_own_link) or (key in TURNS_WHAT_FOLLOWS and not run.is_asked_for):
            return last
        return self._opener_of_unknown_words(run)

    def after(self, run: Run, facts: Facts) -> int | None:
        """The end of unread words that follow the run and change it: "monthly at the end"."""
        request = self.request
        first = run.end + (run.leads and request.key(run.end) == "," and run.end + 3 in self.read)
        key = request.key(first)
        if not key or first in self.read:
            return None
        margin = self._margin(first, 1)
        opens_the_task = key == ":" and names_a_day(facts) and request.key(first + 1) not in LIMITS
        if (opens_the_task or self._is_one_word_of_a_task(margin)) and names_an_hour(facts):
            return None
        if key in ("start", "end", "early", "late") and request.key(first + 1) not in ("of", "in"):
            return None
        if key in TURNS_WHAT_WENT or self._is_unknown_zone(run):
            return max(first + 2, first + len(margin))
        if key in ("until", "from", "of") and first + 1 in self.read and not run.is_asked_for:
            return first + 2
        if not self._has_time_in(margin) or (key in ("to", "of") and run.is_asked_for):
            return None
        end = max(at for at in margin if request.is_about_time(at)) + 1
        noun = end + (request.key(end) in ("of", "-"))
        describes = request.is_noun(noun) and noun not in self.read
        if key in LINKS or key in LIMITS:
            # Before the task has begun, "on days 1,15 send…" can only be about the time.
            is_the_tasks = key in ("to", "for", "and", "the", "a", "an", "-", ":", "(")
            describes &= is_the_tasks or (key in LINKS and not run.leads)
            describes &= (
                request.key(noun) not in VERBS
                or request.key(first + 1) in DETERMINERS
                or key in ("to", "the", "a")
            )
        elif key == "NUM" or request.is_a("spelt", first):
            describes &= names_an_hour(facts) or request.key(noun).endswith("s")
            describes &= not (
                run.leads and request.key(noun + 1) in LIMITS and noun + 1 in self.read
            )
            describes &= "cron" not in facts
        elif key != "ORD":
            describes &= request.key(noun) not in VERBS or request.key(first) in ("next", "last")
        return None if describes else end

    def elsewhere(self) -> Iterator[Stretch]:
        """Unread clauses that are only about time, and stray words that can only be a time."""
        request = self.request
        for at in range(len(request.tokens)):
            if at in self.read:
                continue
            is_a_limit = request.key(at) in ("every", "except", "excluding", "starting")
            if (request.is_set_off(at) and request.key(at - 1) != ":") or is_a_limit:
                margin = self._margin(at, 1)
                is_whole = margin and request.closes(margin[-1] + 1)
                is_whole = is_whole and not self._is_one_word_of_a_task(margin)
                if is_whole and self._has_time_in(margin, numbers=False):
                    yield at, margin[-1] + 1
            if self._is_stray(at):
                yield max(0, at - 1), at + 2

    def _margin(self, at: int, step: int) -> list[int]:
        """From here on, the unread words that are about time or that link such words."""
        request = self.request

        def belongs(n: int) -> bool:
            is_a_link = request.key(n) in LINKS or request.key(n) in LIMITS
            is_in_a_list = (
                request.key(n) == "," and request.key(n - 1) == request.key(n + 1) == "NUM"
            )
            return n not in self.read and (is_a_link or is_in_a_list or request.is_about_time(n))

        return list(takewhile(belongs, range(at, at + 12 * step, step)))

    def _is_one_word_of_a_task(self, margin: list[int]) -> bool:
        """By itself, "first" or "two" changes no time."""
        request = self.request
        if len(margin) != 1 or not request.tokens[margin[0]].is_word:
            return False
        is_a_number = request.is_a("ordinal", margin[0]) or request.is_a("spelt", margin[0])
        return is_a_number or request.key(margin[0]) in (
            "last",
            "next",
            "other",
            "later",
            "earlier",
        )

    def _has_time_in(self, margin: list[int], numbers: bool = True) -> bool:
        """Words such as "end" and "may" count only after one such as "the" or "in"."""
        request = self.request
        return any(
            request.is_about_time(at)
            and (numbers or not (request.key(at) == "NUM" or request.is_a("spelt", at)))
            and (
                request.key(at) not in ALSO_OTHER_WORDS
                or request.key(at - 1) in ("the", "in", "of", "at", "every")
            )
            for at in margin
        )

    def _opener_of_unknown_words(self, run: Run) -> int | None:
        """As in "every market day at 9", where only the end was understood."""
        request = self.request
        for at in range(run.start - 2, max(run.start - 5, -1), -1):
            if at + 1 in self.read or at in self.read:
                break
            is_near = (
                request.opens(at)
                and request.key(at) in OPENERS
                and request.key(at + 1) not in ("-", "for")
            )
            if is_near or (
                request.key(at) == "every" and request.key(run.start - 1).endswith("day")
            ):
                return at
        return None

    def _is_unknown_zone(self, run: Run) -> bool:
        request, word = self.request, self.request.tokens[run.end].text
        if "clocks" not in run.phrases[-1].facts or request.text.isupper():
            return False
        is_a_place = request.key(run.end + 1) == "time" and word.istitle()
        return is_a_place or UNKNOWN_ZONE.fullmatch(word) is not None

    def _is_stray(self, at: int) -> bool:
        request = self.request
        key, before = request.key(at), request.key(at - 1)
        if key in ("am", "pm"):
            return before == "NUM" and request.key(at - 2) not in DETERMINERS
        if key == "every":
            return request.is_a("unit", at + 2) and request.key(at + 1) in ("NUM", "other")
        is_a_weekday = request.is_a("full_weekday", at)
        if key.endswith("day") and key not in OTHER_DAYS and not is_a_weekday:
            return before in ("on", "next", "this", "every", "")  # A weekday, badly misspelt.
        is_the_tasks = before in DETERMINERS or before in NEVER_THE_TIME or before in SAYS_WHEN
        return (key in NEVER_THE_TASKS or is_a_weekday) and not is_the_tasks


def _check_language(request: Request, chosen: list[Run], facts: Facts) -> None:
    """Refuse a time in digits amid foreign words, which may name a day that would be missed."""
    said = [token for run in chosen for token in request.tokens[run.start : run.end]]
    has_english = any(token.is_word for token in said)
    is_foreign = any(token.is_word and not token.text.isascii() for token in request.tokens)
    if said and is_foreign and not has_english and facts.keys().isdisjoint({"year", "iso", "cron"}):
        raise NotUnderstood("Without a model, the time must be in English: 'tomorrow at 15:00'.")


def left_over(request: Request, stretch: Stretch, beside: Run | None = None) -> NotUnderstood:
    where = f" beside {beside.quoted}" if beside else ""
    return NotUnderstood(
        f"{quote(request.words(*stretch))}{where} was not understood, and may change the time. "
        "Write the time like 'on 3 May at 14:00' or 'on the last day of every month at 9', and "
        "put the task's own times in quotes."
    )

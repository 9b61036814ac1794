"""Refuses a request if the text left for the task has words that are more likely about the time."""

from collections.abc import Iterator
from itertools import groupby

from wakeful.language.facts import Facts, names_a_day, names_an_hour, repeats
from wakeful.language.leftovers import Stretch, left_over
from wakeful.language.phrases import Phrase, Request
from wakeful.language.runs import Run
from wakeful.language.vocabulary import (
    ASKS,
    CLAUSE_CLOSERS,
    DETERMINERS,
    LIMITS,
    LINKS,
    NEVER_THE_TIME,
    SAYS_WHEN,
    SMALL_WORDS,
    SUBJECTS,
    words,
)

OF_THE_HOUR = words("TIME noon midnight o'clock quarter")
OF_THE_DAY = words("DATE ISO tomorrow tonight weekend eve")
OF_REPEATING = words("hourly daily weekly monthly yearly annually forever intervals")
BEGINS_THE_TASK = words("about that re regarding MENTION QUOTED")
SHORT_NAMES = words("sun sat mar may march second mo mos wed min")
"""Names of days, months and units that are just as often ordinary words."""
TELLS_OF = SUBJECTS | (SAYS_WHEN - {"for", "about", "starting"})
ASKING = ASKS | SMALL_WORDS | words("me us can could MENTION ( )")


def check_the_remainder(request: Request, explained: list[Run | Phrase], facts: Facts) -> None:
    """`explained` has the words accounted for: the time, the options, and times in the task."""
    used = {at for each in explained for at in range(each.start, each.end)}
    if facts and (stretch := next(Remainder(request, used, facts).doubtful(), None)):
        raise left_over(request, stretch)


class Remainder:
    def __init__(self, request: Request, used: set[int], facts: Facts) -> None:
        self.request, self.facts = request, facts

        def is_a_break(at: int) -> bool:
            return (
                at in used
                or request.asks_at(at)
                or request.asks_at(at - 1)
                or (request.key(at) in CLAUSE_CLOSERS | {":"} and request.is_set_off(at + 1))
            )

        groups = groupby(range(len(request.tokens)), key=is_a_break)
        clauses = (list(group) for is_between, group in groups if not is_between)
        self.clauses = [
            each for each in clauses if any(request.key(at) not in ASKING for at in each)
        ]

    def doubtful(self) -> Iterator[Stretch]:
        yield from self._outside_the_task()
        for clause in self.clauses:
            yield from self._missing_part(clause)

    def _outside_the_task(self) -> Iterator[Stretch]:
        """Time words before a clause's verb, or in a clause with none: "with a break on 15 May"."""
        request = self.request
        openings = [self._opening(clause) for clause in self.clauses]
        if (
            openings and openings == self.clauses
        ):  # If no clause has a verb, the task is the one with the most words not about time.
            openings.remove(max(openings, key=lambda clause: len(self._other_words(clause))))
        for opening in openings:
            others, keys = self._other_words(opening), [request.key(at) for at in opening]
            about_time = [at for at in opening if request.is_about_time(at) or self._names_time(at)]
            is_all_time = not others and (
                (len(about_time) > 1 and keys[0] in LINKS) or keys in (["may"], ["march"])
            )
            if not (is_all_time or any(map(self._names_time, opening))):
                continue
            if len(keys) == 2 and keys[0] == "NUM" and self.request.closes(opening[1] + 1):
                continue  # How long it takes: "sync with Ana, 30 minutes".
            is_a_limit = keys[0] in ("until", "except", "other", "starting", "during", "whichever")
            is_a_remark = not TELLS_OF.isdisjoint(keys) and bool(others)
            if is_a_limit or (len(about_time) >= len(others) and not is_a_remark):
                yield opening[0], opening[-1] + 1

    def _other_words(self, clause: list[int]) -> list[int]:
        request = self.request
        words = (
            at for at in clause if request.is_noun(at) and request.key(at) not in LINKS | LIMITS
        )
        return [at for at in words if not (request.is_about_time(at) or self._names_time(at))]

    def _opening(self, clause: list[int]) -> list[int]:
        request = self.request
        for n, at in enumerate(clause):
            key, before = request.key(at), request.key(at - 1)
            is_told = before == "to" and request.is_noun(at) and not request.is_about_time(at)
            # In "monthly report for March", "report" is a noun, not a verb.
            is_described = n > 0 and request.is_about_time(at - 1)
            is_a_noun = before in DETERMINERS or (
                is_described and request.key(at + 1) not in DETERMINERS
            )
            if key in BEGINS_THE_TASK or is_told or (request.is_a_verb(at) and not is_a_noun):
                return clause[:n]
        return clause

    def _missing_part(self, clause: list[int]) -> Iterator[Stretch]:
        """Words that end a clause, and could give the day, hour or cadence that the time lacks."""
        request, tail = self.request, []
        for at in reversed(clause[-10:]):
            key = request.key(at)
            is_linked = key in LINKS or key in LIMITS or request.key(at - 1) == "every"
            if not (
                is_linked or request.is_about_time(at) or self._names_time(at) or key == "final"
            ):
                break
            tail.append(at)
        first = tail[-1] if tail else 0
        is_owned = bool({request.key(first - 1), request.key(first)} & (NEVER_THE_TIME | SAYS_WHEN))
        is_glued = first > 0 and request.tokens[first - 1].end == request.tokens[first].start
        is_owned = is_owned or is_glued or (len(tail) == 1 and request.is_a("month", first))
        if (
            tail
            and not is_owned
            and not request.in_clause[first]
            and any(map(self._is_lacking, tail))
        ):
            yield first, tail[0] + 1

    def _is_lacking(self, at: int) -> bool:
        key = self.request.key(at)
        if key in OF_REPEATING or (key == "every" and self._names_time(at + 2)):
            return not repeats(self.facts)
        if key in OF_THE_HOUR:
            return not names_an_hour(self.facts)
        return self._names_a_day(at) and not names_a_day(self.facts)

    def _names_time(self, at: int) -> bool:
        key = self.request.key(at)
        is_a_unit = self.request.is_a("unit", at) and key not in SHORT_NAMES
        return is_a_unit or key in OF_THE_HOUR | OF_REPEATING or self._names_a_day(at)

    def _names_a_day(self, at: int) -> bool:
        request, key = self.request, self.request.key(at)
        if key.endswith("'s"):
            return key[:-2] in ("week", "month", "quarter", "year")
        is_a_name = any(request.is_a(part, at) for part in ("weekday", "plural", "month"))
        return (
            key in OF_THE_DAY
            or (is_a_name and (key not in SHORT_NAMES or request.key(at - 1) in ("of", "in", "on")))
            or (key == "day" and request.tokens[at].text == "Day")
        )

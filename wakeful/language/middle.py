"""Checks words about time that are inside the task, or that no phrase has matched.

Such words always stay in the task. If they may be meant for the schedule, the request is refused,
since ignoring them would silently set the wrong time.
"""

import re
from dataclasses import replace
from itertools import takewhile

from wakeful.errors import Invalid, quote
from wakeful.language.edges import LONGEST, SEALS, Edge
from wakeful.language.facts import (
    CLOCK_SLOTS,
    DAY_SLOTS,
    REPEAT_SLOTS,
    Facts,
    NotUnderstood,
    completes,
    fit,
    is_complete,
    names_a_day,
    names_an_hour,
    only,
    repeats,
    together,
    without,
)
from wakeful.language.ownership import (
    Whose,
    is_an_event,
    is_in_a_statement,
    is_the_tasks,
    two_readings,
    whose_option,
    would_change,
)
from wakeful.language.parts import Kind
from wakeful.language.parts.spans import Shifted, Span
from wakeful.language.phrases import ONLY_ENGLISH, Phrase, Request, Run, runs_of
from wakeful.language.tokens import (
    ALARMS,
    ASKS,
    CLAUSE_CLOSERS,
    DETERMINERS,
    LIMITS,
    LINKS,
    NEVER_THE_TIME,
    SAYS_WHEN,
    VERBS,
    words,
)

BETWEEN = {",", "-", "MENTION"}

Stretch = tuple[int, int]

ALSO_OTHER_WORDS = words(
    "end start may march second other rest even total sun sat mar season times"
)
UNKNOWN_ZONE = re.compile(r"[A-Z]{1,3}[SDM]T|CAT|EAT|WET|ICT|MYT|NPT|ART|TRT")
TURNS_WHAT_FOLLOWS = LIMITS | words("last next past earlier mid other following previous")
ENDS_NO_TASK = words("of and or then first say every / the")
STARTS_NO_TASK = words(
    "at of or plus less minus except excluding stopping ending starting exactly ish / through"
)
SELDOM_STARTS_A_TASK = LIMITS | words("on in and that which date missing no")
OF_THE_HOUR = words("TIME noon midnight o'clock am pm")
OF_THE_DAY = words("DATE ISO ORD tomorrow tonight weekend eve")
OF_REPEATING = words("hourly daily weekly monthly yearly annually forever intervals every")


def runs_within(request: Request, task: range) -> list[Run]:
    found = request.phrases(task.start, min(task.stop, task.start + LONGEST))
    phrases = [each for each in found if each.end <= task.stop]
    options = [Run(request, [each]) for each in phrases if each.kind == Kind.OPTION]
    return runs_of(request, [each for each in phrases if each.kind != Kind.OPTION]) + options


def time_within(runs: list[Run]) -> Run | None:
    """Find the time of a request that has none at either end: "check back in an hour and merge"."""
    times = [run for run in runs if run.phrases[0].kind != Kind.OPTION]
    asked = [run for run in times if _is_asked_for(run)]
    if len(asked) == 1:
        return asked[0]
    doubtful = [run for run in times if not is_the_tasks(run.request, run.phrases[0])]
    for run in doubtful:
        request, first = run.request, run.phrases[0]
        is_sure = first.kind == Kind.FIRM and run.said.keys() & {"delay", "date", *REPEAT_SLOTS}
        is_owned = is_in_a_statement(request, run.start) or is_an_event(request, first)
        is_alone = len(doubtful) == 1 and not any(map(request.is_about_time, range(run.start)))
        if is_sure and is_alone and not is_owned:
            return run
        if request.seems_english and ("clocks" in run.said or not request.in_clause[run.start]):
            raise Invalid(
                f"{run.quoted} could say when to run, or be part of the task. Put the time first, "
                f"with a colon after it, as in {quote(run.words + ': …')}."
            )
    if any(not run.request.seems_english for run in doubtful):
        raise NotUnderstood(ONLY_ENGLISH)
    return None


def check_the_middle(runs: list[Run], known: Facts, head: Edge, is_sealed: bool) -> None:
    """Refuse phrases inside the task that may be meant for the schedule."""
    for run in runs:
        request, first = run.request, run.phrases[0]
        is_a_clause = request.is_set_off(run.start) and request.closes(run.end)
        is_early = is_a_clause or "." not in request.keys[: run.start]
        is_first = head.times and BETWEEN.issuperset(request.keys[head.end : run.start])
        if first.kind == Kind.OPTION:
            is_meant = is_early and not is_sealed and whose_option(request, first) != Whose.TASK
            is_meant &= request.is_set_off(run.start) or not request.in_clause[run.start]
        elif is_first and first.kind != Kind.TERSE:
            # The task's first words could as well be the time's last: "at 5pm weekly report".
            is_a_word = first.kind == Kind.TRAILER
            is_a_word |= first.kind == Kind.ADJECTIVE and repeats(known)
            is_a_limit = not is_a_word and would_change(known, run)
            is_meant = fit(known, run.said) and (completes(known, run.said) or is_a_limit)
            is_meant |= "clocks" in run.said and not request.tokens[run.start].is_word
        elif is_the_tasks(request, first) or is_in_a_statement(request, first.start):
            is_meant = False
        elif not fit(known, run.said) and not completes(known, only(run.said, {"clocks"})):
            is_meant = is_a_clause and not is_sealed and request.key(run.start) != "wait"
        elif completes(known, run.said):
            is_meant = not is_an_event(request, first)
        else:
            # In "retry 3 times and report", the count belongs to the task.
            is_early &= is_a_clause or "count" not in run.said
            is_meant = is_early and not is_sealed and would_change(known, run)
        if is_meant:
            raise two_readings(run)


def counted_from_event(own: Facts, runs: list[Run]) -> Facts:
    """Resolve an offset from an event that the task names.

    An example is "the hearing is on 18 March; remind me a week before".
    """
    offset: Span = own.pop("offset")
    said = [run.checked() for run in runs if run.phrases[0].kind != Kind.OPTION]
    # An event's start or end, as in "it ends at 5", is taken as its time.
    said = [each.get("start") or each.get("end") or each for each in said]
    event = together(*said, only(own, DAY_SLOTS)) or {}
    if offset.seconds and "clocks" in event and CLOCK_SLOTS.isdisjoint(own):
        minutes = round(offset.rough_seconds / 60)
        clocks = tuple(replace(each, shift=each.shift + minutes) for each in event["clocks"])
        return own | event | {"clocks": clocks}
    if not offset.rough_seconds and names_a_day(event):
        # "On those days at 8" takes the event's days unchanged.
        return without(event, CLOCK_SLOTS if CLOCK_SLOTS & own.keys() else set()) | own
    day = only(event, {*DAY_SLOTS, "skip", "rolls"})
    if day and not (offset.seconds or repeats(event) or repeats(own)):
        hour = only(event, {"zone"} if CLOCK_SLOTS & own.keys() else {"zone", *CLOCK_SLOTS})
        return hour | without(own, DAY_SLOTS) | {"date": Shifted(offset, day)}
    raise NotUnderstood("It counts from a time that isn't given. Write '2 days before 3 May'.")


def _is_asked_for(run: Run) -> bool:
    """Whether the phrases stand beside "remind me", or are a complete time before a colon."""
    request = run.request
    after = run.end + (request.key(run.end) == ",")
    after += request.key(after) == "please"
    is_before = request.asks_at(after) and request.key(run.end - 1) != "."
    is_before &= request.is_set_off(run.start) or request.key(run.start - 1) in ("so", "but", "and")
    is_weak = all(each.kind in (Kind.TRAILER, Kind.TERSE) for each in run.phrases)
    is_before |= request.key(run.end) == ":" and is_complete(run.said)
    return not is_weak and (is_before or request.asks_at(run.start - 2))


def check_nothing_is_left(
    head: Edge, tail: Edge, task: range, facts: Facts, is_sealed: bool
) -> None:
    """Refuse unmatched words beside the head or the tail, if they may change the time."""
    request = head.request
    if not (head.times or tail.times):
        return
    _check_terse(Edge(request, head.times + tail.times), facts)
    unread = Unread(request, task, facts)
    is_whole = is_complete(facts) or names_an_hour(facts)
    if head.times and not (request.key(task.start) in SEALS and is_whole):
        _refuse(request, unread.after(head.phrases[-1]) or unread.clause_about_time(0))
    if tail.times:
        _refuse(request, _word_stuck_to_markup(request, task.stop))
        _refuse(request, unread.before() or unread.clause_about_time(-1))
    if not is_sealed:
        _refuse(request, unread.missing_part())


def check_nothing_is_beside(run: Run) -> None:
    """Refuse unmatched words beside a time in the middle of the task, if they may change it."""
    request = run.request
    later = Unread(request, range(run.end, len(request.tokens)), run.said)
    _refuse(request, _word_stuck_to_markup(run.request, run.start))
    _refuse(request, later.after(run.phrases[-1]) or later.missing_part())


def _word_stuck_to_markup(request: Request, start: int) -> Stretch | None:
    """Find a time's first word that is stuck to pasted markup, as in "<p>every Monday"."""
    before = request.tokens[start - 1].text.lower() if start else ""
    return (start - 1, start + 1) if re.search(r"(>|^m)(every|each|next)$", before) else None


def _refuse(request: Request, stretch: Stretch | None) -> None:
    if stretch:
        raise NotUnderstood(
            f"{quote(request.words(*stretch))} was not understood, and may change the time. Write "
            "the time like 'on 3 May at 14:00' or 'on the last day of every month at 9am', and put "
            "a colon after it."
        )


def _check_terse(read: Edge, facts: Facts) -> None:
    """Refuse a bare length that may or may not repeat, and bare digits in another language."""
    request, first = read.request, read.phrases[0]
    length = request.words(first.start, first.end)
    is_a_length = len(read.phrases) == 1 and first.kind == Kind.TERSE and "delay" in facts
    is_once = request.key(first.start) in ("in", "and") or (ALARMS | ASKS) & {*request.keys[:8]}
    if is_a_length and not is_once:
        raise Invalid(
            f"{quote(length)} could be once, or repeat. Write 'in {length}' or 'every {length}'."
        )
    has_a_word = any(
        t.is_word for each in read.phrases for t in request.tokens[each.start : each.end]
    )
    if not (has_a_word or facts.keys() & {"year", "iso", "cron"} or request.seems_english):
        raise NotUnderstood(ONLY_ENGLISH)


class Unread:
    """Searches a task for unmatched words that may change the time, which `facts` describes."""

    def __init__(self, request: Request, task: range, facts: Facts) -> None:
        self.request, self.task, self.facts = request, task, facts

    def before(self) -> Stretch | None:
        """Find words at the task's end that change the time after them: "Labor Day at 7"."""
        request, start = self.request, self.task.stop
        last = start - 1 - (request.key(start - 1) == ",")
        key, has_own_link = request.key(last), request.key(start) in ("at", "in", "every", "on")
        is_open = key in ENDS_NO_TASK or (key in TURNS_WHAT_FOLLOWS and not has_own_link)
        follows_every = "every" in request.keys[max(0, last - 2) : last]
        if (is_open and last == start - 1) or (follows_every and key.endswith(("day", "year"))):
            return max(0, last - 2), start
        if is_complete(self.facts) or repeats(self.facts):
            return None
        margin = self._time_words_from(last, -1)
        is_a_name = key in ("day", "eve") and request.tokens[last].text.istitle()
        is_long = sum(map(request.is_about_time, margin)) > 1 and self._has_time_in(margin, False)
        if (is_a_name or is_long) and not self._is_owned(margin[-1]):
            return margin[-1], last + 1
        for at in self.task[-8:] if not names_a_day(self.facts) else ():
            # "On the day that…" names a day that the grammar can't work out.
            if request.key(at) in ("day", "month") and request.key(at - 1) == "the":
                return at - 1, last + 1
        return None

    def after(self, phrase: Phrase) -> Stretch | None:
        """Find words at the task's start that change the time before it: "monthly at the end"."""
        request, first = self.request, self.task.start + (self.request.key(self.task.start) == ",")
        if first not in self.task:
            return None
        key, text = request.key(first), request.tokens[first].text
        opening = [*takewhile(lambda at: request.key(at) not in VERBS, range(first, first + 8))]
        is_a_zone = request.key(first + 1) == "time" and (text.istitle() or key in DETERMINERS)
        is_a_zone |= bool(UNKNOWN_ZONE.fullmatch(text)) and not request.text.isupper()
        is_told = key == "that" and not ASKS.isdisjoint(request.keys[:first])
        is_timed = self._has_time_in([at for at in opening if at in self.task], numbers=False)
        if (
            key in STARTS_NO_TASK
            or (key in ("after", "before", "during") and not names_an_hour(self.facts))
            or (key in SELDOM_STARTS_A_TASK and is_timed and not is_told)
            or (is_a_zone and "clocks" in phrase.facts)
            or (len(text) == 2 and key not in VERBS | LINKS and request.key(first + 1) == "TIME")
        ):
            return first, first + max(2, len(self._time_words_from(first, 1)))
        if key == "NUM" and len(phrase.facts.get("monthdays", ())) > 1:
            # In "on days 1, 15, 45", the last number is probably a mistyped day.
            return first, first + 1
        return self._loose_time_words(first) if first == self.task.start else None

    def _loose_time_words(self, first: int) -> Stretch | None:
        """Find words about time that open the task but describe no noun.

        "At 9 year end" has such words, but "at 9 month end close" does not.
        """
        request, key, margin = (
            self.request,
            self.request.key(first),
            self._time_words_from(first, 1),
        )
        is_one_word = len(margin) == 1 and request.tokens[first].is_word
        if key in ("to", "start", "end", "early", "late") and request.key(first + 1) != "of":
            return None
        if not self._has_time_in(margin) or (is_one_word and names_an_hour(self.facts)):
            return None
        end = max(at for at in margin if request.is_about_time(at)) + 1
        noun = end + (request.key(end) in ("of", "-"))
        describes = request.is_noun(noun) and noun in self.task
        if key in LINKS or key in LIMITS:
            # After a link, as in "on days 1,15 send…", the words can only be about the time.
            describes &= key in ("for", "the", "a", "an", "-", ":", "(")
        elif key == "NUM" or request.is_a("spelt", first):
            describes &= names_an_hour(self.facts) or request.key(noun).endswith("s")
            describes &= "cron" not in self.facts
        elif key not in ("ORD", "next", "last"):
            describes &= request.key(noun) not in VERBS or names_an_hour(self.facts)
        return None if describes else (first, end)

    def clause_about_time(self, place: int) -> Stretch | None:
        """Find a clause that may limit the time, such as "with a break on 15 May".

        `place` is the index of the task's clause that is next to the time: 0 or -1.
        """
        request, clauses = self.request, self._clauses()
        for clause in (clauses[place], clauses[-1]) if clauses[1:] else ():
            first = request.key(clause[0])
            others = [at for at in clause if request.is_noun(at) and not request.is_about_time(at)]
            is_a_limit = first in ("except", "starting", "during", "but", "every", "only")
            is_beside = clause is clauses[place] and request.key(clause[0] - 1) != "."
            is_an_order = first != "say" and (first in VERBS or request.is_a_verb(clause[0]))
            # In "sync with Ana, 30 minutes", the last clause is the task's duration.
            is_a_length = len(clause) == 2 and first == "NUM"
            is_suspect = is_beside and not is_an_order and len(others) < 3
            is_suspect |= is_a_limit and len(others) < 4
            if is_suspect and not is_a_length and self._has_time_in(clause, numbers=False):
                return clause[0], clause[-1] + 1
        return None

    def missing_part(self) -> Stretch | None:
        """Find words at the task's end that may be the time's missing day, hour or cadence."""
        request, last = self.request, self.task.stop - 1
        last -= request.key(last) in CLAUSE_CLOSERS
        if not (margin := self._time_words_from(last, -1)):
            return None
        first = margin[-1]
        if request.is_glued(first) or self._is_owned(first) or is_in_a_statement(request, first):
            return None
        return (first, last + 1) if any(map(self._is_lacking, margin)) else None

    def _is_owned(self, first: int) -> bool:
        keys = {self.request.key(first - 1), self.request.key(first)}
        return not keys.isdisjoint(NEVER_THE_TIME | SAYS_WHEN | DETERMINERS | {"FLAG"})

    def _is_lacking(self, at: int) -> bool:
        request, key = self.request, self.request.key(at)
        if key in OF_REPEATING:
            return not repeats(self.facts)
        if key in OF_THE_HOUR:
            return not names_an_hour(self.facts)
        is_a_name = request.is_a("full_weekday", at) or request.is_a("plural", at)
        is_a_name |= request.is_a("month", at) and request.key(at - 1) in ("of", "in", "ORD", "NUM")
        return (key in OF_THE_DAY or is_a_name) and not names_a_day(self.facts)

    def _clauses(self) -> list[list[int]]:
        clauses: list[list[int]] = [[]]
        for at in self.task:
            key = self.request.key(at)
            if key in CLAUSE_CLOSERS | {"(", ")"} and self.request.is_set_off(at + 1):
                clauses.append([])
            elif key != "MENTION":
                clauses[-1].append(at)
        return [clause[:20] for clause in clauses if clause]

    def _time_words_from(self, at: int, step: int) -> list[int]:
        """Collect adjacent words about time and their links, going from `at` by `step`."""
        request = self.request

        def belongs(n: int) -> bool:
            key = request.key(n)
            is_in_a_list = key == "," and request.key(n - 1) == request.key(n + 1) == "NUM"
            is_a_link = key in LINKS or key in LIMITS or is_in_a_list
            return n in self.task and (is_a_link or request.is_about_time(n))

        return list(takewhile(belongs, range(at, at + 12 * step, step)))

    def _has_time_in(self, margin: list[int], numbers: bool = True) -> bool:
        """Whether any of these words is about time.

        Words such as "end" and "may" count only after a word such as "the" or "in".
        """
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

"""Finds a request's head and tail: the time, options and mentions before and after its task."""

from dataclasses import dataclass, field

from wakeful.errors import Invalid
from wakeful.language.facts import (
    BOUND_SLOTS,
    DAY_SLOTS,
    Facts,
    completes,
    fit,
    has_its_hour,
    is_complete,
    names_a_day,
    names_an_hour,
    repeats,
    together,
)
from wakeful.language.ownership import (
    Whose,
    is_an_event,
    is_brief,
    is_in_a_statement,
    is_the_tasks,
    may_describe_a_thing,
    two_readings,
    whose_option,
    would_change,
)
from wakeful.language.parts import Kind
from wakeful.language.phrases import CORRECTING, GLUE, Phrase, Request, Run, are_joined, runs_of
from wakeful.language.tokens import ALARMS, ASKS, COUNTED_THINGS, VERBS, words

LONGEST = 120
"""The most tokens that are read at each end, so that a long request is no slower to read."""
SEALS = {":", "\n"}
"""A complete time followed by one of these is "sealed": all that follows is the task."""
ASKING = (
    ASKS | ALARMS | words("me us again MENTION please pls plz kindly can could would will you u")
)
LINKS = GLUE | ASKING | SEALS | CORRECTING | words("then also . for though job task")
LEAD_IN = (
    ASKING
    | SEALS
    | words(
        """hey hi hiya hello dear wakeful ok okay so also and oh omg yo sorry alright right well now
    thanks i i'd we we'd need want like love mind help remember to be get have do set up setup
    create add make put give send schedule run a an new one time this it the following recurring
    job task note self shout for just only always possible is if , - . ! ( [ * >"""
    )
)
"""Opening words, which are dropped if nothing else stands before the time."""

CLOSING = words("please pls plz thanks thank you thx ty ta cheers MENTION , . ! ? ) ] -") | {"\n"}
"""Closing words, which are dropped if nothing else stands after the time."""


@dataclass
class Edge:
    """The phrases that are read at one end of a request: its head, or its tail."""

    request: Request
    phrases: list[Phrase] = field(default_factory=list)

    @property
    def times(self) -> list[Phrase]:
        return [each for each in self.phrases if each.kind != Kind.OPTION]

    @property
    def options(self) -> list[Phrase]:
        return [each for each in self.phrases if each.kind == Kind.OPTION]

    @property
    def said(self) -> Facts:
        return Run(self.request, self.times).said

    @property
    def end(self) -> int:
        return self.phrases[-1].end if self.phrases else 0

    @property
    def is_before_a_seal(self) -> bool:
        """Whether this edge has a time, and a colon or a new line comes anywhere after it."""
        return bool(self.times) and not SEALS.isdisjoint(self.request.keys[self.end :])

    def facts(self) -> Facts:
        total: Facts = {}
        runs = runs_of(self.request, self.times)
        for run in runs:
            if not fit(total, more := run.checked()) and total:
                raise two_times(runs[0], run)
            total = together(total, more) or {}
        return total


def head_of(request: Request) -> Edge:
    head, at = Edge(request), 0
    while at < min(len(request.tokens), LONGEST):
        has_a_time, between = bool(head.times), request.keys[head.end : at]
        if is_complete(head.said) and not SEALS.isdisjoint([*between, request.key(at)]):
            break
        phrase = request.phrase_at(at, has_a_time and GLUE.issuperset(between))
        if phrase and _continues_the_head(head, phrase, between):
            head.phrases.append(phrase)
            at = phrase.end
        elif request.key(at) in (LINKS if has_a_time else LEAD_IN) and len(between) < 16:
            at += 1
        else:
            break
    while head.phrases and _last_phrase_starts_the_task(head):
        head.phrases.pop()
    return Edge(request) if head.phrases and _lead_in_is_the_task(head) else head


def two_times(one: Run, other: Run) -> Invalid:
    return Invalid(
        f"It has two times, {one.quoted} and {other.quoted}. Keep one. If the other is the task's, "
        f"put a colon after the time, as in 'tomorrow at 9am: …'."
    )


def _continues_the_head(head: Edge, phrase: Phrase, between: list[str]) -> bool:
    """Whether the phrase continues the head. `between` has the words since the last phrase."""
    request, said, before = head.request, head.said, "".join(between[-1:])
    if before in ("a", "an", "the", "this") and phrase.kind != Kind.FIRM:
        # "Daily" is the time in "set a daily reminder", but not in "make a daily backup".
        return request.key(phrase.end) in (*ALARMS, "job", "task") or "run" in between[-2:-1]
    if not head.times:
        is_asked = not (ALARMS | ASKS | {"schedule", "self"}).isdisjoint(between)
        return before != "to" and (before != "for" or is_asked)
    if not SEALS.isdisjoint(between):
        return completes(said, phrase.facts) and fit(said, phrase.facts)
    if phrase.kind == Kind.OPTION or are_joined(request, head.phrases[-1], phrase):
        return request.key(phrase.start) != "wait"
    is_asked_for = (GLUE | ASKING | {".", "for", "though", "job", "task"}).issuperset(between)
    return is_asked_for and (phrase.kind == Kind.FIRM or completes(said, phrase.facts))


def _lead_in_is_the_task(head: Edge) -> bool:
    """Whether the words before the time are the task itself, as in "do it tomorrow"."""
    request = head.request
    lead_in = set(request.keys[: head.phrases[0].start]) - {"MENTION", "please", "schedule"}
    is_last = all(not key[0].isalnum() for key in request.keys[head.end : head.end + 3])
    if is_last and len(request.keys) <= head.end + 3:
        return any(key.isalpha() for key in lead_in)
    is_an_order = not VERBS.isdisjoint(lead_in) and (ASKS | ALARMS).isdisjoint(
        request.keys[: head.end + 1]
    )
    return is_an_order and request.key(head.end) not in (*SEALS, ",", "-", "to", "that", "MENTION")


def _last_phrase_starts_the_task(head: Edge) -> bool:
    """Whether the head's last phrase really starts the task, as in "at 9, weekly review"."""
    request, last = head.request, head.phrases[-1]
    first, following = request.key(last.start), request.key(last.end)
    is_done = request.closes(last.end) or request.key(last.end - 1) == ","
    is_done |= following in (":", "to", *ASKING) or request.is_a_verb(last.end)
    describes = request.is_noun(last.end) and not is_done
    if last.kind == Kind.OPTION:
        if first in ("quietly", "silently", "with", "without", "in", "unless"):
            return following in ("of", "to") or (
                following.endswith("ed") and following not in VERBS
            )
        return not is_done or (
            first in ("never", "don't", "do", "stop") and request.is_noun(last.end)
        )

    earlier = Edge(request, head.phrases[:-1])
    said, is_apart = earlier.said, earlier.end < last.start
    if not earlier.times:
        is_weak = last.kind in (Kind.TRAILER, Kind.TERSE)
        is_weak &= last.facts.keys().isdisjoint({"delay", "minutes"})
        return is_weak or (following == "of" and last.kind != Kind.FIRM)
    if last.kind == Kind.TERSE:
        return names_an_hour(said) or "delay" in last.facts
    if last.facts.keys() <= {"zone", "place"}:
        return last.kind == Kind.TRAILER and describes and (is_apart or not names_an_hour(said))
    adds_a_part = completes(said, last.facts)
    if is_complete(said) and (following == "of" or (is_apart and not is_done)):
        return not adds_a_part
    if last.kind == Kind.NUMBER:
        is_a_rank = first in ("the", "ORD") and said.keys().isdisjoint(
            {"every", "months", "period"}
        )
        return following in COUNTED_THINGS or (is_a_rank and request.is_noun(last.end))
    if last.kind == Kind.FIRM or "minutes" in last.facts or not request.tokens[last.start].is_word:
        return False
    if following == "i" or not fit(said, last.facts) or together(said, last.facts) == said:
        return request.is_noun(last.end) or following == "i"
    if last.kind == Kind.ADJECTIVE:
        return describes or (said.keys() >= {"months", "monthdays"} and request.is_noun(last.end))
    is_settled = any(clock.half for clock in earlier.times[-1].facts.get("clocks", ()))
    is_needed = adds_a_part or (
        last.kind == Kind.TRAILER and not is_settled and "parts" in last.facts
    )
    return describes and (is_apart or not is_needed)


def tail_of(head: Edge, known: Facts, is_sealed: bool) -> Edge:
    """Find the tail, or refuse if it could be part of the task. `known` is the time so far."""
    request, phrases = head.request, _last_phrases(head.request, head.end)
    for n, phrase in enumerate(phrases):
        rest = Edge(request, phrases[n:])
        if phrase.kind == Kind.OPTION:
            whose = whose_option(request, phrase)
        else:
            whose = _whose_time(rest, phrases[n - 1] if n else None, known)
        if is_sealed and whose != Whose.TASK:
            whose = Whose.EITHER if completes(known, rest.said) else Whose.TASK
        if whose == Whose.EITHER:
            raise two_readings(Run(request, rest.phrases if known else [phrase]))
        if whose == Whose.SCHEDULE:
            if head.times and rest.times and not fit(known, rest.said):
                raise two_times(Run(request, head.times), Run(request, rest.times))
            return rest
    return Edge(request)


def _last_phrases(request: Request, start: int) -> list[Phrase]:
    """Find the phrases that end the request, with only linking words between them."""
    last: list[Phrase] = []
    for phrase in reversed(request.phrases(max(start, len(request.tokens) - LONGEST))):
        if last:
            between = request.keys[phrase.end : last[0].start]
            is_a_sentence = between[-1:] in (["."], ["\n"], [";"]) and len(between) < 3
            later = Edge(request, last).said
            is_a_time = names_a_day(later) or has_its_hour(later)
            if is_a_sentence and (is_complete(later) or (is_a_time and "\n" in between)):
                break
            if not (is_a_sentence or are_joined(request, phrase, last[0])):
                break
        elif not CLOSING.issuperset(request.keys[phrase.end :]):
            break
        last.insert(0, phrase)
    return last


def _whose_time(rest: Edge, earlier: Phrase | None, known: Facts) -> Whose:
    """Decide whether the phrases in `rest` belong to the schedule or to the task.

    `earlier` is the phrase just before them, which has stayed in the task.
    """
    request, first, said = rest.request, rest.phrases[0], rest.said
    is_set_off = request.is_set_off(first.start)
    if all(each.kind in (Kind.TRAILER, Kind.TERSE) for each in rest.times):
        if "delay" in said and not known and (is_set_off or request.key(first.start) == "in"):
            return Whose.SCHEDULE
        if not (is_set_off and known) or first.kind == Kind.TERSE or "place" in said:
            return Whose.TASK
    if is_the_tasks(request, first) or "past" in first.facts:
        return Whose.TASK
    keys = request.keys[first.start : first.end]
    if (
        first.kind == Kind.ADJECTIVE
        and request.keys[first.start - 3 : first.start : 2] == [","] * 2
    ):
        # In "run lint, test, nightly", the last word may be an item of the list.
        return Whose.TASK if is_complete(known) else Whose.EITHER
    if not is_set_off and keys.count("at") == 2 and "clocks" in first.facts and "and" not in keys:
        # In "cancel the call at 3pm, at 5pm", the first time may be the call's.
        return Whose.EITHER
    if whose := _before_a_whole_time(rest):
        return whose
    # In "move it to Friday at 3pm", the hour may go with that day.
    before = earlier.facts if earlier and earlier.kind != Kind.ADJECTIVE else {}
    follows_a_day = not is_set_off and not {*DAY_SLOTS, "past"}.isdisjoint(before)
    goes_on = follows_a_day and not is_complete(said) and not repeats(said)
    if names_a_day(known) or has_its_hour(known):
        return _whose_second_time(rest, known, goes_on)
    if is_set_off or request.asks_at(first.start - 2):
        return Whose.SCHEDULE
    is_a_bound = said.keys() - {"note"} <= BOUND_SLOTS - {"window", "minutes", "start"}
    if is_a_bound and request.key(first.start - 1) not in ALARMS:
        return Whose.TASK
    return Whose.EITHER if goes_on or is_an_event(request, first) else Whose.SCHEDULE


def _before_a_whole_time(rest: Edge) -> Whose | None:
    """Decide who owns a phrase that a complete time follows, or return None if undecided.

    An example is "for 5 days" in "list sales for 5 days, every day at 9".
    """
    request, first = rest.request, rest.phrases[0]
    is_a_clause = request.is_set_off(first.start) and request.key(first.start - 1) not in (":", "-")
    if is_a_clause and first.kind != Kind.ADJECTIVE:
        return None
    for n, phrase in enumerate(rest.phrases[1:], 1):
        before = Edge(request, rest.phrases[:n]).said
        # A list, such as "at 6am on weekdays and 8am on weekends", is one time.
        after = together(*(each.facts for each in Edge(request, rest.phrases[n:]).times)) or {}
        is_apart = request.is_set_off(phrase.start)
        if request.key(phrase.start - 1) in ("and", "then"):
            return None
        if "date" in phrase.facts and not DAY_SLOTS.isdisjoint(before.get("start", before)):
            return Whose.TASK
        if "window" in before and "clocks" in after:
            # In "upgrade from 1.33 to 1.34 at 7am", the numbers are not a window.
            return Whose.TASK
        is_a_bound = before.keys() <= {*BOUND_SLOTS, "period", "vague"} - {"window", "minutes"}
        is_a_time = names_a_day(after) or has_its_hour(after)
        is_weak = first.kind != Kind.FIRM or may_describe_a_thing(request, first)
        is_cut_off = is_apart and is_weak and n == 1 and phrase.kind == Kind.FIRM
        if is_cut_off and is_a_time and fit(before, after) and not is_brief(before, after):
            # In "cancel the call at 3pm, tomorrow", 3pm may be the time of the call.
            return Whose.EITHER
        is_whole = is_complete(after) or (is_a_bound and is_a_time)
        if not is_whole or (is_complete(before) and is_apart and not repeats(phrase.facts)):
            continue
        is_said_again = first.kind == Kind.ADJECTIVE and before.keys() & after.keys() & {"daily"}
        if is_brief(before, after) or is_said_again or "vague" in before:
            return Whose.TASK
        if not fit(before, after):
            return Whose.TASK if is_apart or phrase.kind == Kind.FIRM else None
        is_plain = completes(after, before) or request.key(first.start) == "every"
        is_plain &= not ("daily" in after and "weekdays" in before)
        if not (is_plain or (repeats(before) and request.key(phrase.start) != "every")):
            return Whose.EITHER
    return None


def _whose_second_time(rest: Edge, known: Facts, goes_on: bool) -> Whose:
    """Decide who owns the last phrases, when the head has already given a day or an hour."""
    request, first, said = rest.request, rest.phrases[0], rest.said
    is_set_off = request.is_set_off(first.start)
    is_told_of = goes_on or is_in_a_statement(request, first.start) or is_an_event(request, first)
    if not fit(known, said) or ("clocks" in known and said.keys() == {"every"} and is_told_of):
        is_a_time = first.kind == Kind.FIRM and request.key(first.start) != "wait"
        is_a_time &= said.keys().isdisjoint({"vague", "deadline"})
        is_a_rival = is_set_off or "clocks" in said or not repeats(known)
        return Whose.SCHEDULE if is_a_time and is_a_rival and not is_told_of else Whose.TASK
    if completes(known, said):
        is_bare = first.kind not in (Kind.FIRM, Kind.NUMBER) and len(rest.times) == 1
        # In "at 5pm plan tomorrow", the verb would be left with no object.
        is_bare |= request.key(first.start - 1) in VERBS and "date" in first.facts
        may_be_its_own = goes_on or is_bare or may_describe_a_thing(request, first)
        return Whose.EITHER if may_be_its_own and not is_set_off else Whose.SCHEDULE
    if not would_change(known, Run(request, rest.times)):
        return Whose.TASK
    if any("holidays" in each for each in said.get("but", ())):
        return Whose.SCHEDULE
    is_a_sentence = request.key(first.start - 1) == "." and said.keys() & {"count", "lasting"}
    is_listed = first.kind == Kind.ADJECTIVE and is_complete(known)
    return Whose.SCHEDULE if is_set_off and not (is_a_sentence or is_listed) else Whose.EITHER

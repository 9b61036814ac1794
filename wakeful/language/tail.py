"""The tail of a request: the time and options that stand after its task."""

from wakeful.language.facts import (
    BOUND_SLOTS,
    DAY_SLOTS,
    Facts,
    completes,
    fit,
    has_its_hour,
    is_complete,
    names_a_day,
    repeats,
    together,
)
from wakeful.language.head import LONGEST, Edge, two_times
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
from wakeful.language.phrases import Phrase, Request
from wakeful.language.runs import Run, are_joined
from wakeful.language.vocabulary import ALARMS, VERBS, words

CLOSING = words("please pls plz thanks thank you thx ty ta cheers MENTION , . ! ? ) ] -") | {"\n"}
"""These words are dropped if they are all that stands after the time."""


def tail_of(head: Edge, known: Facts, is_sealed: bool) -> Edge:
    """Find the tail, or refuse one that could be the task's. `known` is the time so far."""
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
    """Find the phrases that reach the end of the request with only links between them."""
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
    """`earlier` is the phrase just before these, which has stayed in the task."""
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
        return Whose.TASK if is_complete(known) else Whose.EITHER  # "Run lint, test, nightly"
    if not is_set_off and keys.count("at") == 2 and "clocks" in first.facts and "and" not in keys:
        return Whose.EITHER  # "Cancel the call at 3pm, at 5pm"
    if whose := _before_a_whole_time(rest):
        return whose
    # In "move it to Friday at 3pm", the hour may go with that day.
    before = earlier.facts if earlier and earlier.kind != Kind.ADJECTIVE else {}
    follows_a_day = not is_set_off and not {*DAY_SLOTS, "past"}.isdisjoint(before)
    goes_on = follows_a_day and not is_complete(said) and not repeats(said)
    if names_a_day(known) or has_its_hour(known):
        return _whose_second_piece(rest, known, goes_on)
    if is_set_off or request.asks_at(first.start - 2):
        return Whose.SCHEDULE
    is_a_bound = said.keys() - {"note"} <= BOUND_SLOTS - {"window", "minutes", "start"}
    if is_a_bound and request.key(first.start - 1) not in ALARMS:
        return Whose.TASK
    return Whose.EITHER if goes_on or is_an_event(request, first) else Whose.SCHEDULE


def _before_a_whole_time(rest: Edge) -> Whose | None:
    """Decide on a phrase that a whole time follows: "list sales for 5 days, every day at 9"."""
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
        if "window" in before and "clocks" in after:  # "Upgrade from 1.33 to 1.34 at 7am"
            return Whose.TASK
        is_a_bound = before.keys() <= {*BOUND_SLOTS, "period", "vague"} - {"window", "minutes"}
        is_a_time = names_a_day(after) or has_its_hour(after)
        is_weak = first.kind != Kind.FIRM or may_describe_a_thing(request, first)
        is_cut_off = is_apart and is_weak and n == 1 and phrase.kind == Kind.FIRM
        if is_cut_off and is_a_time and fit(before, after) and not is_brief(before, after):
            return Whose.EITHER  # "Cancel the call at 3pm, tomorrow"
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


def _whose_second_piece(rest: Edge, known: Facts, goes_on: bool) -> Whose:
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

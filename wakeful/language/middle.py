"""Words about time inside a task. They always stay there, but they may matter to the schedule."""

from dataclasses import replace

from wakeful.errors import Invalid, quote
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
    only,
    repeats,
    together,
    without,
)
from wakeful.language.head import LONGEST, Edge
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
from wakeful.language.phrases import ONLY_ENGLISH, Request
from wakeful.language.runs import Run, runs_of

BETWEEN = {",", "-", "MENTION"}


def runs_within(request: Request, task: range) -> list[Run]:
    found = request.phrases(task.start, min(task.stop, task.start + LONGEST))
    phrases = [each for each in found if each.end <= task.stop]
    options = [Run(request, [each]) for each in phrases if each.kind == Kind.OPTION]
    return runs_of(request, [each for each in phrases if each.kind != Kind.OPTION]) + options


def time_within(runs: list[Run]) -> Run | None:
    """Find the time of a request that has none at its edges: "check back in an hour and merge"."""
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
    """Refuse words that may be meant for the schedule, since they are not read."""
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
            is_early &= is_a_clause or "count" not in run.said  # "Retry 3 times and report."
            is_meant = is_early and not is_sealed and would_change(known, run)
        if is_meant:
            raise two_readings(run)


def counted_from_event(own: Facts, runs: list[Run]) -> Facts:
    """Count from an event in the task: "the hearing is on 18 March; remind me a week before"."""
    offset: Span = own.pop("offset")
    said = [run.checked() for run in runs if run.phrases[0].kind != Kind.OPTION]
    said = [each.get("start") or each.get("end") or each for each in said]  # "It ends at 5."
    event = together(*said, only(own, DAY_SLOTS)) or {}
    if offset.seconds and "clocks" in event and CLOCK_SLOTS.isdisjoint(own):
        minutes = round(offset.rough_seconds / 60)
        clocks = tuple(replace(each, shift=each.shift + minutes) for each in event["clocks"])
        return own | event | {"clocks": clocks}
    if not offset.rough_seconds and names_a_day(event):  # "On those days at 8"
        return without(event, CLOCK_SLOTS if CLOCK_SLOTS & own.keys() else set()) | own
    day = only(event, {*DAY_SLOTS, "skip", "rolls"})
    if day and not (offset.seconds or repeats(event) or repeats(own)):
        hour = only(event, {"zone"} if CLOCK_SLOTS & own.keys() else {"zone", *CLOCK_SLOTS})
        return hour | without(own, DAY_SLOTS) | {"date": Shifted(offset, day)}
    raise NotUnderstood("It counts from a time that isn't given. Write '2 days before 3 May'.")


def _is_asked_for(run: Run) -> bool:
    """Whether the run stands beside "remind me", or is a whole time before a colon."""
    request = run.request
    after = run.end + (request.key(run.end) == ",")
    after += request.key(after) == "please"
    is_before = request.asks_at(after) and request.key(run.end - 1) != "."
    is_before &= request.is_set_off(run.start) or request.key(run.start - 1) in ("so", "but", "and")
    is_weak = all(each.kind in (Kind.TRAILER, Kind.TERSE) for each in run.phrases)
    is_before |= request.key(run.end) == ":" and is_complete(run.said)
    return not is_weak and (is_before or request.asks_at(run.start - 2))

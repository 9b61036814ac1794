"""Decides which runs of phrases say when to fire, and which belong to the task. If a run could be
either, it warns or refuses.
"""

from dataclasses import dataclass, field, replace
from enum import Enum, auto

from wakeful.errors import Invalid
from wakeful.language.facts import (
    BOUND_SLOTS,
    CLOCK_SLOTS,
    DAY_SLOTS,
    Facts,
    NotUnderstood,
    fit,
    names_a_day,
    names_an_hour,
    only,
    repeats,
    step_of,
    together,
    without,
)
from wakeful.language.parts import Kind
from wakeful.language.parts.spans import Shifted, Span
from wakeful.language.runs import Role, Run
from wakeful.language.vocabulary import REPORTS, SETS_A_LEVEL

DAY = 86_400
NO_TIME_ALONE = {*BOUND_SLOTS, "zone", "past", "vague", "of", "period", "same_time", "note"}
ONLY_ABOUT_TIME = {"every", "starting", "beginning", "but", "and", "skip", "skipping", "stop"}


class Whose(Enum):
    TIME = auto()
    BOTH = auto()
    """The run limits the schedule, and also stays in the task: "ban spammers for 7 days"."""
    LIKELY_THE_TASKS = auto()
    TASK = auto()


@dataclass
class Attribution:
    facts: Facts = field(default_factory=dict)
    runs: dict[Whose, list[Run]] = field(default_factory=lambda: {each: [] for each in Whose})


def attribute(runs: list[Run]) -> Attribution:
    found = Attribution()
    candidates = sorted((run for run in runs if run.role != Role.TASK), key=_claim, reverse=True)
    if not candidates:
        return found
    main, *others = candidates
    is_when = "deadline" in main.slots or main.request.key(main.request.first_remind + 2) == "when"
    if main.role == Role.EVENT and _is_object_of_reminder(main) and not is_when:
        raise _two_readings(main)
    found.facts, found.runs[Whose.TIME] = _checked(main), [main]
    if "offset" in found.facts:
        found.runs[Whose.TASK] = [run for run in runs if run is not main]
        found.facts = _counted_from_event(main, found.runs[Whose.TASK])
        return found
    # Take the likeliest runs first: a bound is the schedule's only if the time so far repeats.
    for run in others:
        whose = (_of_event if run.role == Role.EVENT else _whose)(run, main, found.facts)
        found.runs[whose].append(run)
        if whose in (Whose.TIME, Whose.BOTH):
            found.facts = together(found.facts, _checked(run)) or {}
    return found


def _claim(run: Run) -> tuple[bool, ...]:
    says_when = bool(run.slots - NO_TIME_ALONE)
    return (
        run.role == Role.TIME,
        says_when,
        "offset" in run.slots and run.leads,
        run.is_asked_for,
        run.leads,
        repeats(dict.fromkeys(run.slots)),
        not run.request.in_clause[run.start],
        run.phrases[0].kind != Kind.TERSE,
    )


def _of_event(run: Run, main: Run, facts: Facts) -> Whose:
    """In "book a call for Friday with Bob at 3pm", the event's day is the day that is meant."""
    own = _said(run)
    if not own or "past" in own or not fit(facts, own) or not BOUND_SLOTS.isdisjoint(own):
        return Whose.TASK
    if run.request.key(run.start - 2) == "time" or run.request.key(run.start - 1) == "it's":
        return (
            Whose.TIME
            if own.keys() <= {"clocks", "zone"} and not run.request.in_clause[run.start]
            else Whose.TASK
        )
    if main.leads or run.start > main.start or repeats(facts):
        lacks_it = not names_a_day(facts) and names_a_day(own) and run.start < main.start
        return Whose.LIKELY_THE_TASKS if lacks_it else Whose.TASK
    if _is_object_of_reminder(main):
        raise _two_readings(run)
    return Whose.TIME


def _whose(run: Run, main: Run, facts: Facts) -> Whose:
    own, request = _said(run) or run.facts(), run.request
    is_set_off = request.is_set_off(run.start)
    if _is_plainly_the_tasks(run, own, facts):
        return Whose.TASK
    in_clause = request.in_clause[run.start] and not is_set_off
    is_dated = not repeats(facts) and names_a_day(facts)
    if in_clause and (run.role == Role.DOUBTFUL or (is_dated and repeats(own))):
        return Whose.TASK
    is_context = main.is_asked_for and run.start < main.start and not run.leads
    is_complete = names_a_day(facts) and names_an_hour(facts)
    if not fit(facts, own) or (
        (is_complete or (in_clause and "clocks" not in own)) and _names_another_day(run, own, facts)
    ):
        if repeats(facts) and own.keys() == {"delay"} and not is_set_off:
            return Whose.TASK  # "Every day, list those with no login in 90 days."
        is_number = run.phrases[0].kind == Kind.NUMBER and len(run.phrases) == 1
        if in_clause or is_context or is_number or run.role == Role.DOUBTFUL or fit(facts, own):
            return Whose.TASK
        raise Invalid(
            f"It has two times, {main.quoted} and {run.quoted}. "
            "Keep one; if the other belongs to the task, put it in quotes."
        )
    if (
        "daily" in facts
        and "weekdays" in own
        and run.phrases[0].kind == Kind.BARE
        and not is_set_off
    ):
        raise _two_readings(run)
    if is_set_off or run.leads or request.key(run.start) in ONLY_ABOUT_TIME:
        return Whose.TIME
    if own.keys() - {"note"} <= BOUND_SLOTS - {"window", "minutes"}:
        return Whose.LIKELY_THE_TASKS if in_clause or _measures(run) else Whose.BOTH
    if is_complete and (own.keys() <= {"period", "months", "year", "note"} or is_context):
        return Whose.LIKELY_THE_TASKS
    if (in_clause and run.start > main.start) or run.role == Role.DOUBTFUL or _may_measure(run):
        raise _two_readings(run)
    return Whose.TIME


def _said(run: Run) -> Facts | None:
    return together(*(phrase.facts for phrase in run.phrases))


def _is_plainly_the_tasks(run: Run, own: Facts, facts: Facts) -> bool:
    step = step_of(facts)
    if "past" in own or "same_time" in own or "offset" in own or run.phrases[0].kind == Kind.TERSE:
        return not run.is_a_clause or "past" in own
    if "vague" in own:
        is_open = (own.get("of") == "clock" and not names_an_hour(facts)) or not names_a_day(facts)
        is_a_limit = run.request.key(run.start) in ("until", "except")
        return not (is_open or is_a_limit or run.is_a_clause or run.is_asked_for)
    if own.keys() - {"note", "office"} <= BOUND_SLOTS:
        if "window" in own:
            return names_an_hour(facts) and step is None
        # "Meditate for 10 minutes" is over before the next time comes.
        is_brief = "lasting" in own and own["lasting"].rough_seconds <= (step or DAY)
        is_several = len(facts.get("clocks", ())) > 1 or len(facts.get("weekdays", ())) > 1
        return is_brief or not (repeats(facts) or is_several or run.leads or run.is_a_clause)
    if repeats(facts) and step is None:  # "Every day at 8, list my meetings today."
        is_dated = bool(own.keys() & {"date", "period"}) and "clocks" not in own
        return is_dated and not run.leads and not run.is_a_clause
    if own.keys() == {"period"}:  # "Tomorrow, plan next week."
        return bool(facts.keys() & {"date", "delay", "months"})
    is_today = own.keys() == {"date"} and own["date"] and not own["date"].by.rough_seconds
    return bool(is_today and "delay" in facts)


def _names_another_day(run: Run, own: Facts, facts: Facts) -> bool:
    """As in "Tuesday at 2, send the letters of 1 August"."""
    days = {"date", "weekdays", "monthdays", "nth"}
    is_apart = not (run.leads or run.request.is_set_off(run.start))
    return is_apart and bool(days & own.keys() and days & facts.keys())


def _measures(run: Run) -> bool:
    """Whether a bound is more likely the period of a report: "list sales from Monday"."""
    request = run.request
    opening = [request.key(at) for at in range(run.start, run.start + 3)]
    earlier = [request.key(at) for at in range(run.start - 12, run.start)]
    is_ahead = "lasting" in run.slots and "next" in opening
    if "no" in earlier[-4:] and "lasting" in run.slots:  # "With no login for 90 days"
        return True
    is_a_period = (is_ahead or opening[0] in ("from", "between")) and len(run.phrases) == 1
    return is_a_period and not REPORTS.isdisjoint(earlier)


def _may_measure(run: Run) -> bool:
    """Whether a lone number or period may be a quantity in the task: "set the heating at 20"."""
    request, phrase = run.request, run.phrases[0]
    if len(run.phrases) > 1:
        return False
    if phrase.kind == Kind.NUMBER and not CLOCK_SLOTS.isdisjoint(phrase.facts):
        return any(request.key(at) in SETS_A_LEVEL for at in range(run.start - 4, run.start - 1))
    return phrase.facts.keys() in ({"period"}, {"months"})


def _counted_from_event(main: Run, others: list[Run]) -> Facts:
    """Count from an event in the task: "the hearing is on 18 March; remind me a week before"."""
    own = main.facts()
    offset: Span = own.pop("offset")
    earlier = [_checked(run) for run in others if run.start < main.end + 5]
    earlier = [each.get("start") or each.get("end") or each for each in earlier]  # "It ends at 5."
    event = together(*earlier, only(own, DAY_SLOTS)) or {}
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
    raise NotUnderstood(
        f"{main.quoted} counts from a time that isn't given. Write it like '2 days before 3 May'."
    )


def _is_object_of_reminder(run: Run) -> bool:
    """Whether the run comes after "remind", as in "remind me to book a table for 7pm"."""
    return run.request.first_remind < run.start


def _checked(run: Run) -> Facts:
    if run.slots & {"clocks", "window"}:  # "After lunch at 2" has its hour.
        run = Run(run.request, [each for each in run.phrases if each.facts.get("of") != "clock"])
    check_phrases(run)
    facts = run.facts()
    is_a_timer = run.sets_an_alarm and facts.keys() == {"lasting"}
    return {"delay": facts["lasting"]} if is_a_timer else facts


def check_phrases(run: Run) -> None:
    """Refuse a phrase that is vague, ambiguous or in the past."""
    for phrase in run.phrases:
        quoted = Run(run.request, [phrase]).quoted
        for facts in (phrase.facts, *phrase.facts.get("but", ())):
            if why := facts.get("ambiguous") or facts.get("past"):
                raise Invalid(f"{quoted} {why}")
            if why := facts.get("vague"):
                raise NotUnderstood(f"{quoted} {why}")


def _two_readings(run: Run) -> Invalid:
    return Invalid(
        f"{run.quoted} could say when to run, or be part of the task. Put the whole time first, "
        "as in 'tomorrow at 9, …', and put a time that belongs to the task in quotes."
    )

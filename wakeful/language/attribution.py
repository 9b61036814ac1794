"""Which runs say when, and which are the task's own. Where both could be, it is refused."""

from wakeful.errors import Invalid
from wakeful.language.facts import (
    BOUND_SLOTS,
    CLOCK_SLOTS,
    DAY_SLOTS,
    Facts,
    NotUnderstood,
    fit,
    repeats,
    step_of,
    together,
)
from wakeful.language.parts import Kind
from wakeful.language.runs import Role, Run

DAY = 86_400
SETS_A_LEVEL = {"set", "keep", "cap", "hold", "sell", "price", "stop", "leave"}


def time_runs(runs: list[Run]) -> tuple[list[Run], Facts]:
    """Those that make up the time, and all that they say."""
    candidates = [run for run in runs if run.role() != Role.TASK]
    if not candidates:
        return [], {}
    main = max(candidates, key=_claim)
    if main.role() == Role.EVENT and _is_object_of_reminder(main):
        raise _two_readings(main)
    chosen, facts = [main], _checked(main)
    # The surest first: whether a bound belongs depends on whether the time repeats.
    for run in sorted((run for run in candidates if run is not main), key=_claim, reverse=True):
        if (_completes if run.role() == Role.EVENT else _belongs)(run, main, facts):
            chosen.append(run)
            facts = together(facts, _checked(run)) or {}
    return chosen, facts


def _claim(run: Run) -> tuple[bool, ...]:
    slots = {slot for phrase in run.phrases for slot in phrase.facts}
    return (
        run.role() == Role.TIME,
        bool(slots - BOUND_SLOTS - {"zone", "past", "vague", "of", "period", "same_time"}),
        run.leads,
        repeats(dict.fromkeys(slots)),
        not run.request.in_clause[run.start],
    )


def _completes(run: Run, main: Run, facts: Facts) -> bool:
    """In "book a call for Friday with Bob at 3pm", the event's day is the day that is meant."""
    own = together(*(phrase.facts for phrase in run.phrases)) or {}
    if main.leads or run.start > main.start or "past" in own or not fit(facts, own):
        return False
    if _is_object_of_reminder(main):
        raise _two_readings(run)
    return own.keys().isdisjoint(BOUND_SLOTS) and not repeats(facts)


def _belongs(run: Run, main: Run, facts: Facts) -> bool:
    """True if it is part of the time, and False if of the task."""
    own = together(*(phrase.facts for phrase in run.phrases)) or run.facts()
    if _is_plainly_the_tasks(own, facts) and not (run.leads and "vague" in own):
        return False
    request, is_set_off = run.request, run.request.is_set_off(run.start)
    in_clause = request.in_clause[run.start] and not is_set_off
    is_dated = not repeats(facts) and not facts.keys().isdisjoint({*DAY_SLOTS, "delay"})
    if in_clause and (run.role() == Role.DOUBTFUL or (is_dated and repeats(own))):
        return False
    if not fit(facts, own):
        is_number = run.phrases[0].kind == Kind.NUMBER
        if in_clause or run.role() == Role.DOUBTFUL or (is_number and len(run.phrases) == 1):
            return False
        raise Invalid(
            f"It has two times, {main.quoted} and {run.quoted}. "
            "Keep one; if the other belongs to the task, put it in quotes."
        )
    if request.key(run.start) in ("every", "except", "starting", "beginning") or is_set_off:
        return True
    if (in_clause and run.start > main.start) or run.role() == Role.DOUBTFUL or _may_measure(run):
        raise _two_readings(run)
    return True


def _is_plainly_the_tasks(own: Facts, facts: Facts) -> bool:
    has_hour = bool(facts.keys() & {"clocks", "delay", "cron", "iso"})
    step = step_of(facts)
    if "past" in own or "same_time" in own:
        return True
    if "vague" in own:
        has_day = "delay" in facts or not DAY_SLOTS.isdisjoint(facts)
        return has_hour and (own.get("of") == "clock" or (has_day and not repeats(facts)))
    if own.keys() - {"note", "office"} <= BOUND_SLOTS:
        if "window" in own:
            return has_hour and step is None
        # "Meditate for 10 minutes" is over before the next time comes.
        is_brief = "lasting" in own and own["lasting"].rough_seconds <= (step or DAY)
        return is_brief or not repeats(facts)
    if repeats(facts) and step is None:  # "Every day at 8, list my meetings today."
        return bool(own.keys() & {"date", "period"}) and own.keys().isdisjoint({"clocks"})
    if own.keys() == {"period"}:  # "Tomorrow, plan next week."
        return bool(facts.keys() & {"date", "delay", "months"})
    is_today = own.keys() == {"date"} and own["date"] and not own["date"].by.rough_seconds
    return bool(is_today and "delay" in facts)


def _may_measure(run: Run) -> bool:
    """Away from the rest of the time, these as often measure something in the task."""
    request, phrase = run.request, run.phrases[0]
    words = [request.key(at) for at in range(run.start, run.start + 3)]
    if len(run.phrases) > 1:
        return False
    if phrase.kind == Kind.NUMBER and "count" in phrase.facts:
        return True
    if phrase.kind == Kind.NUMBER and not CLOCK_SLOTS.isdisjoint(phrase.facts):
        return any(request.key(at) in SETS_A_LEVEL for at in range(run.start - 4, run.start - 1))
    is_ahead = "lasting" in phrase.facts and "next" in words
    is_origin = words[0] == "from" and phrase.facts.keys() == {"start"}
    return is_ahead or is_origin or phrase.facts.keys() in ({"period"}, {"months"})


def _is_object_of_reminder(run: Run) -> bool:
    """In "remind me to book a table for 7pm", nothing says when to remind."""
    return any(run.request.key(at) == "remind" for at in range(run.start))


def _checked(run: Run) -> Facts:
    for phrase in run.phrases:
        quoted = Run(run.request, [phrase]).quoted
        if why := phrase.facts.get("ambiguous") or phrase.facts.get("past"):
            raise Invalid(f"{quoted} {why}")
        if why := phrase.facts.get("vague"):
            raise NotUnderstood(f"{quoted} {why}")
    facts = run.facts()
    return (
        {"delay": facts["lasting"]} if run.sets_an_alarm and facts.keys() == {"lasting"} else facts
    )


def _two_readings(run: Run) -> Invalid:
    return Invalid(
        f"{run.quoted} could say when to run, or be part of the task. Put the whole time first, "
        "as in 'tomorrow at 9, …', and put a time that belongs to the task in quotes."
    )

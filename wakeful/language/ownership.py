"""Decides whether words about time, once the task has begun, belong to the schedule or the task."""

from enum import Enum, auto

from wakeful.errors import Invalid
from wakeful.language.facts import BOUND_SLOTS, Facts, names_an_hour, repeats, step_of, together
from wakeful.language.parts import Kind
from wakeful.language.phrases import Phrase, Request, Run
from wakeful.language.tokens import (
    ALARMS,
    CLAUSE_CLOSERS,
    COUNTED_THINGS,
    DETERMINERS,
    NEVER_THE_TIME,
    SAYS_WHEN,
    SUBJECTS,
    words,
)

PARTICIPLES = words("taken made sent written built done held seen left found")
STATES = words("open idle stale inactive down stuck pending overdue unpaid no")
TAKES_AT = words("look looking glance aim peak peaks priced valued capped")
TAKES_ON = words("work working report focus comment based notes")
EVENTS = words("meeting call appointment flight train class game show party standup demo interview")
WATCHES = words("check poll monitor watch verify scan look probe ping test summarize summarise")
SELECTS = words("list find show delete remove count flag close get")
NEGATIONS = words("not never don't")
MISHAPS = ("fail", "crash", "exit", "drop", "ignor", "skip", "swallow", "discard", "die", "hang")
TIME_FLAGS = words(
    "since until date day from to at when start end before after period schedule every"
)
DAY = 86_400


class Whose(Enum):
    SCHEDULE = auto()
    TASK = auto()
    EITHER = auto()


def two_readings(run: Run) -> Invalid:
    what = "how to run" if run.phrases[0].kind == Kind.OPTION else "when to run"
    return Invalid(
        f"{run.quoted} could say {what}, or be part of the task. For the first, move it to the "
        "front, beside the time. For the second, start with the whole time and a colon, as in "
        "'every day at 9am: …'."
    )


def is_the_tasks(request: Request, phrase: Phrase) -> bool:
    """Whether the phrase clearly belongs to the task, as in "move it to Friday"."""
    before, first, after = (request.key(at) for at in (phrase.start - 1, phrase.start, phrase.end))
    is_linked = first in ("at", "in", "on", "every")
    describes = _describes(request, phrase)
    if request.is_set_off(phrase.start):
        is_a_name = phrase.kind in (Kind.ADJECTIVE, Kind.TRAILER, Kind.TERSE)
        return describes and (is_a_name or after == "of" or first in ("the", "ORD", "NUM"))
    if "past" in phrase.facts or (before in NEVER_THE_TIME and not is_linked):
        return True
    if before == "FLAG" and not is_linked:
        flag = request.tokens[phrase.start - 1].text.lstrip("-")
        return flag in TIME_FLAGS or phrase.kind == Kind.ADJECTIVE
    is_owned = before in DETERMINERS or (before.endswith("'s") and before != "it's")
    if is_owned and not is_linked and (before not in ("this", "that", "her") or describes):
        return True
    if phrase.kind in (Kind.TRAILER, Kind.TERSE) and first != "in" and "months" not in phrase.facts:
        return not request.asks_at(phrase.start - 2)
    if phrase.kind == Kind.NUMBER and (before in TAKES_AT or after in COUNTED_THINGS):
        return True
    return describes and phrase.kind != Kind.FIRM and first != "at"


def is_an_event(request: Request, phrase: Phrase) -> bool:
    """Whether the phrase may be the time of an event in the task: "the train leaves at 5"."""
    before, first = request.key(phrase.start - 1), request.key(phrase.start)
    if first == "every" or request.is_set_off(phrase.start):
        return False
    if "for" in (before, first):
        return request.key(phrase.start - 1 - (before == "for")) not in ALARMS
    is_done = before in PARTICIPLES or (
        before.endswith("ed") and before[-3:] != "eed" and len(before) > 4
    )
    # "Tell me what changed tomorrow at 9" is clear: a past event can't be tomorrow.
    is_done &= phrase.start > 2 and phrase.facts.keys().isdisjoint({"delay", "date"})
    is_a_topic = before in TAKES_ON and first == "on" and phrase.kind != Kind.FIRM
    return before in SAYS_WHEN | NEVER_THE_TIME - {"to"} or is_done or is_a_topic


def is_in_a_statement(request: Request, at: int) -> bool:
    """Whether a token is in a clause with its own subject: "…, it costs us money every hour"."""
    clause = _clause_before(request, at)
    has_a_subject = clause[:1] in (["it"], ["the"], ["so"]) or not SUBJECTS.isdisjoint(clause)
    is_a_later_clause = len(clause) < at and request.is_set_off(at - len(clause))
    return bool(clause) and (request.in_clause[at] or (has_a_subject and is_a_later_clause))


def may_describe_a_thing(request: Request, phrase: Phrase) -> bool:
    """Whether the phrase may describe a noun before it, as in "cancel the call at 3pm"."""
    if is_in_a_statement(request, phrase.start) or is_an_event(request, phrase):
        return True
    if request.key(phrase.start) == "every":
        return False
    clause = _clause_before(request, phrase.start)
    if "remind" in request.keys[: phrase.start]:
        return not EVENTS.isdisjoint(clause[-2:]) and not DETERMINERS.isdisjoint(clause[-4:])
    return not DETERMINERS.isdisjoint(clause[-4:]) or clause[-1:] == ["FLAG"]


def would_change(known: Facts, run: Run) -> bool:
    """Whether these phrases would change the known time, if they were meant for the schedule."""
    request, said, first = run.request, run.said, run.phrases[0]
    is_set_off, clause = request.is_set_off(run.start), _clause_before(request, first.start)
    if together(known, said) == known or said.keys() & {"past", "offset"}:
        return False
    if "vague" in said:
        return (
            is_set_off or request.key(run.start) in ("until", "except") or not names_an_hour(known)
        )
    if "window" in said:
        return not names_an_hour(known) or step_of(known) is not None
    if said.keys() - {"note"} <= BOUND_SLOTS:
        has_lasted = any(key.endswith("ed") or key in STATES for key in clause[-3:])
        is_too_soon = said.get("end", {}).keys() == {"clocks"} and step_of(known) is None
        if is_brief(said, known) or is_too_soon or (has_lasted and "lasting" in said):
            return False
        return repeats(known) or known.keys().isdisjoint({"date", "delay", "iso", "monthdays"})
    if is_set_off or said.keys() == {"zone"}:
        return True
    if is_in_a_statement(request, first.start) or is_an_event(request, first):
        return False
    if repeats(known):
        # In "every day at 8, list my meetings today", the date belongs to the task.
        return step_of(known) is not None or said.keys().isdisjoint({"date", "period", "same_time"})
    return repeats(said)


def is_brief(said: Facts, time: Facts) -> bool:
    """Whether `said` is a duration that ends by the next run, as in "meditate for 10 minutes"."""
    return said.keys() == {"lasting"} and said["lasting"].rough_seconds <= (step_of(time) or DAY)


def whose_option(request: Request, phrase: Phrase) -> Whose:
    first, before = request.key(phrase.start), request.key(phrase.start - 1)
    clause, after = _clause_before(request, phrase.start), request.key(phrase.end)
    if first not in ("quietly", "silently", "with", "without") and _describes(request, phrase):
        is_an_option = first == "context" and not after.startswith(("grammar", "language"))
        return Whose.EITHER if is_an_option else Whose.TASK
    if request.is_set_off(phrase.start) or clause in (["and"], ["but"]):
        return Whose.SCHEDULE
    only_watches = not WATCHES.isdisjoint(clause) and "to" not in clause
    if "silent" in phrase.facts:
        is_a_mishap = any(key.startswith(MISHAPS) for key in [*clause[-3:], after])
        if is_a_mishap or first == "silent" or not NEGATIONS.isdisjoint(clause):
            return Whose.TASK
        has_a_subject = request.in_clause[phrase.start] or not SUBJECTS.isdisjoint(clause)
        follows_a_verb = has_a_subject and before.endswith(("s", "ed", "ing"))
        # In "check for jobs running silently", it is the jobs that are silent.
        is_a_verb = before.endswith(("ed", "ing")) or before in PARTICIPLES | {"run", "work"}
        follows_a_verb |= is_a_verb and request.key(phrase.start - 2).endswith("s")
        return Whose.SCHEDULE if only_watches and not follows_a_verb else Whose.EITHER
    if "history_limit" in phrase.facts and first in ("no", "last", "the"):
        return Whose.TASK
    if phrase.facts == {"history_limit": 0}:
        # In "list accounts with no history", the words may describe the accounts.
        is_plural = before.endswith("s") and not before.endswith(("ss", "us"))
        may_select = not SELECTS.isdisjoint(clause) or (is_plural and not only_watches)
        return Whose.EITHER if may_select else Whose.SCHEDULE
    return Whose.SCHEDULE


def is_an_option_within(request: Request, phrase: Phrase) -> bool:
    """Whether a phrase about silence or history, inside the task, says how to run a check.

    It does in "check the inbox quietly and report", but may not in "play quietly and go to bed".
    """
    start, end, keys = phrase.start, phrase.end, request.keys
    clause, after = _clause_before(request, start), request.key(end)
    is_silence = phrase.facts.get("silent") and keys[end - 1] in ("quietly", "silently")
    if not (is_silence or "history_limit" in phrase.facts) or request.in_clause[start]:
        return False
    if "remind" in keys[:start] or not NEGATIONS.isdisjoint(clause):
        return False
    is_set_off = request.is_set_off(start)
    is_an_order = clause[-1:] == ["MENTION"] or clause[-2:] in (["MENTION", "to"], ["you", "to"])
    is_an_order |= is_set_off and not {"if", "when", "whenever"}.isdisjoint(keys[:start])
    if is_silence and is_an_order and (after in WATCHES or request.asks_at(end)):
        return True
    is_whole = request.closes(end) or after in ("and", "but", "for", "if", "whether")
    if not (is_whole or request.phrase_at(end, False)) or is_in_a_statement(request, start):
        return False
    # In "check for accounts with no history and flag them", the words may describe the accounts.
    may_select = not is_silence and ("for" in clause[-3:] or "them" in keys[end : end + 6])
    is_a_check = not WATCHES.isdisjoint(keys if is_set_off else clause)
    is_a_check &= {"and", "to"}.isdisjoint(clause)
    return is_a_check and not may_select and whose_option(request, phrase) == Whose.SCHEDULE


def _describes(request: Request, phrase: Phrase) -> bool:
    is_a_noun = request.is_noun(phrase.end) and not request.phrase_at(phrase.end, True)
    return is_a_noun or request.key(phrase.end) == "of"


def _clause_before(request: Request, at: int) -> list[str]:
    keys = request.keys[max(0, at - 12) : at]
    closers = [n + 1 for n, key in enumerate(keys) if key in CLAUSE_CLOSERS]
    return keys[max(closers, default=0) :]

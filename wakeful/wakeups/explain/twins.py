"""Noticing that a wake-up has been set twice."""

from collections import defaultdict
from collections.abc import Sequence
from operator import attrgetter

from wakeful.wakeups import queries
from wakeful.wakeups.models import Wakeup

ALIKE = attrgetter(
    *("conversation_id", "kind", "text", "agent_id", "until", "max_runs"),
    *("on_event", "after", "after_result", "data_json"),
)


def twin_notes(wakeups: Sequence[Wakeup]) -> dict[str, list[str]]:
    """By id. Each is compared with the others that are stored, and with those before it here."""
    stored = queries.with_texts({e.conversation_id for e in wakeups}, {e.text for e in wakeups})
    seen = {
        mark: each.id for each in stored if each.id != wakeups[0].id for mark in _marks_of(each)
    }
    notes = defaultdict(list)
    for each in wakeups:
        marks = _marks_of(each)
        if twin := next(filter(None, map(seen.get, marks)), None):
            note = f"An identical {each.kind}, {twin}, is already pending. Both will fire."
            notes[each.id].append(note)
        seen |= dict.fromkeys(marks, each.id)
    return notes


def _marks_of(wakeup: Wakeup) -> list[tuple[object, ...]]:
    """A request for "in an hour", sent again, gives another instant but the same delay."""
    thread = None if wakeup.origin else wakeup.thread_id  # In a folder, each job has its own.
    alike = *ALIKE(wakeup), thread, wakeup.match and str(sorted(wakeup.match.items()))
    if wakeup.recurring:
        return [(*alike, wakeup.rule_type, wakeup.rule_spec, wakeup.timezone)]
    return [(*alike, wakeup.due_at), (*alike, wakeup.due_at - wakeup.created_at)]

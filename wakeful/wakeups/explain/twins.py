"""Noticing that a wake-up has been set twice."""

from collections import defaultdict
from collections.abc import Sequence

from wakeful.wakeups.models import Wakeup

ALIKE = (
    *("conversation_id", "kind", "text", "agent_id", "thread_id", "until", "max_runs"),
    *("on_event", "after", "after_result", "match", "data_json"),
)


def twin_notes(wakeups: Sequence[Wakeup]) -> dict[str, list[str]]:
    """By id. Each is compared with the others that are stored, and with those before it here."""
    stored = Wakeup.objects.all().active().exclude(pk=wakeups[0].pk).order_by()
    stored = stored.filter(
        conversation__in={each.conversation_id for each in wakeups},
        text__in={each.text for each in wakeups},
    )
    seen = {mark: each.id for each in stored[: 100 + len(wakeups)] for mark in _marks_of(each)}
    notes = defaultdict(list)
    for each in wakeups:
        for twin in [seen[mark] for mark in _marks_of(each) if mark in seen][:1]:
            note = f"An identical {each.kind}, {twin}, is already pending. Both will fire."
            notes[each.id].append(note)
        seen |= dict.fromkeys(_marks_of(each), each.id)
    return notes


def _marks_of(wakeup: Wakeup) -> list[tuple[object, ...]]:
    """A request for "in an hour", sent again, gives another instant but the same delay."""
    values = (getattr(wakeup, name) for name in ALIKE)
    alike = [str(sorted(each.items())) if isinstance(each, dict) else each for each in values]
    if wakeup.recurring:
        return [(*alike, wakeup.rule_type, wakeup.rule_spec, wakeup.timezone)]
    return [(*alike, wakeup.due_at), (*alike, wakeup.due_at - wakeup.created_at)]

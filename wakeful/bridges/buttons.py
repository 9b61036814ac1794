"""The buttons under a message, and what pressing one does.

A button's data has up to three words: a verb, the id of a wake-up or a run, and the stamp of an
approval request or the id of a question.
"""

from collections.abc import Sequence
from typing import NamedTuple

from django.db import transaction

from wakeful.accounts import audit
from wakeful.auth.callers import Caller
from wakeful.bridges.base import Button, Service
from wakeful.bridges.people import person_of
from wakeful.conversations.models import Execution, Message
from wakeful.conversations.posting import notice, publish
from wakeful.db import clock
from wakeful.errors import Conflict, Refusal
from wakeful.runners.questions import ALWAYS, NO, ONCE
from wakeful.runs import questions
from wakeful.wakeups.access import find_wakeup
from wakeful.wakeups.explain.changes import approval_stamp
from wakeful.wakeups.interfaces.chat import confirmation
from wakeful.wakeups.models import Wakeup
from wakeful.wakeups.operations.changes import lock
from wakeful.wakeups.operations.verbs import VERBS

LABELS = {"done": "Done", "snooze": "Snooze 10 min", "approve": "Approve", "deny": "Deny"}
DECISIONS = {ONCE: "Allow once", ALWAYS: "Always allow", NO: "Deny"}
LONGEST_LABEL = 60


class Pressed(NamedTuple):
    text: str
    """The reply for the person who pressed the button."""
    has_worked: bool


def buttons_for(message: Message | None, given: Sequence[str]) -> list[str]:
    if message and message.wakeup_id and not message.silent:
        return [f"{verb} {message.wakeup_id}" for verb in ("done", "snooze")]
    return list(given)


def offered(buttons: Sequence[str]) -> list[Button]:
    """Return the buttons that would still work if pressed now, with their labels."""
    _, id, *stamp = buttons[0].split() if buttons else ("", "")
    if id.startswith("exe_"):
        run = Execution.objects.filter(pk=id).first()
        if not (run and run.question and [run.question.id] == stamp):
            return []
        labels = run.question.options or DECISIONS.values()
        return [Button(_short(label), data) for label, data in zip(labels, buttons, strict=True)]
    wakeup = Wakeup.objects.filter(pk=id).first() if id else None
    fitting = [data for data in buttons if wakeup and not _fault_of(data, wakeup)]
    return [Button(LABELS[data.split()[0]], data) for data in fitting]


def press(service: Service, user_id: str, data: str) -> Pressed | None:
    """Carry out a button press with that person's rights. Return None for a stranger."""
    verb, id, stamp, *_ = [*data.split(), "", "", ""]
    is_an_answer = id.startswith("exe_")
    person = person_of(service, user_id) if verb in LABELS or is_an_answer else None
    if not person:
        return None
    caller = Caller(person)
    try:
        with transaction.atomic(), audit.coming_by("chat", lambda: person.pk):
            if is_an_answer:
                return Pressed(questions.choose(caller, id, stamp, verb), True)
            wakeup = lock(caller, find_wakeup(caller, id))
            if fault := _fault_of(data, wakeup):
                raise Conflict(fault)
            done = VERBS[verb](caller, wakeup)
            text = confirmation(VERBS[verb].headline(done, f"`{wakeup.id}`"), done, [])
            if not VERBS[verb].is_for_people:  # A decision posts a notice of its own.
                here = wakeup.conversation_id, wakeup.thread_id
                publish([notice(*here, f"{person}: {text}", clock.now())])
    except Refusal as refusal:
        return Pressed(f"Nothing was changed. {refusal.detail}", False)
    return Pressed(text, True)


def _fault_of(data: str, wakeup: Wakeup) -> str:
    verb = data.split()[0]
    if verb in ("approve", "deny") and data.split()[2:] != [approval_stamp(wakeup)]:
        return "That request has been decided, or changed since."
    # Done under one occurrence of a recurring wake-up must not end the whole series.
    if verb == "done" and wakeup.recurring and not (wakeup.nag_seconds or wakeup.is_loop):
        return f"This wake-up repeats, and does not nag. `!done {wakeup.id}` would end it."
    return ""


def _short(label: str) -> str:
    return f"{label[: LONGEST_LABEL - 1]}…" if label[LONGEST_LABEL:] else label

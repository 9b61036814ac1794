"""The answer to "why didn't it fire?", in sentences."""

from dataclasses import dataclass
from datetime import datetime

from wakeful.conversations.models import Execution
from wakeful.errors import quote
from wakeful.markup import as_code
from wakeful.wakeups.due_times import next_due
from wakeful.wakeups.explain.changes import changes_in_words
from wakeful.wakeups.explain.forecast import coming_times
from wakeful.wakeups.explain.report import budget_notes
from wakeful.wakeups.explain.warnings import (
    description_of,
    events_in_words,
    source_notes,
    standing_warnings,
)
from wakeful.wakeups.firing.batch import context_of
from wakeful.wakeups.firing.decide import ask_guards, due_time_of
from wakeful.wakeups.firing.guards import End, Wait
from wakeful.wakeups.models import (
    HELD_WHILE,
    BrokenRule,
    Cause,
    Change,
    Firing,
    Hold,
    Status,
    Wakeup,
)
from wakeful.wakeups.queries import is_polled
from wakeful.wakeups.waits import wait_in_words, with_waits
from wakeful.words import in_words, sentences

SHOWN = 10


@dataclass(frozen=True)
class Why:
    id: str
    status: str
    summary: str
    holds: list[str]
    firings: list[str]
    changes: list[str]
    events: list[str]

    def __str__(self) -> str:
        sections = {"In its way": self.holds, "Events": self.events}
        sections |= {"Firings": self.firings, "Changes": self.changes}
        lists = [
            "\n".join([f"{title}:", *(f"- {_on_one_line(each)}" for each in items)])
            for title, items in sections.items()
            if items
        ]
        return "\n\n".join([_on_one_line(self.summary), *lists])


def _on_one_line(text: str) -> str:
    """Remove line breaks, since one in a user's reason could pass for another list item."""
    return " ".join(text.splitlines())


def why(wakeup: Wakeup, now: datetime, *, for_a_model: bool = False) -> Why:
    """Explain a wake-up's state and history.

    `for_a_model` leaves out what events contained, since that text would not be marked as data.
    """
    firings = list(wakeup.firings.all()[:SHOWN])
    runs = Execution.objects.filter(message__in=[each.message_id for each in firings])
    executions = list(with_waits(runs).select_related("agent"))
    return Why(
        wakeup.id,
        wakeup.status,
        _summary(wakeup, bool(firings), now),
        [*_holds(wakeup, now), *_waits(wakeup)],
        [_firing(wakeup, firing, executions) for firing in firings],
        [_change(wakeup, each) for each in wakeup.changes.select_related("actor")[:SHOWN]],
        events_in_words(wakeup, may_quote=not for_a_model),
    )


def _summary(wakeup: Wakeup, has_firings: bool, now: datetime) -> str:
    said = [
        f"The {wakeup.kind} {wakeup.id} ({quote(wakeup.text, 60)}) is {wakeup.status}.",
        f"{description_of(wakeup)}.",
        "" if wakeup.pause else wakeup.reason,
    ]
    if coming := coming_times(wakeup, now, 1):
        is_due = "has been due since" if coming[0] <= now else "is next due"
        said.append(f"It {is_due} {in_words(coming[0], wakeup.zone)}.")
    said.append("" if has_firings else "It has not fired.")
    if directory := wakeup.conversation.directory:
        said.append(f"Its folder is {as_code(directory)}")
    return sentences(*said)


def _holds(wakeup: Wakeup, now: datetime) -> list[str]:
    context, is_alive = context_of([wakeup], now), is_polled(now)
    roster = context.rosters[wakeup.conversation_id]
    holds = standing_warnings(wakeup, roster, is_alive)
    holds += source_notes(wakeup) if wakeup.listens else []
    if wakeup.status != Status.PENDING or not coming_times(wakeup, now, 1):
        return holds
    try:
        # Ask the guards about the rule's own time, since `due_at` may be the end of quiet hours.
        at = wakeup.look_at if wakeup.hold else next_due(wakeup, now)[1]
        _, verdict = ask_guards(due_time_of(wakeup, context, max(now, at or wakeup.due_at)))
    except BrokenRule as error:
        return [*holds, str(error)]
    if isinstance(verdict, Wait):
        if verdict.hold not in (wakeup.hold, Hold.AUTONOMY, Hold.GENERAL_PAUSE):
            holds.append(
                f"Its next time will be held: wake-ups wait while {HELD_WHILE[verdict.hold]}."
            )
    elif verdict:
        reason = f"It depends on {verdict.who}." if isinstance(verdict, End) else verdict.reason
        holds.append(f"As things stand its next time will not be posted. {reason}")
    return [*holds, *budget_notes(wakeup, roster)]


def _waits(wakeup: Wakeup) -> list[str]:
    """Say what the wake-up's queued runs wait for. They may be older than the firings shown."""
    queued = with_waits(Execution.objects.unfinished_of([wakeup.id]).queued())
    runs = queued.select_related("agent").order_by("id")[:SHOWN]
    return list(dict.fromkeys(f"A run is queued. {wait_in_words(run)}" for run in runs))


def _firing(wakeup: Wakeup, firing: Firing, executions: list[Execution]) -> str:
    cause = "" if firing.cause == Cause.RULE else f" ({firing.cause})"
    runs = [_run(each) for each in executions if each.message_id == firing.message_id]
    due = in_words(firing.due_at, wakeup.zone)
    return " ".join(filter(None, [f"{due}{cause}: {firing.outcome}.", firing.reason, *runs]))


def _run(run: Execution) -> str:
    is_mute = run.status == Execution.Status.SUCCEEDED and not run.reply
    wait = wait_in_words(run)
    return sentences(
        f"The run of {run.agent}: {run.status}{', with no reply' if is_mute else ''}",
        wait,
        "" if run.error in wait else run.error,
        *(run.notes or ()),
    )


def _change(wakeup: Wakeup, change: Change) -> str:
    at = in_words(change.at, wakeup.zone)
    said = f"{at}: {change.action}, by {change.actor or 'Wakeful'}. {change.note}".strip()
    return sentences(said, *changes_in_words(change.fields, wakeup))

"""How pages show a wake-up or a run: its badges, and the buttons for the verbs that apply."""

from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import NamedTuple

from django.urls import reverse
from django.utils import timezone

from wakeful.auth import rights
from wakeful.auth.callers import Caller
from wakeful.conversations.models import Execution, WaitingFor
from wakeful.conversations.rosters import Roster
from wakeful.db import clock
from wakeful.errors import quote
from wakeful.wakeups import transitions
from wakeful.wakeups.due_times import BatchContext
from wakeful.wakeups.explain.changes import approval_stamp, changes_in_words
from wakeful.wakeups.explain.forecast import coming_times, outlook_for
from wakeful.wakeups.explain.report import last_results_of
from wakeful.wakeups.explain.warnings import awaiting_in_words, description_of, wakes_nobody
from wakeful.wakeups.models import BrokenRule, Ending, Hold, Status, Wakeup, WakeupQuerySet
from wakeful.wakeups.operations.steer import USUAL_SNOOZE
from wakeful.wakeups.operations.verbs import VERBS, has_a_time, offered
from wakeful.words import duration_in_words, in_words

Run = Execution.Status


class Badge(NamedTuple):
    word: str
    tone: str = "plain"


ENDINGS: dict[str, Badge] = {
    Ending.DONE: Badge("Done", "good"),
    Ending.NOT_DONE: Badge("Not done", "warn"),
    Ending.DENIED: Badge("Denied"),
    Ending.UNDECIDED: Badge("Never approved", "warn"),
    Ending.REPLIED: Badge("Answered first"),
    Ending.SKIPPED: Badge("Skipped"),
    Ending.NOT_POSTED: Badge("Did not fire", "warn"),
    Ending.RUN_FAILED: Badge("Run failed", "bad"),
    Ending.RUN_CANCELLED: Badge("Run cancelled"),
}
STATUSES: dict[str, Badge] = {
    Status.AWAITING_APPROVAL: Badge("Awaiting approval", "warn"),
    Status.PAUSED: Badge("Paused"),
    Status.FIRING: Badge("Firing", "accent"),
    Status.FIRED: Badge("Fired", "good"),
    Status.CANCELLED: Badge("Cancelled"),
    Status.FAILED: Badge("Failed", "bad"),
}
RUN_TONES = {Run.RUNNING: "accent", Run.SUCCEEDED: "good", Run.FAILED: "bad"}
WAITS: dict[str, Badge] = {
    WaitingFor.RETRY: Badge("Trying again", "warn"),
    WaitingFor.AGENT_DOWN: Badge("Agent down", "warn"),
    WaitingFor.USAGE_LIMIT: Badge("Usage limit", "warn"),
    WaitingFor.BUDGET: Badge("Over budget", "warn"),
    WaitingFor.PAUSED: Badge("Paused"),
    WaitingFor.PERSON: Badge("Asks you", "warn"),
}


class Button(NamedTuple):
    label: str
    url: str
    question: str = ""
    is_wanted: bool = False


def badge_of(run: Execution) -> Badge:
    if run.status == Run.QUEUED:
        return WAITS.get(run.waiting_for or "", Badge("Queued"))
    if run.status == Run.SUCCEEDED and run.was_denied:
        return Badge("Was denied", "warn")
    return Badge(run.status.capitalize(), RUN_TONES.get(Run(run.status), "plain"))


@dataclass(frozen=True)
class Row:
    wakeup: Wakeup
    caller: Caller
    roster: Roster
    last_result: str | None
    outlook: BatchContext | None = None

    @classmethod
    def of(cls, wakeup: Wakeup, caller: Caller, roster: Roster) -> "Row":
        return cls(wakeup, caller, roster, last_results_of([wakeup]).get(wakeup.id))

    @cached_property
    def waits_for(self) -> str:
        """The label shown in place of a time, if the wake-up has none; otherwise empty."""
        if self.wakeup.status == Status.PAUSED and not self.wakeup.resume_at:
            return "Paused"
        if not self.wakeup.is_active and self.wakeup.due_at > clock.now():
            return "Ended early"
        return "On event" if self.wakeup.is_active and not has_a_time(self.wakeup) else ""

    @cached_property
    def time(self) -> datetime:
        """When the wake-up next posts or, once it has ended, when it was last due."""
        return next(
            iter(coming_times(self.wakeup, clock.now(), 1, self.outlook)), self.wakeup.due_at
        )

    @property
    def description(self) -> str:
        return description_of(self.wakeup)

    @property
    def proposed(self) -> str:
        proposal = self.wakeup.proposal
        if self.wakeup.offered_to:
            return awaiting_in_words(self.wakeup)
        changes = (
            changes_in_words(proposal["fields"], self.wakeup, labelled=True) if proposal else []
        )
        return " ".join(["Proposed edit:", *changes]) if changes else ""

    @property
    def badges(self) -> list[Badge]:
        wakeup, has_failed = self.wakeup, self.last_result == Run.FAILED
        state = ENDINGS.get(wakeup.ending) if not wakeup.is_active else None
        state = state or STATUSES.get(wakeup.status)
        if has_failed and state == STATUSES[Status.FIRED]:
            state = ENDINGS[Ending.RUN_FAILED]
        is_failing = wakeup.is_active and (wakeup.streak or wakeup.failures)
        others = {
            Badge("Held", "warn"): wakeup.is_active and wakeup.hold,
            Badge("Failing", "bad"): is_failing,
            Badge("Last run failed", "bad"): has_failed
            and not is_failing
            and state != ENDINGS[Ending.RUN_FAILED],
            Badge("Wakes nobody", "warn"): wakes_nobody(wakeup, self.roster),
            Badge("Open finding", "warn"): wakeup.finding,
            Badge("Locked"): wakeup.locked,
            Badge("Silent"): wakeup.silent,
        }
        return [*filter(None, [state]), *(badge for badge, applies in others.items() if applies)]

    @cached_property
    def page(self) -> str:
        return reverse("wakeup", args=[self.wakeup.id])

    @cached_property
    def verbs(self) -> list[str]:
        return offered(self.caller, self.wakeup)

    @property
    def buttons(self) -> list[Button]:
        wakeup, buttons = self.wakeup, []
        if self.lacks_autonomy and self.caller.may(rights.MANAGE):
            buttons.append(Button("Turn autonomy on", f"{self.page}/autonomy", is_wanted=True))
        for name in self.verbs:
            if name != "postpone":  # Postponing needs a time, so it has its own page.
                shown = f"?due={int(wakeup.due_at.timestamp())}" * (name == "skip")
                shown += f"?seen={approval_stamp(wakeup)}" * (name in ("approve", "deny"))
                url, is_wanted = f"{self.page}/{name}{shown}", name in ("approve", "resume")
                buttons.append(Button(VERBS[name].label, url, self._question(name), is_wanted))
        return buttons

    @property
    def is_editable(self) -> bool:
        return self.wakeup.is_active and "cancel" in self.verbs

    @property
    def lacks_autonomy(self) -> bool:
        return self.wakeup.is_active and self.wakeup.hold == Hold.AUTONOMY

    def _question(self, verb: str) -> str:
        """Return the question that confirms a verb, or "". Its transition predicts the effect."""
        wakeup, now, subject = self.wakeup, clock.now(), quote(self.wakeup.text, 60)
        if verb in ("cancel", "deny"):
            return f"{verb.title()} {subject}? That can't be undone."
        if verb == "snooze":
            own = "" if not has_a_time(wakeup) else " Its own times stay as they are."
            soon = duration_in_words(USUAL_SNOOZE)
            return f"Fire {subject} once more, in {soon}?{own if wakeup.recurring else ''}"
        if verb == "done" and not transitions.mark_done(wakeup, "", now).progress.ending:
            return f"Mark this round of {subject} done? The series goes on."
        if verb == "done":
            what = "That ends the whole series" if wakeup.recurring else "It will not fire again"
            return f"Mark {subject} done? {what}, which can't be undone."
        if verb == "skip":
            at = in_words(wakeup.due_at, timezone.get_current_timezone())
            with suppress(BrokenRule):
                if transitions.skip(wakeup, "", now).progress.ending:
                    return f"Skip {subject} on {at}? It has no other time, so it ends."
            return f"Skip {subject} on {at}? Its later times stay."
        return ""


def rows_of(caller: Caller, wakeups: WakeupQuerySet[Wakeup], limit: int) -> list[Row]:
    # Fetch the page's ids first, so that only those rows are joined.
    ids = list(wakeups.values_list("id", flat=True)[:limit])
    found = Wakeup.objects.select_related("conversation", "created_by", "agent").in_bulk(ids)
    outlook = outlook_for(list(found.values()), clock.now())
    results = last_results_of(found.values())
    shown = (found[id] for id in ids if id in found)
    return [
        Row(e, caller, outlook.rosters[e.conversation_id], results.get(e.id), outlook)
        for e in shown
    ]

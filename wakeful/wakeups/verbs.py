"""All that can be done to a wake-up of any kind. Every way in offers these."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from wakeful.api.inputs import Data, Input
from wakeful.conversations.callers import Caller
from wakeful.wakeups import approval, lifecycle, steering
from wakeful.wakeups.models import Cause, Firing, Wakeup


@dataclass(frozen=True)
class Verb:
    operation: Callable[[Caller, Any, Data], Any]
    fields: type[Input]
    label: str
    done: str

    def notes(self, wakeup: Wakeup) -> list[str]:
        """What the one who did it should hear."""
        if self.operation is not steering.run_now or wakeup.run_at:
            return []
        latest = wakeup.firings.filter(cause=Cause.MANUAL)[:1]
        return [f"It was not run. {f.reason}" for f in latest if f.outcome != Firing.Outcome.POSTED]


VERBS = {
    "cancel": Verb(lifecycle.cancel, Input, "Cancel", "Cancelled"),
    "pause": Verb(steering.pause, steering.NoteInput, "Pause", "Paused"),
    "resume": Verb(steering.resume, steering.NoteInput, "Resume", "Resumed"),
    "run": Verb(steering.run_now, steering.NoteInput, "Run now", "Ran"),
    "snooze": Verb(steering.snooze, steering.SnoozeInput, "Snooze", "Snoozed"),
    "done": Verb(steering.mark_done, steering.NoteInput, "Mark done", "Marked done"),
    "approve": Verb(approval.approve, approval.DecisionInput, "Approve", "Approved"),
    "deny": Verb(approval.deny, approval.DecisionInput, "Deny", "Denied"),
}

"""Wake-ups as a person sees them in a list."""

from dataclasses import dataclass
from datetime import date

from django.utils import timezone

from wakeful.conversations.auth.callers import Caller
from wakeful.conversations.rosters import Roster
from wakeful.wakeups.explain.changes import changes_in_words
from wakeful.wakeups.explain.warnings import description_of, wakes_nobody
from wakeful.wakeups.models import Ending, Hold, Status, Wakeup, WakeupQuerySet
from wakeful.wakeups.operations.verbs import VERBS, has_a_time, offered
from wakeful.wakeups.policy import rosters_for


@dataclass(frozen=True)
class Row:
    wakeup: Wakeup
    caller: Caller
    roster: Roster

    @property
    def day(self) -> date:
        return timezone.localdate(None if self.only_listens else self.wakeup.due_at)

    @property
    def only_listens(self) -> bool:
        return not has_a_time(self.wakeup)

    @property
    def description(self) -> str:
        return description_of(self.wakeup)

    @property
    def proposed(self) -> list[str]:
        proposal = self.wakeup.proposal
        return changes_in_words(proposal["fields"], self.wakeup) if proposal else []

    @property
    def badges(self) -> list[tuple[str, str]]:
        """Each word with its tone."""
        wakeup = self.wakeup
        shown = {
            ("Awaiting approval", "warn"): wakeup.status == Status.AWAITING_APPROVAL,
            ("Paused", "plain"): wakeup.status == Status.PAUSED,
            ("Held", "warn"): wakeup.hold,
            ("Failing", "bad"): wakeup.is_active and (wakeup.streak or wakeup.failures),
            ("Failed", "bad"): wakeup.status == Status.FAILED,
            ("Cancelled", "plain"): wakeup.status == Status.CANCELLED,
            ("Fired", "good"): wakeup.status in (Status.FIRING, Status.FIRED),
            ("Not done", "warn"): wakeup.ending == Ending.NOT_DONE,
            ("Wakes nobody", "warn"): wakes_nobody(wakeup, self.roster),
            ("Silent", "plain"): wakeup.silent,
        }
        return [badge for badge, is_shown in shown.items() if is_shown]

    @property
    def verbs(self) -> list[tuple[str, str]]:
        """Each name with its label."""
        return [(name, VERBS[name].label) for name in offered(self.caller, self.wakeup)]

    @property
    def is_editable(self) -> bool:
        return self.wakeup.is_active and VERBS["cancel"].is_offered(self.caller, self.wakeup)

    @property
    def lacks_autonomy(self) -> bool:
        return self.wakeup.hold == Hold.AUTONOMY


def rows_of(caller: Caller, wakeups: WakeupQuerySet[Wakeup], limit: int) -> list[Row]:
    # The page is chosen first, so that only its rows are joined.
    ids = list(wakeups.values_list("id", flat=True)[:limit])
    found = Wakeup.objects.select_related("conversation", "created_by", "agent").in_bulk(ids)
    rosters = rosters_for([each for each in found.values() if each.silent])
    return [Row(found[id], caller, rosters[found[id].conversation_id]) for id in ids]

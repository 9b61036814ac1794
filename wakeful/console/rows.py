"""Wake-ups as a person sees them in a list."""

import json
from dataclasses import dataclass
from datetime import date

from django.db.models import Q, QuerySet, TextField
from django.db.models.functions import Cast
from django.db.models.lookups import Contains
from django.utils import timezone

from wakeful.accounts.models import Agent, Principal
from wakeful.conversations.callers import Caller
from wakeful.conversations.models import Conversation, Member
from wakeful.errors import Forbidden
from wakeful.wakeups.confirmations import description_of
from wakeful.wakeups.guards import AUTONOMY_IS_OFF
from wakeful.wakeups.models import Status, Wakeup, WakeupQuerySet
from wakeful.wakeups.policy import policy_of
from wakeful.wakeups.steering import gave_up
from wakeful.wakeups.verbs import VERBS

OFFERED = {
    Status.AWAITING_APPROVAL: ("approve", "deny"),
    Status.PENDING: ("run", "snooze", "pause", "done", "cancel"),
    Status.PAUSED: ("resume", "run", "done", "cancel"),
    Status.FIRING: ("snooze",),
    Status.FIRED: ("snooze",),
}


@dataclass(frozen=True)
class Row:
    wakeup: Wakeup
    caller: Caller

    @property
    def day(self) -> date:
        return timezone.localdate(self.wakeup.due_at)

    @property
    def description(self) -> str:
        return description_of(self.wakeup)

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
            ("Silent", "plain"): wakeup.silent,
        }
        return [badge for badge, is_shown in shown.items() if is_shown]

    @property
    def verbs(self) -> list[tuple[str, str]]:
        """Each name with its label."""
        try:
            policy_of(self.wakeup).check_may_change(self.caller, self.wakeup)
        except Forbidden:
            return []
        names = ("resume",) if gave_up(self.wakeup) else OFFERED.get(Status(self.wakeup.status), ())
        return [(name, VERBS[name].label) for name in names]

    @property
    def lacks_autonomy(self) -> bool:
        return self.wakeup.hold == AUTONOMY_IS_OFF


def wakeups_of(caller: Caller) -> WakeupQuerySet[Wakeup]:
    """Of every kind: whatever will post in a person's conversations, they can see coming."""
    return Wakeup.objects.all().filter(caller.memberships())


def rows_of(caller: Caller, wakeups: WakeupQuerySet[Wakeup], limit: int) -> list[Row]:
    # The page is chosen first, so that only its rows are joined.
    ids = list(wakeups.values_list("id", flat=True)[:limit])
    found = Wakeup.objects.select_related("conversation", "created_by", "agent").in_bulk(ids)
    return [Row(found[id], caller) for id in ids]


def waking(agent: Principal) -> Q:
    """Its reminders, and what mentions it, or goes to it as the lead."""
    spellings = {f'"{agent.name}"', json.dumps(agent.name)}
    as_text = Cast("mentions", TextField())
    mentioned = ~Q(mentions=[]) & Q(*(Contains(as_text, s) for s in spellings), _connector=Q.OR)
    led = Conversation.objects.filter(lead=agent.pk)
    return Q(agent=agent.pk) | mentioned | Q(agent=None, mentions=[], conversation__in=led)


def agents_known_to(caller: Caller) -> QuerySet[Agent]:
    """An operator knows all. Others know those with whom they share a conversation."""
    agents = Agent.objects.active()
    shared = Member.objects.filter(caller.memberships()).values("principal")
    return agents if caller.is_operator else agents.filter(pk__in=shared)

"""What a removal will do, found by making it and rolling it back."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from django.db.models import Q, QuerySet

from wakeful.accounts.models import Principal
from wakeful.auth.callers import Caller
from wakeful.conversations.models import Conversation, Execution
from wakeful.db import clock
from wakeful.db.rehearsal import dry_run
from wakeful.wakeups.firing.followers import tell_all_followers
from wakeful.wakeups.models import ACTIVE, Wakeup
from wakeful.wakeups.notices import about_wakeup
from wakeful.wakeups.operations.transfer import depending_on
from wakeful.wakeups.policy import policy_of, rosters_for


@dataclass(frozen=True)
class Plan:
    fates: list[tuple[Wakeup, str]]
    """Each wake-up that is touched, with words that complete "It …"."""
    notes: list[str]

    def __bool__(self) -> bool:
        return bool(self.lines)

    @property
    def lines(self) -> list[str]:
        fates = [
            f"The {about_wakeup(each).subject}, in {each.conversation}, {fate}."
            for each, fate in self.fates
        ]
        return [*fates, *self.notes]


def plan_of(
    change: Callable[[], object],
    caller: Caller,
    places: QuerySet[Conversation],
    leavers: Sequence[Principal] = (),
    heir: str | None = None,
) -> Plan:
    """Say what `change` does to the wake-ups in these conversations. It may raise a Refusal."""
    with dry_run():
        ids = list(places.values_list("pk", flat=True))
        queued = Execution.objects.queued().filter(conversation__in=ids).values("wakeup_id")
        waiting = set(queued.values_list("wakeup_id", flat=True))
        here = Wakeup.objects.filter(conversation__in=ids).select_related("conversation")
        before = list(here.filter(Q(status__in=ACTIVE) | Q(pk__in=queued)).order_by("id"))
        dependents = {each.id for one in leavers for each in depending_on(caller, one)}
        change()
        tell_all_followers(clock.now())
        after = Wakeup.objects.select_related("conversation").in_bulk([e.id for e in before])
        rosters = rosters_for(list(after.values()))
        fates, waiting = [], waiting - set(queued.values_list("wakeup_id", flat=True))
        for old in before:
            new = after[old.id]
            if not old.is_active:
                fates += [(old, "loses its queued run")] * (old.id in waiting)
            elif not new.is_active:
                fates.append((old, "ends"))
            elif new.pause != old.pause:
                fates.append((old, "is paused"))
            elif new.conversation_id != old.conversation_id:
                fates.append((old, f"goes on in {new.conversation}"))
            elif old.id in dependents:
                woken = policy_of(new).responders(new, rosters[new.conversation_id])
                alone = "" if woken or new.notify_only else ", but wakes no agent"
                fates.append((old, f"passes to {heir}" if heir else f"goes on{alone}"))
    return Plan(fates, [])

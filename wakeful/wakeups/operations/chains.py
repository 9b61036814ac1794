"""A wake-up that is set during an execution knows what led to it. Chains of them are bounded."""

from typing import Any, NamedTuple

from django.db import transaction
from django.db.models import Q
from django.dispatch import receiver

from wakeful.accounts.signals import user_acted
from wakeful.auth.callers import Caller
from wakeful.conversations.models import Execution
from wakeful.db import clock
from wakeful.errors import OverLimit
from wakeful.notifications.outbox import announce
from wakeful.wakeups import transitions
from wakeful.wakeups.firing.record import commit
from wakeful.wakeups.models import Change, Firing, Wakeup
from wakeful.wakeups.notices import alert

STOPPED = "chain stopped"


class Lineage(NamedTuple):
    requester_id: int | None
    depth: int
    caused_by: str | None = None


FIRST = 1
OUTSIDE_A_RUN = Lineage(None, FIRST)
"""Of what an agent sets by itself."""


def lineage_of(caller: Caller) -> Lineage:
    """For a wake-up that the caller sets now."""
    if not caller.agent:
        return Lineage(caller.principal.pk, 0)
    if not (parent := caller.acting_in):
        return OUTSIDE_A_RUN
    firings = Firing.objects.filter(wakeup=parent.wakeup_id, message_id=parent.message_id)
    cause = firings.values_list("id", flat=True).first()
    # A lasting key works at home, whomever its agent is answering elsewhere.
    is_here = caller.working_in and caller.working_in.pk == parent.conversation_id
    return Lineage(parent.requester_id if is_here else None, parent.depth + 1, cause)


def check_depth(caller: Caller) -> None:
    """Outside any transaction: the notice must outlast the refusal."""
    agent, parent = caller.agent, caller.acting_in
    if not (agent and parent and parent.depth >= agent.max_chain_depth):
        return
    reason = f"{parent.depth} wake-ups have led to each other with no person in between."
    with transaction.atomic():
        last = Wakeup.objects.all().locked().filter(pk=parent.wakeup_id).first()
        if last and not last.changes.filter(action=STOPPED).exists():
            now = clock.now()
            Change.objects.create(wakeup=last, action=STOPPED, note=reason, at=now)
            announce(
                [alert(last, f"is the last of its chain: {reason} Write to {agent} to go on.", now)]
            )
    raise OverLimit(f"{reason} That is the most allowed: report to a person instead.")


@receiver(user_acted)
def start_anew(conversation_id: str, **_: Any) -> None:
    """A keyed conversation has no person to write in it, so a use of its user's token counts."""
    here = Wakeup.objects.all().filter(conversation=conversation_id)
    wakeups = here.active().filter(Q(depth__gt=FIRST) | Q(extra_depth__gt=FIRST))
    runs = Execution.objects.unfinished().filter(conversation=conversation_id, depth__gt=FIRST)
    if not wakeups.order_by().values("pk").union(runs.order_by().values("pk"), all=True).exists():
        return
    with transaction.atomic():
        locked = list(wakeups.locked())
        here.filter(pk__in=[each.id for each in locked]).update(depth=FIRST)
        commit([transitions.restart_chain(each) for each in locked], clock.now())
        runs.filter(pk__in=list(runs.locked().values_list("id", flat=True))).update(depth=FIRST)

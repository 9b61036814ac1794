"""Limits on two sorts of chain: wake-ups whose runs set others, and those linked by `after`."""

from typing import Any, NamedTuple

from django.db import transaction
from django.db.models import Q
from django.dispatch import receiver

from wakeful.accounts.principals import user_acted
from wakeful.api.inputs import Values
from wakeful.auth.callers import Caller
from wakeful.conversations.models import Execution
from wakeful.db import clock
from wakeful.errors import Invalid, OverLimit, about, quote
from wakeful.notifications.outbox import announce
from wakeful.wakeups import transitions
from wakeful.wakeups.access import find_wakeup, visible_to
from wakeful.wakeups.firing.followers import has_ended
from wakeful.wakeups.firing.record import commit
from wakeful.wakeups.models import Change, Firing, Wakeup
from wakeful.wakeups.notices import alert

STOPPED = "chain stopped"
FIRST_DEPTH = 1
"""The depth at which an agent's chain starts. A wake-up that a person sets has depth 0."""
LONGEST_LINE = 100
"""The most wake-ups that may be linked by `after`."""


class Lineage(NamedTuple):
    requester_id: int | None
    depth: int
    caused_by: str | None = None


OUTSIDE_A_RUN = Lineage(None, FIRST_DEPTH)
"""The lineage of a wake-up that an agent sets while it has no run."""


def lineage_of(caller: Caller) -> Lineage:
    """Return the lineage of a wake-up that the caller sets now."""
    if not caller.agent:
        return Lineage(caller.principal.pk, 0)
    if not (parent := caller.acting_in):
        return OUTSIDE_A_RUN
    firings = Firing.objects.filter(wakeup=parent.wakeup_id, message_id=parent.message_id)
    cause = firings.values_list("id", flat=True).first()
    # A lasting key acts in its agent's home, so it inherits no requester from a run elsewhere.
    is_here = caller.working_in and caller.working_in.pk == parent.conversation_id
    return Lineage(parent.requester_id if is_here else None, parent.depth + 1, cause)


def check_depth(caller: Caller) -> None:
    """Raise OverLimit if the caller's chain is at its greatest depth, and alert a person once.

    Call this outside any transaction, or the refusal would roll back the alert.
    """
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
    """Reset the chain depths in a keyed conversation when its user's token is used.

    Elsewhere a person's message starts a new chain, but no person writes in a keyed conversation.
    """
    here = Wakeup.objects.all().filter(conversation=conversation_id)
    wakeups = here.active().filter(Q(depth__gt=FIRST_DEPTH) | Q(extra_depth__gt=FIRST_DEPTH))
    runs = Execution.objects.unfinished().filter(
        conversation=conversation_id, depth__gt=FIRST_DEPTH
    )
    if not wakeups.order_by().values("pk").union(runs.order_by().values("pk"), all=True).exists():
        return
    with transaction.atomic():
        locked = list(wakeups.locked())
        here.filter(pk__in=[each.id for each in locked]).update(depth=FIRST_DEPTH)
        commit([transitions.restart_chain(each) for each in locked], clock.now())
        runs.filter(pk__in=list(runs.locked().values_list("id", flat=True))).update(
            depth=FIRST_DEPTH
        )


def with_leader(caller: Caller, wakeup: Wakeup, values: Values) -> Values:
    """Return the values with `after` resolved to an id. The follower, `wakeup`, may be unsaved."""
    reference = values.get("after")
    if not reference:
        return values
    with about("after"):
        # Try names before ids, since an applied export has names that look like ids.
        here = visible_to(caller, Wakeup).filter(conversation=wakeup.conversation_id)
        leader = here.active().named(reference).first()
        leader = leader or find_wakeup(caller, reference, wakeup.conversation_id)
        if leader.conversation_id != wakeup.conversation_id:
            raise Invalid(f"{quote(reference)} is in another conversation.")
    return values | {"after": leader.id}


def check_can_follow(wakeup: Wakeup) -> None:
    """Raise Invalid unless the wake-up can follow the leader that its `after` names.

    Lock its conversation first, so that no concurrent edit can create a cycle.
    """
    leader = Wakeup.objects.all().locked().filter(pk=wakeup.after).first()
    # Lock the leader's runs too, so that whatever ends one waits and then sees this follower.
    list(Execution.objects.unfinished_of([wakeup.after or ""]).locked().values_list("id"))
    if not leader or has_ended(leader):
        raise Invalid(f"{wakeup.after} has ended, so nothing can follow it.", "after")
    if leader.conversation_id != wakeup.conversation_id:
        raise Invalid(f"{leader} has moved to another conversation.", "after")
    if leader.notify_only:
        raise Invalid(f"{leader} wakes no agent, so it has no run to follow.", "after")
    line: list[str] = []
    while leader and leader.id != wakeup.id:
        line.append(leader.id)
        if len(line) > LONGEST_LINE:
            raise Invalid(f"At most {LONGEST_LINE} wake-ups follow each other in a line.", "after")
        leader = Wakeup.objects.all().active().filter(pk=leader.after).first()
    if leader:
        circle = " after ".join([wakeup.id, *line, wakeup.id])
        raise Invalid(f"That would be a circle: {circle}.", "after")

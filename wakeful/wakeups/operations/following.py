"""Which wake-up an `after` names, and whether it can be followed."""

from wakeful.api.inputs import Values
from wakeful.auth.callers import Caller
from wakeful.conversations.models import Execution
from wakeful.errors import Invalid, about, quote
from wakeful.wakeups.access import find_wakeup, visible_to
from wakeful.wakeups.firing.followers import has_ended
from wakeful.wakeups.models import Wakeup

LONGEST_LINE = 100


def with_leader(caller: Caller, wakeup: Wakeup, values: Values) -> Values:
    """The values, with an id for `after`. `wakeup` is the follower, which may be unsaved."""
    if not (reference := values.get("after")):
        return values
    with about("after"):
        # An applied export has names that look like ids.
        here = visible_to(caller, Wakeup).filter(conversation=wakeup.conversation_id)
        leader = here.active().named(reference).first()
        leader = leader or find_wakeup(caller, reference, wakeup.conversation_id)
        if leader.conversation_id != wakeup.conversation_id:
            raise Invalid(f"{quote(reference)} is in another conversation.")
    return values | {"after": leader.id}


def check_can_follow(wakeup: Wakeup) -> None:
    """Its conversation is locked, so no other edit can close a circle meanwhile."""
    leader = Wakeup.objects.all().locked().filter(pk=wakeup.after).first()
    # Whatever ends these next must wait for this commit, and so will find their follower.
    list(Execution.objects.unfinished_of([wakeup.after or ""]).locked().values_list("id"))
    if not leader or has_ended(leader):
        raise Invalid(f"{wakeup.after} has ended, so nothing can follow it.", "after")
    if leader.conversation_id != wakeup.conversation_id:
        raise Invalid(f"{leader} has moved to another conversation.", "after")
    if leader.notify_only:
        raise Invalid(f"{leader} wakes no agent, so it has no run to follow.", "after")
    line: list[str] = []
    while leader and leader.id != wakeup.id:
        if len(line := [*line, leader.id]) > LONGEST_LINE:
            raise Invalid(f"At most {LONGEST_LINE} wake-ups follow each other in a line.", "after")
        leader = Wakeup.objects.all().active().filter(pk=leader.after).first()
    if leader:
        circle = " after ".join([wakeup.id, *line, wakeup.id])
        raise Invalid(f"That would be a circle: {circle}.", "after")

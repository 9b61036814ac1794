"""Changes of status that don't come from firing."""

from datetime import datetime

from django.db import transaction
from django.utils import timezone

from wakeful.accounts.models import Principal
from wakeful.api.inputs import Data, Input
from wakeful.conversations.callers import Caller
from wakeful.conversations.rosters import Roster, rosters_of
from wakeful.db import bulk
from wakeful.errors import Conflict
from wakeful.wakeups.advancing import passed_by
from wakeful.wakeups.endings import end_by_itself
from wakeful.wakeups.guards import AUTONOMY_IS_OFF, autonomy_is_on, none_has_autonomy
from wakeful.wakeups.models import ACTIVE, Change, Status, Wakeup, WakeupQuerySet
from wakeful.wakeups.policy import W, policy_of
from wakeful.wakeups.signals import pollers
from wakeful.wakeups.steps import Step, ended, record


@transaction.atomic
def cancel(caller: Caller, wakeup: W, data: Data = None) -> W:
    """Either it never fires again, or this is refused. Cancelling twice is no error."""
    Input.read(data)
    wakeup = to_change(caller, wakeup)
    if wakeup.status in ACTIVE:
        _, overdue = passed_by(wakeup, "before it was cancelled", timezone.now())
        step = Step(ended(wakeup, Status.CANCELLED, f"Cancelled by {caller.principal}."), overdue)
        apply(wakeup, step, caller.principal, "cancelled")
    elif wakeup.status != Status.CANCELLED:
        raise Conflict(f"It is too late to cancel this {wakeup.kind}: it is {wakeup.status}.")
    return wakeup


def end_all(wakeups: WakeupQuerySet[W], reason: str) -> None:
    """Cancel those that are active, because something that they need is gone."""
    now = timezone.now()
    active = wakeups.active().locked()
    record([end_by_itself(wakeup, Status.CANCELLED, reason, now) for wakeup in active])


def reconsider(wakeups: WakeupQuerySet[W]) -> None:
    """Show at once which of them autonomy holds, and have the guards asked again about the held.

    All are locked, not only the held: a poller may be putting a hold on one just now.
    """
    pending, now = list(wakeups.pending().locked()), timezone.now()
    mentions = (name for wakeup in pending for name in wakeup.mentions)
    rosters = rosters_of((wakeup.conversation_id for wakeup in pending), mentions)
    rows = [
        {"id": wakeup.id, "hold": hold, "look_at": _released_at(wakeup, now), "gated": False}
        for wakeup in pending
        if (hold := standing_hold(wakeup, rosters[wakeup.conversation_id])) or wakeup.hold
    ]
    bulk.update(Wakeup, rows)
    pollers.ring()


def standing_hold(wakeup: Wakeup, roster: Roster) -> str:
    policy = policy_of(wakeup)
    is_held = autonomy_is_on in policy.guards and none_has_autonomy(
        policy.responders(wakeup, roster)
    )
    return AUTONOMY_IS_OFF if is_held else ""


def to_change(caller: Caller, wakeup: W) -> W:
    """The row as it is now, locked until the commit."""
    policy_of(wakeup).check_may_change(caller, wakeup)
    return locked(wakeup)


def locked(wakeup: W) -> W:
    return type(wakeup).objects.all().locked().get(pk=wakeup.pk)


def apply(wakeup: W, step: Step, actor: Principal | None, action: str, note: str = "") -> W:
    """Write a step that someone took, and that they took it."""
    record([step])
    Change.objects.create(wakeup=wakeup, actor=actor, action=action, note=note, at=timezone.now())
    reconsider(Wakeup.objects.all().filter(pk=wakeup.pk))
    wakeup.refresh_from_db()
    return wakeup


def _released_at(wakeup: Wakeup, now: datetime) -> datetime:
    """A single time is not too late for having been held. Repeats are judged as after downtime."""
    soonest = min(filter(None, (wakeup.run_at, wakeup.rule_at, wakeup.extra_at)), default=now)
    return soonest if wakeup.recurring else max(soonest, now)

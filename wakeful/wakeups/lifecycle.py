"""Changes of status that don't come from firing."""

from django.db import transaction
from django.db.models import F
from django.utils import timezone

from wakeful.accounts.models import Principal
from wakeful.conversations.callers import Caller
from wakeful.errors import Conflict
from wakeful.wakeups.endings import end_by_itself
from wakeful.wakeups.models import ACTIVE, Change, Status, WakeupQuerySet
from wakeful.wakeups.policy import W, policy_of
from wakeful.wakeups.signals import pollers
from wakeful.wakeups.steps import Step, ended, record


@transaction.atomic
def cancel(caller: Caller, wakeup: W) -> W:
    """Either it never fires again, or this is refused. Cancelling twice is no error."""
    wakeup = to_change(caller, wakeup)
    if wakeup.status in ACTIVE:
        step = Step(ended(wakeup, Status.CANCELLED, f"Cancelled by {caller.principal}."))
        apply(wakeup, step, caller.principal, "cancelled")
    elif wakeup.status != Status.CANCELLED:
        raise Conflict(f"It is too late to cancel this {wakeup.kind}: it is {wakeup.status}.")
    return wakeup


def end_all(wakeups: WakeupQuerySet[W], reason: str) -> None:
    """Cancel those that are active, because something that they need is gone."""
    now = timezone.now()
    active = wakeups.active().locked()
    record([end_by_itself(wakeup, Status.CANCELLED, reason, now) for wakeup in active])


def hold(wakeups: WakeupQuerySet[W], reason: str) -> None:
    """Show at once what a guard will find when they are due."""
    wakeups.pending().update(hold=reason)


def release(wakeups: WakeupQuerySet[W]) -> None:
    """Have the guards asked again. Those not held are included: a poller may be holding them."""
    wakeups.pending().update(hold="", look_at=F("due_at"))
    pollers.ring()


def to_change(caller: Caller, wakeup: W) -> W:
    """The row as it is now, locked until the commit."""
    policy_of(wakeup).check_may_change(caller, wakeup)
    return locked(wakeup)


def apply(wakeup: W, step: Step, actor: Principal | None, action: str, note: str = "") -> W:
    """Write a step that someone took, and that they took it."""
    record([step])
    Change.objects.create(wakeup=wakeup, actor=actor, action=action, note=note, at=timezone.now())
    pollers.ring()
    wakeup.refresh_from_db()
    return wakeup


def locked(wakeup: W) -> W:
    return type(wakeup).objects.all().locked().get(pk=wakeup.pk)

"""A worker's part in firing: it takes gated wake-ups, and brings back what the gates said."""

from contextlib import suppress
from datetime import datetime, timedelta

from django.db import transaction

from wakeful.db import bulk
from wakeful.db.drafts import load
from wakeful.wakeups.deciding import occasion_of
from wakeful.wakeups.firing import fire_locked
from wakeful.wakeups.gates import Clearance, gates_of
from wakeful.wakeups.models import BrokenRule, Wakeup
from wakeful.wakeups.occasions import Occasion, surroundings_of
from wakeful.wakeups.signals import pollers

SPARE_SECONDS = 10


def take_gated(limit: int, now: datetime) -> list[Occasion]:
    """Each is leased until its `look_at`, when the poller takes it back."""
    waiting = Wakeup.objects.all().filter(gated=True).order_by("look_at")
    if limit <= 0 or not waiting.exists():
        return []
    with transaction.atomic():
        wakeups, occasions = load(Wakeup, waiting.claim(limit)), []
        around = surroundings_of(wakeups, now)
        for wakeup in wakeups:
            wakeup.look_at = now
            with suppress(BrokenRule):  # The poller will set it aside.
                occasions.append(occasion := occasion_of(wakeup, around, now))
                seconds = sum(gate.seconds for gate in gates_of(occasion)) + SPARE_SECONDS
                wakeup.look_at += timedelta(seconds=seconds)
        bulk.update(Wakeup, [{"id": w.id, "gated": False, "look_at": w.look_at} for w in wakeups])
    return occasions


@transaction.atomic
def fire_cleared(taken: Wakeup, clearance: Clearance, now: datetime) -> None:
    """Whatever has happened to it since has moved its `look_at`, and so ended the lease."""
    still_ours = Wakeup.objects.all().filter(pk=taken.pk, look_at=taken.look_at)
    fire_locked(list(still_ours.locked()), now, clearance)
    pollers.ring()

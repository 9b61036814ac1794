"""Asks the gates of due wake-ups, and fires those that pass."""

from datetime import datetime

from django.utils import timezone

from wakeful.cluster.calls import Calls
from wakeful.cluster.loop import IDLE, Loop
from wakeful.wakeups.clearing import fire_cleared, take_gated
from wakeful.wakeups.gates import Clearance, pass_gates
from wakeful.wakeups.models import Wakeup
from wakeful.wakeups.signals import gatekeepers, pollers

AT_ONCE = 512
"""They only wait, and those that wait on a slow server must not crowd out the others."""


class Gatekeeper(Loop):
    bell = gatekeepers

    def __init__(self) -> None:
        super().__init__()
        self.calls: Calls[Wakeup, Clearance] = Calls(self.woken.set)

    def step(self, now: datetime) -> datetime:
        self.calls.hand_over(lambda results: [fire_cleared(*result, now) for result in results])
        for occasion in take_gated(AT_ONCE - len(self.calls), now):
            self.calls.start(occasion.wakeup, pass_gates(occasion))
        return now + IDLE

    def finish(self) -> None:
        """Hand back to the poller those that are still being asked about."""
        self.calls.close()
        for taken in self.calls.under_way.values():
            Wakeup.objects.filter(pk=taken.pk, look_at=taken.look_at).update(look_at=timezone.now())
            pollers.ring()

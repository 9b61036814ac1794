"""The gatekeeper, which asks the gates of due wake-ups and fires those that pass."""

from datetime import datetime

from wakeful.cluster.calls import Calls
from wakeful.cluster.loop import IDLE, Loop
from wakeful.db import clock
from wakeful.wakeups.firing.gates import GateResult, ask_gates_about, failure_of_gates
from wakeful.wakeups.firing.gating import fire_gated, hand_back, take_gated
from wakeful.wakeups.models import Wakeup
from wakeful.wakeups.signals import gatekeepers

AT_ONCE = 512
"""The most gates asked at once. It is high so that one slow server can't crowd out the rest."""


class Gatekeeper(Loop):
    notifier = gatekeepers

    def __init__(self) -> None:
        super().__init__()
        self.began = clock.now()
        self.calls: Calls[Wakeup, GateResult] = Calls(self.woken.set, failure_of_gates)

    def step(self, now: datetime) -> datetime:
        self._fire_answered(now)
        for due in take_gated(AT_ONCE - len(self.calls), now):
            self.calls.start(due.wakeup, ask_gates_about(due))
        return now + IDLE

    def finish(self) -> None:
        """Hand back to the poller the wake-ups whose gates are still being asked."""
        self.calls.close()
        for taken in self.calls.under_way.values():
            hand_back(taken, clock.now())

    def _fire_answered(self, now: datetime) -> None:
        """Fire the wake-ups whose gates have answered.

        After downtime, a conversation's overdue wake-ups fire oldest first, whichever answers
        first.
        """
        asked = reversed(self.calls.unanswered())
        oldest = {each.conversation_id: each.due_at for each in asked if each.due_at < self.began}
        self.calls.collect(
            lambda results: [fire_gated(*result, now) for result in results],
            lambda each: oldest.get(each.conversation_id, self.began) <= each.due_at < self.began,
        )

"""A real dispatcher that steps only when a test says so, and agents that answer only then."""

from collections import defaultdict
from concurrent.futures import Future, wait
from threading import Lock

from django.utils import timezone

from tests.support.webhooks import HANG_UP
from wakeful.cluster.dispatcher import Dispatcher


class ByHand:
    def __init__(self):
        self.dispatcher = Dispatcher()
        self.calls = self.dispatcher.calls.under_way

    def step(self):
        """Take steps until the dispatcher would sleep. Gives the time at which it would wake."""
        for _ in range(1000):
            if (again_at := self.dispatcher.step(timezone.now())) > timezone.now():
                return again_at
        raise AssertionError("The dispatcher never rests.")

    def wait_for_calls(self):
        assert not wait(self.calls, timeout=30).not_done

    def drain(self):
        """Make all the calls that can be made now, and settle them."""
        while (again_at := self.step()) and self.calls:
            self.wait_for_calls()
        return again_at

    def run_for(self, clock, duration):
        """Let time pass, and wake whenever the dispatcher has asked to."""
        end = timezone.now() + duration
        while (again_at := self.drain()) < end:
            clock.traveller.move_to(again_at)
        clock.traveller.move_to(end)
        self.drain()

    def close(self):
        self.dispatcher.calls.close()


class HeldAnswers:
    """An answer for a Receiver. It keeps each call waiting until the test gives its answer."""

    def __init__(self):
        self._answers, self._lock = defaultdict(Future), Lock()

    def __call__(self, call):
        return self._answer_to(call.json["id"], call.json["attempt"]).result()

    def give(self, attempt, answer):
        self._answer_to(attempt.id, attempt.attempt).set_result(answer)

    def hang_up(self):
        with self._lock:
            for each in self._answers.values():
                if not each.done():
                    each.set_result(HANG_UP)

    def _answer_to(self, *attempt):
        with self._lock:
            return self._answers[attempt]

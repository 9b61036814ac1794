"""The dispatcher, which claims runs, calls their agents and settles the outcomes."""

import time
from concurrent.futures import wait
from datetime import datetime, timedelta

from django.conf import settings
from django.db import connection

from wakeful.cluster.calls import Calls
from wakeful.cluster.loop import Loop, Pulse
from wakeful.conversations.models import Execution
from wakeful.conversations.signals import dispatchers
from wakeful.db import clock
from wakeful.runners.base import PullRunner
from wakeful.runners.outcomes import Lost, Outcome
from wakeful.runs.availability import longest_wait
from wakeful.runs.calls import failure_of, prepare
from wakeful.runs.claim import claim, prolong, release_due, renew, still_held
from wakeful.runs.outages import report_absences
from wakeful.runs.queries import next_looks
from wakeful.runs.settle import give_up_waiting, reap, settle
from wakeful.upkeep.ping import is_time_to_ping, ping
from wakeful.wakeups.firing.batch import BATCH_SIZE, fire_due
from wakeful.wakeups.models import Role
from wakeful.wakeups.queries import due_beyond

CLAIM_AT_ONCE = 100
"""The most runs claimed in one step, which always takes thirty statements. Other workers claim the
rest.
"""
QUICK_CALL_SECONDS = 0.001
"""The wait for each call just started, so that quick calls are settled together in one step."""
HELP_SECONDS = 1
"""A dispatcher helps to fire a burst for this long before it returns to its runs."""
SETTLING_IN = timedelta(minutes=2)
"""No run is given up this soon after start-up or sleep, when the network may still be down."""
STUCK_PAUSE = timedelta(milliseconds=500)
"""The pause before a due row that could not be changed is tried again."""


class Dispatcher(Loop):
    """The loop that dispatches runs. Only its own thread holds a database connection."""

    notifier = dispatchers

    def __init__(self) -> None:
        super().__init__()
        self.calls: Calls[Execution, Outcome] = Calls(self.woken.set, failure_of)
        self.pulse = Pulse(Role.DISPATCHER)
        self.renew_every = timedelta(seconds=settings.WAKEFUL_LEASE_SECONDS / 4)
        self.renewed_at = self.ping_looked_at = self.expected_by = self.steady_since = clock.now()
        self.is_new, self.has_stalled, self.is_giving_up = True, False, False

    def step(self, now: datetime) -> datetime:
        # Whatever stalled this dispatcher, such as sleep or a full disk, may have kept the others
        # from renewing their leases too.
        if self.has_stalled or now - self.expected_by > self.renew_every:
            prolong(now)
            self.steady_since = now
        elif self.is_new:  # While Wakeful was stopped, no pulling worker could renew its lease.
            prolong(now, agent__runner=PullRunner.name)
        self.is_new, self.has_stalled = False, True
        again_at = self._dispatch(now)
        self.has_stalled, self.expected_by = False, max(now, again_at)
        return again_at

    def finish(self) -> None:
        """Give the calls a moment to end, and settle those that don't as lost."""
        try:
            deadline = time.monotonic() + settings.WAKEFUL_DRAIN_SECONDS
            while self.calls and time.monotonic() < deadline:
                time.sleep(0.05)
                self._tend_calls(clock.now())
        finally:
            self.calls.close()
        lost = Lost("Its worker was stopped.")
        settle([(attempt, lost) for attempt in self.calls.under_way.values()], clock.now())
        dispatchers.notify()
        self.pulse.stop()

    def _dispatch(self, began: datetime) -> datetime:
        now = clock.now() if help_to_fire(began) else began
        self._tend_calls(now)

        looks, changed = next_looks(now), 0
        # Leases are compared with `began`, since a stall after it would make them all look expired.
        if looks.lease and looks.lease <= began:
            changed += reap(began)
        if looks.put_off and looks.put_off <= now:
            changed += release_due(now)

        started = claim(min(settings.WAKEFUL_WORKER_CAPACITY - len(self.calls), CLAIM_AT_ONCE), now)
        is_full = len(started) >= CLAIM_AT_ONCE
        if is_full:
            dispatchers.notify()
        calls = [self.calls.start(call.run, call.make()) for call in prepare(started, now)]
        if not is_full:
            wait(calls, timeout=len(calls) * QUICK_CALL_SECONDS)

        self._keep_watch(now)
        times = [each if each > now else now + STUCK_PAUSE for each in looks if each]
        times += [now + self.renew_every] if self.calls else []
        times += [self._tend_ping(now)] if settings.WAKEFUL_PING_URL else []
        has_more = is_full or changed or self.is_giving_up
        return now if has_more else min([self.pulse.next_after(now), *times])

    def _tend_calls(self, now: datetime) -> None:
        """Settle finished calls, renew the others' leases, and cancel any that lost theirs."""
        self.calls.collect(lambda results: settle(results, now))
        if not (attempts := list(self.calls.under_way.values())):
            return
        if not timedelta() <= now - self.renewed_at < self.renew_every:
            renew(attempts, now)
            self.renewed_at = now
        held = still_held(attempts)
        self.calls.cancel(lambda attempt: (attempt.pk, attempt.attempt) not in held)

    def _keep_watch(self, now: datetime) -> None:
        """Every few seconds, report absent agents, write the heartbeat and fail overdue runs."""
        if self.pulse.is_due(now):
            is_steady = now - self.steady_since >= min(SETTLING_IN, longest_wait())
            self.is_giving_up = report_absences(now) and is_steady
            if self.calls.is_responsive():
                self.pulse.beat(now)
        if self.is_giving_up:
            self.is_giving_up = bool(give_up_waiting(now))

    def _tend_ping(self, now: datetime) -> datetime:
        """Send the dead-man ping if it is due, and return when to check again."""
        look_every = timedelta(seconds=settings.WAKEFUL_PING_SECONDS / 10)
        if abs(now - self.ping_looked_at) >= look_every:
            self.ping_looked_at = now
            if is_time_to_ping(now):
                self.calls.start_aside(ping())
        return self.ping_looked_at + look_every


def help_to_fire(now: datetime) -> bool:
    """Help the poller to fire a burst, and return whether there was one.

    One process can use only one core. SQLite has one writer at a time, so there this does nothing.
    """
    if connection.vendor != "postgresql" or not due_beyond(now, count=BATCH_SIZE):
        return False
    deadline = time.monotonic() + HELP_SECONDS
    while fire_due(clock.checked_now()) == BATCH_SIZE and time.monotonic() < deadline:
        pass
    return True

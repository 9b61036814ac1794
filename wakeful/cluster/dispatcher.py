"""Leases executions, has their runners call the agents, and records what comes of it."""

import logging
import time
from contextlib import suppress
from datetime import datetime, timedelta

from django.conf import settings
from django.db import DatabaseError

from wakeful.cluster.bursts import help_to_fire
from wakeful.cluster.calls import Calls
from wakeful.cluster.loop import DATABASE_TROUBLE, IDLE, Loop
from wakeful.cluster.ping import is_time_to_ping, ping
from wakeful.cluster.runners import runner_of
from wakeful.conversations.executions import leases
from wakeful.conversations.executions.briefs import briefs_for
from wakeful.conversations.executions.hooks import hooks_of
from wakeful.conversations.executions.results import attempts_held
from wakeful.conversations.keyed import remove_workspace_if_erased
from wakeful.conversations.models import Execution
from wakeful.conversations.signals import dispatchers
from wakeful.db import clock
from wakeful.db.threads import in_thread
from wakeful.runners.base import Runner
from wakeful.runners.brief import Brief
from wakeful.runners.outcomes import Failed, Lost, Outcome, Reply
from wakeful.workspace.runs import reap, settle_all

logger = logging.getLogger(__name__)

LEASE_AT_ONCE = 16
"""So that the first of a burst need not wait for the last, and the other workers get a share."""


class Dispatcher(Loop):
    """Only its own thread holds a connection to the database."""

    bell = dispatchers

    def __init__(self) -> None:
        super().__init__()
        self.calls: Calls[Execution, Outcome] = Calls(self.woken.set)
        self.renew_every = timedelta(seconds=settings.WAKEFUL_LEASE_SECONDS / 4)
        self.renewed_at = self.ping_looked_at = self.expected_by = clock.now()
        self.has_stalled = False

    def step(self, now: datetime) -> datetime:
        # What held this dispatcher up, such as sleep or a full disk, may have held up the others.
        if self.has_stalled or now - self.expected_by > self.renew_every:
            leases.prolong_all(now)
            self.expected_by = now
        try:
            self.has_stalled, again_at = False, self._dispatch(now)
        except DATABASE_TROUBLE:
            self.has_stalled = True
            raise
        self.expected_by = max(now, again_at)
        return again_at

    def _dispatch(self, now: datetime) -> datetime:
        began = now
        if help_to_fire(now):
            now = clock.now()
        self._tend_calls(now)
        room = min(settings.WAKEFUL_WORKER_CAPACITY - len(self.calls), LEASE_AT_ONCE)
        started = leases.lease(room, now)
        if len(started) == LEASE_AT_ONCE:
            dispatchers.ring()
        for attempt, brief in zip(started, briefs_for(started, now), strict=True):
            self.calls.start(attempt, _run(attempt, runner_of(attempt), brief))
        look_at = leases.next_look(now)
        if look_at and look_at <= now:
            reap(began)  # A stall since then would make every lease look lost.
        if settings.WAKEFUL_PING_URL:
            look_at = min(filter(None, [look_at, self._tend_ping(now)]))
        if len(started) == LEASE_AT_ONCE:
            return now
        again_at = now + (min(self.renew_every, IDLE) if self.calls else IDLE)
        return min(again_at, look_at or again_at)

    def finish(self) -> None:
        """Give the calls a moment to end, and hand back those that don't."""
        try:
            deadline = time.monotonic() + settings.WAKEFUL_DRAIN_SECONDS
            while self.calls and time.monotonic() < deadline:
                time.sleep(0.05)
                self._tend_calls(clock.now())
        finally:
            self.calls.close()
        lost = Lost("Its worker was stopped.")
        settle_all([(attempt, lost) for attempt in self.calls.under_way.values()], clock.now())
        dispatchers.ring()

    def _tend_ping(self, now: datetime) -> datetime:
        """When to look again."""
        look_every = timedelta(seconds=settings.WAKEFUL_PING_SECONDS / 10)
        if abs(now - self.ping_looked_at) >= look_every:
            self.ping_looked_at = now
            if is_time_to_ping(now):
                self.calls.start_aside(ping())
        return self.ping_looked_at + look_every

    def _tend_calls(self, now: datetime) -> None:
        self.calls.collect(lambda results: settle_all(results, now))
        if not (attempts := list(self.calls.under_way.values())):
            return
        if not timedelta() <= now - self.renewed_at < self.renew_every:
            leases.renew(attempts, now)
            self.renewed_at = now
        held = attempts_held(attempts)
        self.calls.cancel(lambda attempt: (attempt.pk, attempt.attempt) not in held)


async def _run(attempt: Execution, runner: Runner, brief: Brief) -> Outcome:
    hooks = hooks_of(attempt)
    try:
        await hooks.before(attempt)
        outcome = await runner.call(brief)
        return await hooks.after(attempt, outcome) if isinstance(outcome, Reply) else outcome
    except Exception as error:
        logger.exception("The hooks of %s raised", attempt)
        return Failed(
            f"Wakeful raised {type(error).__name__}; the log has the cause.", is_final=True
        )
    finally:
        if attempt.conversation_key and attempt.workspace.exists():
            with suppress(DatabaseError, OSError):  # Retention then removes it.
                await in_thread(lambda: remove_workspace_if_erased(attempt.conversation_id))

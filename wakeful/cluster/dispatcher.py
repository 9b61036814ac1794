"""Leases executions, has their runners call the agents, and records what comes of it."""

import asyncio
import time
from concurrent.futures import Future, wait
from dataclasses import dataclass
from datetime import datetime, timedelta
from threading import Thread

from django.conf import settings
from django.utils import timezone

from wakeful.cluster.loop import Loop
from wakeful.cluster.runners import runner_of
from wakeful.conversations import leases
from wakeful.conversations.briefs import brief_for
from wakeful.conversations.models import Execution
from wakeful.conversations.results import settle
from wakeful.conversations.signals import dispatchers
from wakeful.runners.http import close_shared_client
from wakeful.runners.outcomes import Lost, Outcome

IDLE = timedelta(seconds=5)
"""The longest sleep, in case a ring is missed."""
LEASE_AT_ONCE = 32
"""So that the first of a burst need not wait for the last, and the other workers get a share."""


@dataclass(frozen=True)
class Call:
    attempt: Execution
    outcome: Future[Outcome]


class Dispatcher(Loop):
    """Only its own thread uses the database. The calls wait together on one event loop."""

    bell = dispatchers

    def __init__(self) -> None:
        super().__init__()
        self.calls: list[Call] = []
        self.renew_every = timedelta(seconds=settings.WAKEFUL_LEASE_SECONDS / 4)
        self.renewed_at = timezone.now()
        self.event_loop = asyncio.new_event_loop()
        self._caller = Thread(target=self.event_loop.run_forever, daemon=True)
        self._caller.start()

    def step(self, now: datetime) -> datetime:
        self._tend_calls(now)
        look_at = leases.next_look(now)
        if look_at and look_at <= now:
            leases.reap(now)
        room = min(settings.WAKEFUL_WORKER_CAPACITY - len(self.calls), LEASE_AT_ONCE)
        started = leases.lease(room, now)
        for attempt in started:
            self._call(attempt, now)
        if len(started) == LEASE_AT_ONCE:
            return now
        again_at = now + (min(self.renew_every, IDLE) if self.calls else IDLE)
        return min(again_at, look_at or again_at)

    def finish(self) -> None:
        """Give the calls a moment to end, and hand back those that don't."""
        try:
            deadline = time.monotonic() + settings.WAKEFUL_DRAIN_SECONDS
            while self.calls and time.monotonic() < deadline:
                wait([call.outcome for call in self.calls], timeout=0.1)
                self._tend_calls(timezone.now())
        finally:
            asyncio.run_coroutine_threadsafe(_end_other_tasks(), self.event_loop).result()
            self.event_loop.call_soon_threadsafe(self.event_loop.stop)
            self._caller.join()
            self.event_loop.close()
        for call in self.calls:
            settle(call.attempt, Lost("Its worker was stopped."), timezone.now())
        dispatchers.ring()

    def _call(self, attempt: Execution, now: datetime) -> None:
        calling = runner_of(attempt).call(brief_for(attempt, now))
        outcome = asyncio.run_coroutine_threadsafe(calling, self.event_loop)
        outcome.add_done_callback(lambda _: self.woken.set())
        self.calls.append(Call(attempt, outcome))

    def _tend_calls(self, now: datetime) -> None:
        for call in [call for call in self.calls if call.outcome.done()]:
            # Forgotten only once recorded: a result outlasts an outage of the database.
            settle(call.attempt, call.outcome.result(), now)
            self.calls.remove(call)
        if not self.calls:
            return
        attempts = [call.attempt for call in self.calls]
        if not timedelta() <= now - self.renewed_at < self.renew_every:
            leases.renew(attempts, now)
            self.renewed_at = now
        held = leases.still_held(attempts)
        for call in [c for c in self.calls if (c.attempt.pk, c.attempt.attempt) not in held]:
            call.outcome.cancel()
            self.calls.remove(call)


async def _end_other_tasks() -> None:
    tasks = asyncio.all_tasks() - {asyncio.current_task()}
    for task in tasks:
        task.cancel()
    await asyncio.gather(*tasks, return_exceptions=True)
    await close_shared_client()

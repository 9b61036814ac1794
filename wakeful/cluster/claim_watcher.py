"""Watches for runs on behalf of all the workers that wait in one web server."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta
from threading import Lock

from wakeful.accounts.models import Agent
from wakeful.cluster.loop import IDLE, Loop
from wakeful.conversations.signals import dispatchers
from wakeful.runs.claim import can_start

LOOK_EVERY = timedelta(seconds=1)
"""The watcher also polls, since nothing notifies it when a usage limit ends."""


class ClaimWatcher(Loop):
    notifier = dispatchers

    def __init__(self) -> None:
        super().__init__()
        self._waiting: dict[Callable[[], object], int] = {}
        self._lock = Lock()

    @contextmanager
    def watching(self, agent_id: int, on_work: Callable[[], object]) -> Iterator[None]:
        with self._lock:
            self._waiting[on_work] = agent_id
        self.woken.set()
        try:
            yield
        finally:
            with self._lock:
                del self._waiting[on_work]

    def step(self, now: datetime) -> datetime:
        """Wake each agent's longest-waiting worker if a run can start.

        One is enough, since that worker's claim triggers another step.
        """
        with self._lock:
            first = {agent_id: on_work for on_work, agent_id in reversed(self._waiting.items())}
        for agent in Agent.objects.filter(pk__in=first):
            if can_start(agent, now):
                first[agent.pk]()
        return now + (LOOK_EVERY if first else IDLE)

    def finish(self) -> None:
        """Do nothing, since the watcher holds no work to hand back."""

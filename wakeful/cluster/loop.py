"""A thread that repeats one step, sleeps between steps, and wakes when it is notified."""

import logging
import os
import socket
from abc import ABC, abstractmethod
from datetime import datetime, timedelta
from threading import Event, Thread

from django.db import connection

from wakeful.db import clock
from wakeful.db.faults import is_outage
from wakeful.db.notifiers import Notifier
from wakeful.wakeups.models import Heartbeat, Role
from wakeful.wakeups.models.heartbeat import STALE_AFTER, STOPPED

logger = logging.getLogger(__name__)

PAUSE_AFTER_ERROR = 0.5
IDLE = timedelta(seconds=20)
"""The longest sleep, in case a notification is missed."""


class Loop(ABC):
    notifier: Notifier

    def __init__(self) -> None:
        self.woken, self.stopping = Event(), Event()
        self._name = type(self).__name__.lower()
        self._threads = [Thread(target=job, daemon=True) for job in (self._run, self._listen)]

    @abstractmethod
    def step(self, now: datetime) -> datetime:
        """Do what is due, and return the latest time at which to be called again."""

    @abstractmethod
    def finish(self) -> None:
        """Clean up, just before the thread ends."""

    def start(self) -> None:
        for thread in self._threads:
            thread.start()

    def stop(self) -> None:
        self.stopping.set()
        self.woken.set()
        for thread in self._threads:
            thread.join()

    def _run(self) -> None:
        while not self.stopping.is_set():
            # Clear the flag first, so that a notification during the step triggers another.
            self.woken.clear()
            try:
                again_at = self.step(clock.checked_now())
            except Exception as error:
                self._recover_from(error)
            else:
                if not self.stopping.is_set():
                    self.woken.wait((again_at - clock.now()).total_seconds())
        try:
            self.finish()
        except Exception as error:
            self._recover_from(error)
        connection.close()

    def _listen(self) -> None:
        self.notifier.listen(self.woken.set, self.stopping)

    def _recover_from(self, error: Exception) -> None:
        is_expected = is_outage(error)
        summary = str(error).partition("\n")[0]
        logger.error("The %s will try again: %s", self._name, summary, exc_info=not is_expected)
        connection.close()
        self.stopping.wait(PAUSE_AFTER_ERROR)


class Pulse:
    """Writes a loop's heartbeat. A loop beats only after a step that has worked."""

    def __init__(self, role: Role) -> None:
        self.role, self.name = role, f"{role} {socket.gethostname()}:{os.getpid()}"
        self.every = STALE_AFTER[role] / 3
        self.last: datetime | None = None

    def is_due(self, now: datetime) -> bool:
        return self.last is None or not timedelta() <= now - self.last < self.every

    def next_after(self, now: datetime) -> datetime:
        return now + self.every if self.last is None or self.is_due(now) else self.last + self.every

    def beat(self, now: datetime) -> None:
        if not Heartbeat.objects.filter(name=self.name).update(seen_at=now, role=self.role):
            roles = [self.role, STOPPED] if self.role == Role.POLLER else [self.role]
            Heartbeat.objects.filter(role__in=roles, seen_at__lt=now - 3 * self.every).delete()
            Heartbeat.objects.create(name=self.name, role=self.role, seen_at=now)
        self.last = now

    def stop(self) -> None:
        its_row = Heartbeat.objects.filter(name=self.name)
        if self.role == Role.POLLER:
            its_row.update(role=STOPPED)
        else:
            its_row.delete()

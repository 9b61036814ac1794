"""A thread that repeats one step, sleeps between steps, and wakes when its bell rings."""

import logging
from abc import ABC, abstractmethod
from datetime import datetime, timedelta
from threading import Event, Thread

from django.db import InterfaceError, InternalError, OperationalError, connection

from wakeful.db import clock
from wakeful.db.bells import Bell

logger = logging.getLogger(__name__)

DATABASE_TROUBLE = OperationalError, InternalError, InterfaceError
PAUSE_AFTER_ERROR = 0.5
IDLE = timedelta(seconds=20)
"""The longest sleep, in case a ring is missed."""


class Loop(ABC):
    bell: Bell

    def __init__(self) -> None:
        self.woken, self.stopping = Event(), Event()
        self._name = type(self).__name__.lower()
        self._threads = [Thread(target=job, daemon=True) for job in (self._run, self._listen)]

    @abstractmethod
    def step(self, now: datetime) -> datetime:
        """Do what is due, and say when to be called again at the latest."""

    @abstractmethod
    def finish(self) -> None:
        """The last step."""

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
            # Cleared first, so that a ring during the step leads to another.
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
        self.bell.listen(self.woken.set, self.stopping)

    def _recover_from(self, error: Exception) -> None:
        is_expected = isinstance(error, DATABASE_TROUBLE)
        summary = str(error).partition("\n")[0]
        logger.error("The %s will try again: %s", self._name, summary, exc_info=not is_expected)
        connection.close()
        self.stopping.wait(PAUSE_AFTER_ERROR)

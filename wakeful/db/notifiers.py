"""Notifications between processes that there is work, so that none has to poll a table."""

import logging
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from selectors import EVENT_READ, DefaultSelector
from threading import Event

from django.db import connection

logger = logging.getLogger(__name__)

SQLITE_CHECK_SECONDS = 0.02
PAUSE_AFTER_ERROR = 0.5


@dataclass(frozen=True)
class Notifier:
    channel: str

    def notify(self) -> None:
        """Wake the listeners at the commit. On SQLite, every commit wakes every listener."""
        if connection.vendor == "postgresql":
            with connection.cursor() as cursor:
                cursor.execute(f"NOTIFY {self.channel}")

    def listen(self, wake: Callable[[], object], stop: Event) -> None:
        """Block this thread, and call `wake` at each notification and after each reconnect."""
        while not stop.is_set():
            try:
                connection.ensure_connection()
                is_postgres = connection.vendor == "postgresql"
                for _ in self._notifications(stop) if is_postgres else _commits(stop):
                    wake()
            except Exception as error:
                logger.debug("Can't listen to %s: %s", self.channel, error)
                stop.wait(PAUSE_AFTER_ERROR)
            connection.close()

    def _notifications(self, stop: Event) -> Iterator[None]:
        database = connection.connection
        database.execute(f"LISTEN {self.channel}")
        yield
        # The waiting is done here, since psycopg's own wakes ten times a second.
        with DefaultSelector() as selector:
            selector.register(database, EVENT_READ)
            while not stop.is_set():
                if selector.select(timeout=1) and list(database.notifies(timeout=0)):
                    yield


def _commits(stop: Event) -> Iterator[None]:
    database, seen = connection.connection, None
    while not stop.wait(SQLITE_CHECK_SECONDS):
        if (version := database.execute("PRAGMA data_version").fetchone()) != seen:
            seen = version
            yield

"""The poller, which sleeps until a wake-up is due and fires it. It runs in django-q2's pusher."""

import logging
import time
from datetime import datetime, timedelta
from multiprocessing.util import Finalize
from typing import Any

from django.db import Error, connection, transaction
from django.db.models import Count
from django_q.brokers.orm import ORM

from wakeful.cluster.loop import Loop, Pulse
from wakeful.db import clock
from wakeful.runs.pausing import release_stragglers
from wakeful.wakeups.firing.batch import fire_due
from wakeful.wakeups.firing.misses import report_misses
from wakeful.wakeups.models import HELD_WHILE, Role, Wakeup
from wakeful.wakeups.models.heartbeat import LEAST_DOWNTIME, note_downtime
from wakeful.wakeups.queries import next_look
from wakeful.wakeups.signals import pollers

logger = logging.getLogger(__name__)

COUNT_HOLDS_EVERY = timedelta(seconds=15)
REPEAT_HOLDS_EVERY = timedelta(minutes=5)
HEAD_START = timedelta(milliseconds=30)
"""A batch is written this long before it is due, and committed when it is due."""
BREATH = timedelta(milliseconds=20)
"""The pause when another poller holds the due rows."""


class Poller(Loop):
    notifier = pollers

    def __init__(self) -> None:
        super().__init__()
        self.pulse = Pulse(Role.POLLER)
        self.holds: dict[tuple[str, str], int] = {}
        self.holds_counted_at: datetime | None = None
        self.holds_logged_at: datetime | None = None

    def step(self, now: datetime) -> datetime:
        if not self.pulse.last or now - self.pulse.last > LEAST_DOWNTIME:
            note_downtime(now)
        again_at = self._fire(now)
        # The heartbeat comes after firing, so that a poller that can't fire doesn't look alive.
        if self.pulse.is_due(now):
            self.pulse.beat(now)
        if self.holds_counted_at is None or abs(now - self.holds_counted_at) >= COUNT_HOLDS_EVERY:
            self._log_holds(now)
            report_misses(now)
            release_stragglers(now)
        next_beat = self.pulse.next_after(now)
        return min(again_at or next_beat, next_beat)

    def finish(self) -> None:
        self.pulse.stop()

    def _fire(self, now: datetime) -> datetime | None:
        look_at = next_look(now)
        # On SQLite, a head start would keep every other writer waiting.
        head_start = HEAD_START if connection.vendor == "postgresql" else timedelta()
        if look_at is None or look_at - head_start > now:
            return look_at and look_at - head_start
        with transaction.atomic():
            handled = fire_due(max(now, look_at))
            if look_at > now and not _has_waited_until(look_at):
                transaction.set_rollback(True)
        return now if handled else now + BREATH

    def _log_holds(self, now: datetime) -> None:
        """Log the holds when their counts change, and now and then while they don't."""
        self.holds_counted_at = now
        held = Wakeup.objects.exclude(hold="").order_by().values_list("kind", "hold")
        holds = {(kind, hold): count for kind, hold, count in held.annotate(Count("kind"))}
        if holds != self.holds or now - (self.holds_logged_at or now) >= REPEAT_HOLDS_EVERY:
            self.holds, self.holds_logged_at = holds, now
            for (kind, hold), count in holds.items():
                logger.warning("%d %s(s) held: %s.", count, kind, HELD_WHILE[hold])


def _has_waited_until(instant: datetime) -> bool:
    """Sleep until the instant. Return False if the clock was set back, to unlock the batch."""
    while (left := instant - clock.checked_now()) > timedelta():
        if left > 2 * HEAD_START:
            return False
        time.sleep(left.total_seconds())
    return True


class PollingBroker(ORM):  # type: ignore[misc]
    """The ORM broker, which also starts the poller in the cluster's pusher process.

    There the poller keeps firing while workers are busy or dead, and is restarted if the pusher
    dies.
    """

    poller: Poller | None = None

    def dequeue(self) -> Any:
        # The poller can't start in __init__, which runs before the fork and in every process.
        if self.poller is None:
            # Django would otherwise reconnect at each poll.
            connection.settings_dict["CONN_MAX_AGE"] = None
            self.poller = Poller()
            self.poller.start()
            Finalize(None, self.poller.stop, exitpriority=100)
        try:
            return super().dequeue()
        except Error:
            # Raising would end the pusher and its poller. The poller logs the error itself.
            connection.close()
            time.sleep(1)
            return None

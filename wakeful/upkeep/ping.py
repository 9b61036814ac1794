"""The dead-man ping, which is sent only while wake-ups fire and runs are dispatched on time."""

import logging
from datetime import datetime, timedelta

from django.conf import settings

from wakeful.conversations.models import Execution
from wakeful.notifications.outbox import is_first_in
from wakeful.runners.probes import Broken, Probe
from wakeful.wakeups.models import Wakeup
from wakeful.wakeups.queries import is_polled

logger = logging.getLogger(__name__)

BEHIND = timedelta(minutes=1)
TIMEOUT_SECONDS = 10


def overdue_runs(now: datetime) -> int:
    """Count the runs whose lease or wait ended over a minute ago, and that nobody has handled."""
    unfinished = Execution.objects.running(), Execution.objects.put_off()
    return sum(runs.filter(look_at__lt=now - BEHIND).count() for runs in unfinished)


def is_time_to_ping(now: datetime) -> bool:
    """True if a ping is due, and firing and runs are on time.

    The dispatcher's own health needs no check, since it calls this only after a successful step.
    """
    if not is_polled(now) or Wakeup.objects.all().due(now - BEHIND).exists() or overdue_runs(now):
        return False
    return is_first_in(timedelta(seconds=settings.WAKEFUL_PING_SECONDS), "ping", now)


async def ping() -> None:
    """Send the ping. It uses the event loop that calls agents, which proves that the loop works."""
    probe = Probe((), settings.WAKEFUL_PING_URL, settings.WAKEFUL_HOME, TIMEOUT_SECONDS)
    try:
        is_known, _ = await probe.ask()
        if not is_known:
            raise Broken("it knows no such address.")
    except Broken as error:
        logger.warning("The ping to WAKEFUL_PING_URL failed: %s", error)

"""A ping to an operator's dead-man URL, which raises the alarm when the pings stop."""

import logging
from datetime import datetime, timedelta

from django.conf import settings

from wakeful.notifications.outbox import is_first_in
from wakeful.runners.probes import Broken, Probe
from wakeful.wakeups.models import Wakeup
from wakeful.wakeups.queries import is_polled

logger = logging.getLogger(__name__)

BEHIND = timedelta(minutes=1)
SECONDS = 10


def is_time_to_ping(now: datetime) -> bool:
    """A dispatcher asks after a step that has worked. So this need only vouch for the poller."""
    if not is_polled(now) or Wakeup.objects.all().due(now - BEHIND).exists():
        return False
    return is_first_in(timedelta(seconds=settings.WAKEFUL_PING_SECONDS), "ping", now)


async def ping() -> None:
    """It goes by the event loop that calls the agents, and so proves that too."""
    probe = Probe((), settings.WAKEFUL_PING_URL, settings.WAKEFUL_HOME, SECONDS)
    try:
        is_known, _ = await probe.ask()
        if not is_known:
            raise Broken("it knows no such address.")
    except Broken as error:
        logger.warning("The ping to WAKEFUL_PING_URL failed: %s", error)

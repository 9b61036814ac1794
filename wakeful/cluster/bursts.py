"""In a burst the workers fire too, since one process can use only one core."""

import time
from datetime import datetime

from django.db import connection

from wakeful.db import clock
from wakeful.wakeups.firing.batch import BATCH_SIZE, fire_due
from wakeful.wakeups.queries import due_beyond

LONGEST_SECONDS = 1
"""Then executions have their turn."""


def help_to_fire(now: datetime) -> bool:
    """Whether there was a burst. SQLite has one writer at a time, so there it would be no help."""
    if connection.vendor != "postgresql" or not due_beyond(now, count=BATCH_SIZE):
        return False
    deadline = time.monotonic() + LONGEST_SECONDS
    while fire_due(clock.checked_now()) == BATCH_SIZE and time.monotonic() < deadline:
        pass
    return True

"""In a burst the workers fire too, since one process can use only one core."""

import time
from datetime import datetime
from typing import Any

from django.db import connection
from django.db.models import QuerySet
from django.utils import timezone

from wakeful.db.compiled import compiled
from wakeful.wakeups.firing import BATCH_SIZE, fire_due
from wakeful.wakeups.models import Wakeup

LONGEST_SECONDS = 1
"""Then executions have their turn."""


def help_to_fire(now: datetime) -> bool:
    """Whether there was a burst. SQLite has one writer at a time, so there it would be no help."""
    if connection.vendor != "postgresql" or not _beyond_one_batch(now):
        return False
    deadline = time.monotonic() + LONGEST_SECONDS
    while fire_due(timezone.now()) == BATCH_SIZE and time.monotonic() < deadline:
        pass
    return True


@compiled
def _beyond_one_batch(now: datetime) -> QuerySet[Any, Any]:
    return Wakeup.objects.all().due(now).values_list("look_at")[BATCH_SIZE : BATCH_SIZE + 1]

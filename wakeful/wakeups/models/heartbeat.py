from datetime import datetime, timedelta
from typing import Self

from django.db import models

STALE_AFTER = timedelta(seconds=10)


class HeartbeatQuerySet(models.QuerySet["Heartbeat"]):
    def alive(self, now: datetime) -> Self:
        return self.filter(seen_at__gt=now - STALE_AFTER)


class Heartbeat(models.Model):
    """When a poller last completed a pass."""

    name = models.CharField(primary_key=True, max_length=300, help_text="Its host and process.")
    seen_at = models.DateTimeField()

    objects = HeartbeatQuerySet.as_manager()

    class Meta:
        verbose_name = "cluster"

    def __str__(self) -> str:
        return self.name

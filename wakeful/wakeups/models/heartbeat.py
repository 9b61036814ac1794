from datetime import datetime, timedelta

from django.db import models


class Role(models.TextChoices):
    POLLER = "poller"
    DISPATCHER = "dispatcher"


STALE_AFTER: dict[str, timedelta] = {
    Role.POLLER: timedelta(seconds=10),
    Role.DISPATCHER: timedelta(seconds=15),
}


class HeartbeatQuerySet(models.QuerySet["Heartbeat"]):
    def working(self, now: datetime) -> dict[str, int]:
        """Count the `pollers` and the `dispatchers` whose heartbeats are fresh."""
        beats = self.values_list("role", "seen_at")
        fresh = [role for role, seen_at in beats if now - seen_at < STALE_AFTER[role]]
        return {f"{role}s": fresh.count(role) for role in Role.values}


class Heartbeat(models.Model):
    """When a poller or a dispatcher last completed a step."""

    name = models.CharField(primary_key=True, max_length=300, help_text="Its host and process.")
    role = models.CharField(max_length=16, choices=Role, default=Role.POLLER.value)
    seen_at = models.DateTimeField()

    objects = HeartbeatQuerySet.as_manager()

    class Meta:
        verbose_name = "cluster"

    def __str__(self) -> str:
        return self.name

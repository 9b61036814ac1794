"""The heartbeats of pollers and dispatchers, and the periods in which no poller ran."""

from datetime import UTC, datetime, timedelta, tzinfo

from django.db import models

from wakeful.words import in_words


class Role(models.TextChoices):
    POLLER = "poller"
    DISPATCHER = "dispatcher"


STOPPED = "stopped"
"""The role of a poller that has stopped. Its row tells the next one when the downtime began."""
LEAST_DOWNTIME = timedelta(seconds=30)

STALE_AFTER: dict[str, timedelta] = {
    Role.POLLER: timedelta(seconds=10),
    Role.DISPATCHER: timedelta(seconds=15),
}


class HeartbeatQuerySet(models.QuerySet["Heartbeat"]):
    def working(self, now: datetime) -> dict[str, int]:
        """Count the `pollers` and the `dispatchers` whose heartbeats are fresh."""
        beats = self.exclude(role=STOPPED).values_list("role", "seen_at")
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


class Downtime(models.Model):
    """A period in which no poller ran: Wakeful was stopped, asleep or without a database."""

    began_at = models.DateTimeField(unique=True)
    ended_at = models.DateTimeField(db_index=True)

    class Meta:
        ordering = ["began_at"]

    def __str__(self) -> str:
        return self.in_words(UTC)

    def in_words(self, zone: tzinfo) -> str:
        began, ended = (in_words(each, zone) for each in (self.began_at, self.ended_at))
        return f"Wakeful was not running from {began} to {ended}."


def note_downtime(now: datetime) -> None:
    """Record any downtime since the last poller's heartbeat.

    A poller calls this before it fires again, so that missed runs can name their cause.
    """
    pollers = Heartbeat.objects.filter(role__in=[Role.POLLER, STOPPED])
    last = pollers.aggregate(last=models.Max("seen_at"))["last"]
    if last and now - last > LEAST_DOWNTIME:
        Downtime.objects.update_or_create(began_at=last, defaults={"ended_at": now})

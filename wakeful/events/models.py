from typing import Any, Self

from django.db import models
from django.db.models import Q

from wakeful import exact_json
from wakeful.accounts.models import Principal
from wakeful.conversations.models import Conversation
from wakeful.db.ids import IdField, ordered_id


def new_event_id() -> str:
    return ordered_id("evt")


class Source(models.Model):
    """A service that sends events to a secret address. The events' names begin with its name."""

    class Kind(models.TextChoices):
        GITHUB = "github", "GitHub"
        GITLAB = "gitlab", "GitLab"
        STANDARD = "standard", "Standard Webhooks"
        PLAIN = "plain", "Plain JSON"

    name = models.CharField(max_length=64, unique=True)
    kind = models.CharField(max_length=16, choices=Kind)
    digest = models.CharField(max_length=64, unique=True, help_text="Of the secret in its address.")
    secret = models.CharField(max_length=200, blank=True, help_text="For signatures.")
    conversations = models.ManyToManyField(Conversation, related_name="sources", blank=True)
    created_at = models.DateTimeField()

    class Meta:
        ordering = ["name"]

    def __str__(self) -> str:
        return self.name


class EventQuerySet(models.QuerySet["Event"]):
    def heard_in(self, conversations: models.QuerySet[Conversation]) -> Self:
        heard = Event.conversations.through.objects.filter(
            conversation__in=conversations.order_by()
        )
        return self.filter(pk__in=heard.values("event"))


class Event(models.Model):
    """Something that has happened, which wake-ups may be waiting for."""

    id = IdField(primary_key=True, default=new_event_id, editable=False)
    name = models.CharField(max_length=200)
    body = models.TextField(help_text="Its data as JSON. PostgreSQL's own type refuses some JSON.")
    size = models.PositiveIntegerField(help_text="Of its body, in characters.")
    conversations = models.ManyToManyField(Conversation, related_name="events", db_constraint=False)
    source = models.ForeignKey(Source, models.SET_NULL, null=True, related_name="events")
    author = models.ForeignKey(
        Principal, models.PROTECT, null=True, related_name="+", db_index=False
    )
    sent_as = models.CharField(max_length=200, null=True, help_text="Its sender's own id for it.")
    digest = models.CharField(max_length=64, null=True, help_text="A repeat has the same.")
    depth = models.PositiveIntegerField(default=0, help_text="Wake-ups since a person last acted.")
    matched = models.JSONField(default=list, help_text="The ids of the wake-ups that it matched.")
    received_at = models.DateTimeField()

    objects = EventQuerySet.as_manager()

    allowed_tools: list[str] | None = None
    """The allowed tools of the run that sent the event. Not a column: the wake-ups store it."""
    from_outside = False
    """True if the event came from a source, or from a run that a source caused. Not a column."""

    class Meta:
        ordering = ["-id"]
        indexes = [models.Index(name="event_by_name", fields=["name", "id"])]
        constraints = [
            models.UniqueConstraint(
                name="each_delivery_once", fields=["digest"], condition=Q(digest__isnull=False)
            ),
        ]

    def __str__(self) -> str:
        return self.id

    @property
    def data(self) -> Any:
        return exact_json.loads(self.body)

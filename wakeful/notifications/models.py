"""Channels, the notifications that are sent to them, and the throttle on repeated alerts."""

from django.db import models

from wakeful.accounts.models import Principal
from wakeful.conversations.models import Conversation
from wakeful.db.ids import IdField, OptionalIdField, ordered_id

FAILING_AFTER = 3


def new_notification_id() -> str:
    return ordered_id("not")


class Channel(models.Model):
    """An address that receives the alerts of one person, or of one conversation."""

    person = models.ForeignKey(Principal, models.CASCADE, null=True, related_name="channels")
    conversation = models.ForeignKey(
        Conversation, models.CASCADE, null=True, related_name="channels"
    )
    url = models.CharField("URL", max_length=2000, help_text="An Apprise URL. It is a secret.")
    failures = models.PositiveIntegerField(default=0, help_text="Attempts in a row that failed.")
    failing_since = models.DateTimeField(null=True)
    last_sent_at = models.DateTimeField(null=True)

    class Meta:
        ordering = ["id"]
        constraints = [
            models.CheckConstraint(
                name="channel_is_a_persons_or_a_conversations",
                condition=models.Q(person=None) ^ models.Q(conversation=None),
            )
        ]

    def __str__(self) -> str:
        return f"{self.service} for {self.person or self.conversation}"

    @property
    def keeps_failing(self) -> bool:
        return self.failures >= FAILING_AFTER

    @property
    def state(self) -> str:
        if self.failing_since:
            return f"failing since {self.failing_since:%Y-%m-%d %H:%M} UTC"
        return "working" if self.last_sent_at else "not tried yet"

    @property
    def service(self) -> str:
        return self.url.partition(":")[0][:30]


class Notification(models.Model):
    """One alert for one channel. Unsent rows are an outbox, written in their message's commit."""

    id = IdField(primary_key=True, default=new_notification_id, editable=False)
    channel = models.ForeignKey(Channel, models.CASCADE, related_name="notifications")
    conversation_id = OptionalIdField(null=True, help_text="It is sent only to a member of this.")
    message_id = OptionalIdField(null=True, help_text="What a reply from a chat would answer.")
    buttons = models.JSONField(default=list)
    title = models.CharField(max_length=250)
    body = models.TextField()
    footer = models.TextField(blank=True, help_text="It has the link, so the body is cut first.")
    severity = models.CharField(max_length=8, default="info")
    finding_of = OptionalIdField(null=True, help_text="Its wake-up, while that finding stands.")
    finding = models.CharField(max_length=100, blank=True, help_text="Its agent, and a digest.")
    is_of_a_change = models.BooleanField(
        default=False, db_default=False, help_text="Those that wait together are sent as one."
    )
    created_at = models.DateTimeField()
    attempts = models.PositiveIntegerField(default=0)
    try_at = models.DateTimeField(null=True, help_text="None once it is sent, or given up.")
    sent_at = models.DateTimeField(null=True)

    class Meta:
        ordering = ["-id"]
        indexes = [
            models.Index(
                name="notification_outbox",
                fields=["try_at"],
                condition=models.Q(try_at__isnull=False),
            ),
            models.Index(
                name="standing_finding",
                fields=["finding_of"],
                condition=models.Q(finding_of__isnull=False),
            ),
            models.Index(name="notification_to_erase", fields=["conversation_id"]),
        ]

    def __str__(self) -> str:
        return self.id


class StandingAlert(models.Model):
    """When a throttled alert was last sent."""

    subject = models.CharField(max_length=60, primary_key=True)
    told_at = models.DateTimeField()

    def __str__(self) -> str:
        return self.subject

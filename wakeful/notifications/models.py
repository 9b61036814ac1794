from django.db import models

from wakeful.accounts.models import Principal
from wakeful.db.ids import IdField, OptionalIdField, ordered_id


def new_notification_id() -> str:
    return ordered_id("not")


class Channel(models.Model):
    """One way of reaching a person."""

    person = models.ForeignKey(Principal, models.CASCADE, related_name="channels")
    url = models.CharField("URL", max_length=2000, help_text="An Apprise URL. It is a secret.")

    class Meta:
        ordering = ["id"]

    def __str__(self) -> str:
        return f"{self.service} for {self.person}"

    @property
    def service(self) -> str:
        return self.url.partition(":")[0]


class Notification(models.Model):
    """The unsent rows are an outbox, written with the message that they tell of."""

    id = IdField(primary_key=True, default=new_notification_id, editable=False)
    channel = models.ForeignKey(Channel, models.CASCADE, related_name="notifications")
    conversation_id = OptionalIdField(null=True, help_text="It is sent only to a member of this.")
    title = models.CharField(max_length=250)
    body = models.TextField()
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
            )
        ]

    def __str__(self) -> str:
        return self.id


class StandingAlert(models.Model):
    """When the owner was last told of a trouble that many users can meet at once."""

    subject = models.CharField(max_length=60, primary_key=True)
    told_at = models.DateTimeField()

    def __str__(self) -> str:
        return self.subject

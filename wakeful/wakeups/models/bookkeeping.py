"""Small tables that operations and firing keep beside the wake-ups."""

from django.db import models

from wakeful.accounts.models import Agent, Principal
from wakeful.db.ids import IdField, OptionalIdField
from wakeful.wakeups.models.wakeup import Wakeup


class AppliedTable(models.Model):
    """A record of the table that `wakeful apply` last applied to a wake-up."""

    wakeup = models.OneToOneField(Wakeup, models.CASCADE, primary_key=True, related_name="applied")
    digest = models.CharField(max_length=64, db_index=True)
    group = models.CharField(max_length=100, default="", help_text="As its file named it.")
    applied_at = models.DateTimeField()
    made_it = models.BooleanField(
        help_text="If not, the wake-up was there before: it is not pruned."
    )

    def __str__(self) -> str:
        return self.wakeup_id


class IdempotencyKey(models.Model):
    """The key and result of a create request, so that a retry gets the same answer."""

    principal = models.ForeignKey(Principal, models.CASCADE, related_name="+", db_index=False)
    key = models.CharField(max_length=255)
    fingerprint = models.CharField(max_length=64, help_text="A hash of what was asked for.")
    wakeup = models.ForeignKey(Wakeup, models.CASCADE, null=True, related_name="+")
    notes = models.JSONField(default=list, help_text="The warnings of the first answer.")
    results = models.JSONField(null=True, help_text="Of a batch: each item's id, or its error.")
    created_at = models.DateTimeField()

    class Meta:
        constraints = [
            models.UniqueConstraint(name="idempotency_key_once", fields=["principal", "key"])
        ]

    def __str__(self) -> str:
        return self.key


class LeaderEnding(models.Model):
    """A note that a leader (a wake-up that others follow), or one of its runs, has ended.

    The poller passes it on to the followers, because the transaction that ended the leader could
    not lock them without breaking the lock order.
    """

    wakeup_id = IdField()
    message_id = OptionalIdField(null=True, help_text="Set if a run of this message has ended.")

    class Meta:
        ordering = ["id"]

    def __str__(self) -> str:
        return self.wakeup_id


class PendingCount(models.Model):
    """An upper bound on the active wake-ups in an agent's keyed conversations.

    Each create raises it. The wake-ups are really counted only when it reaches the agent's cap.
    """

    agent = models.OneToOneField(Agent, models.CASCADE, primary_key=True, related_name="+")
    at_most = models.PositiveIntegerField(default=0)
    counted_at = models.DateTimeField(null=True)

    def __str__(self) -> str:
        return f"Pending count of {self.agent}"


class Spending(models.Model):
    """What one wake-up, one agent or one of its users has cost on one local day."""

    subject = models.CharField(max_length=40, help_text="A wake-up's id, or agent_ and a number.")
    """A user's subject is the id of their conversation."""
    day = models.DateField()
    usd = models.FloatField("USD", default=0)

    class Meta:
        constraints = [models.UniqueConstraint(name="spending_once", fields=["subject", "day"])]

    def __str__(self) -> str:
        return f"{self.subject} on {self.day}"

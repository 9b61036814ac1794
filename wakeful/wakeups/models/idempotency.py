from django.db import models

from wakeful.accounts.models import Principal
from wakeful.wakeups.models.wakeup import Wakeup


class IdempotencyKey(models.Model):
    """A create that its sender may repeat."""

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

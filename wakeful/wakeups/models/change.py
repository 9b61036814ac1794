from django.db import models

from wakeful.accounts.models import Principal
from wakeful.wakeups.models.wakeup import Wakeup


class Change(models.Model):
    """Who did what to a wake-up after its creation, and when."""

    wakeup = models.ForeignKey(Wakeup, models.CASCADE, related_name="changes")
    actor = models.ForeignKey(
        Principal, models.PROTECT, null=True, related_name="+", help_text="None: Wakeful itself."
    )
    action = models.CharField(max_length=20)
    note = models.TextField(blank=True)
    fields = models.JSONField(default=dict, help_text="Each changed field's `from` and `to`.")
    at = models.DateTimeField()

    class Meta:
        ordering = ["-id"]

    def __str__(self) -> str:
        return f"{self.wakeup_id} {self.action}"

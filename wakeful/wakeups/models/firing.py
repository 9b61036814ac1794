"""A wake-up's history: what became of its due times, and who has changed it."""

from django.db import models

from wakeful.accounts.models import Principal
from wakeful.db.ids import UNCHECKED, IdField, OptionalIdField, ordered_id
from wakeful.wakeups.models.states import Cause
from wakeful.wakeups.models.wakeup import Wakeup


def new_firing_id() -> str:
    return ordered_id("fir")


class Firing(models.Model):
    """One due time of one wake-up, and what became of it."""

    class Outcome(models.TextChoices):
        POSTED = "posted"
        SKIPPED = "skipped"
        MISSED = "missed"
        FAILED = "failed"

    id = IdField(primary_key=True, default=new_firing_id, editable=False)
    wakeup = models.ForeignKey(Wakeup, models.CASCADE, related_name="firings", **UNCHECKED)
    due_at = models.DateTimeField()
    cause = models.CharField(max_length=8, choices=Cause, default=Cause.RULE.value)
    fired_at = models.DateTimeField()
    outcome = models.CharField(max_length=16, choices=Outcome)
    reason = models.TextField(blank=True)
    late = models.BooleanField(default=False)
    count = models.PositiveIntegerField(default=1, help_text="How many due times this stands for.")
    message_id = OptionalIdField(null=True)
    event_id = IdField(blank=True, default="", db_default="", help_text="Set if that is its cause.")
    untold = models.PositiveIntegerField(
        default=0, db_default=0, help_text="Missed times that have not been alerted yet."
    )
    needs_a_look = models.BooleanField(
        default=False, db_default=False, help_text="A miss that nobody has dealt with."
    )

    class Meta:
        ordering = ["-due_at", "-id"]
        indexes = [
            models.Index(name="firing_untold", fields=["id"], condition=models.Q(untold__gt=0)),
            models.Index(
                name="firing_in_inbox", fields=["wakeup"], condition=models.Q(needs_a_look=True)
            ),
            models.Index(
                name="firing_not_posted", fields=["due_at"], condition=~models.Q(outcome="posted")
            ),
        ]
        constraints = [
            # Whatever else goes wrong, this stops a due time from being posted twice.
            models.UniqueConstraint(
                name="each_due_time_once", fields=["wakeup", "due_at", "cause", "event_id"]
            ),
        ]

    def __str__(self) -> str:
        return self.id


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

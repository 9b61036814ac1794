from django.db import models

from wakeful.db.ids import OptionalIdField


class Status(models.TextChoices):
    AWAITING_APPROVAL = "awaiting_approval"
    PENDING = "pending"
    PAUSED = "paused"
    FIRING = "firing"
    FIRED = "fired"
    CANCELLED = "cancelled"
    FAILED = "failed"


ACTIVE = (Status.AWAITING_APPROVAL, Status.PENDING, Status.PAUSED)
"""It may yet fire, so it counts towards caps and can be cancelled."""

ALL = "all"
"""In place of a status, when listing."""


class Cause(models.TextChoices):
    """Where a due time comes from."""

    RULE = "rule"
    MANUAL = "manual"
    SNOOZE = "snooze"
    NAG = "nag"
    RESUME = "resume"


class Progress(models.Model):
    """Where a wake-up stands. A step writes all of these at once, and nothing else."""

    status = models.CharField(max_length=20, choices=Status)
    reason = models.TextField(blank=True, help_text="Why it ended or paused, or is failing.")
    hold = models.CharField(max_length=200, blank=True, help_text="Why it is held.")

    # Due times, which are firings' identities.
    rule_at = models.DateTimeField(null=True, help_text="The rule's next time.")
    extra_at = models.DateTimeField(null=True, help_text="A snooze or a nag.")
    extra_cause = models.CharField(max_length=8, choices=Cause, blank=True)
    extra_depth = models.PositiveIntegerField(default=0)
    run_at = models.DateTimeField(null=True, help_text="When someone said to run it now.")

    due_at = models.DateTimeField(help_text="When it next posts; once it has ended, its last time.")
    look_at = models.DateTimeField(
        null=True, help_text="When the poller looks at it. Holds and retries move this alone."
    )
    gated = models.BooleanField(default=False, help_text="It waits for a worker to ask its gates.")

    runs = models.PositiveIntegerField(default=0, help_text="Times of its rule that were posted.")
    nags = models.PositiveIntegerField(default=0, help_text="Since the last of those.")
    failures = models.PositiveIntegerField(default=0, help_text="Failed tries at this due time.")
    streak = models.PositiveIntegerField(default=0, help_text="Firings in a row that went wrong.")
    last_message_id = OptionalIdField(null=True)
    failed_message_id = OptionalIdField(null=True, help_text="The last whose run failed.")
    check_digest = models.CharField(max_length=64, blank=True, help_text="Of its last output.")

    class Meta:
        abstract = True

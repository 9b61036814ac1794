from django.db import models

from wakeful.timing import Shape, parse_quiet_hours
from wakeful.wakeups.models.precheck import Precheck


class Overlap(models.TextChoices):
    SKIP = "skip"
    ALLOW = "allow"


class QuietMode(models.TextChoices):
    SKIP = "skip"
    HOLD = "hold"


class Options(models.Model):
    """The columns of the options that `wakeups/options.py` declares. Only an edit changes them."""

    name = models.CharField(max_length=100, null=True)
    new_thread = models.BooleanField(default=False)
    until = models.DateTimeField(null=True)
    max_runs = models.PositiveIntegerField(null=True)
    catch_up_seconds = models.PositiveIntegerField(null=True)
    overlap = models.CharField(max_length=8, choices=Overlap, default=Overlap.ALLOW.value)
    quiet_hours = models.CharField(max_length=11, null=True)
    quiet_mode = models.CharField(max_length=8, choices=QuietMode, default=QuietMode.SKIP.value)
    unless_reply = models.JSONField(null=True, help_text="Names; an empty list is any person.")
    nag_seconds = models.PositiveIntegerField(null=True)
    max_nags = models.PositiveIntegerField(null=True)
    notify_only = models.BooleanField(default=False)
    precheck = models.ForeignKey(
        Precheck, models.SET_NULL, null=True, related_name="+", db_index=False, verbose_name="check"
    )
    daily_budget_usd = models.FloatField("daily budget (USD)", null=True)

    class Meta:
        abstract = True

    @property
    def shape(self) -> Shape:
        quiet = parse_quiet_hours(self.quiet_hours) if self.quiet_hours else None
        return Shape(self.until, quiet, self.quiet_mode == QuietMode.HOLD)

    @property
    def repliers(self) -> bool | list[str]:
        """`unless_reply` as it is sent and shown."""
        return self.unless_reply or self.unless_reply is not None

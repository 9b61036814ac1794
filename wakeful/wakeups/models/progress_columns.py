"""The columns that store `Progress`. mypy cannot analyse the two in one module."""

from datetime import datetime
from operator import itemgetter

from django.db import models

from wakeful.db.ids import OptionalIdField
from wakeful.wakeups.models.progress import Progress
from wakeful.wakeups.models.states import Cause, Status, reason_for

_values_of = itemgetter(*Progress._fields)


class ProgressColumns(models.Model):
    """See `Progress` for the meaning of each column."""

    status = models.CharField(max_length=20, choices=Status)
    ending = models.CharField(max_length=20, blank=True)
    pause = models.CharField(max_length=20, blank=True)
    detail = models.TextField(blank=True)
    resume_at = models.DateTimeField(null=True)
    approve_by = models.DateTimeField(null=True)
    proposal = models.JSONField(null=True)

    rule_at = models.DateTimeField(null=True)
    postponed_to = models.DateTimeField(null=True)
    extra_at = models.DateTimeField(null=True)
    extra_cause = models.CharField(max_length=8, choices=Cause, blank=True)
    run_at = models.DateTimeField(null=True)
    run_tools = models.JSONField(null=True)
    extra_depth = models.PositiveIntegerField(default=0)
    extra_tools = models.JSONField(null=True)
    heard = models.JSONField(null=True)
    listens_until = models.DateTimeField(null=True)
    due_at = models.DateTimeField()

    hold = models.CharField(max_length=200, blank=True)
    hold_until = models.DateTimeField(null=True)
    gated = models.BooleanField(default=False)
    gate_until = models.DateTimeField(null=True)
    retry_at = models.DateTimeField(null=True)
    failures = models.PositiveIntegerField(default=0)
    excused_until = models.DateTimeField(null=True)

    runs = models.PositiveIntegerField(default=0, help_text="How many times it has fired.")
    nags = models.PositiveIntegerField(default=0)
    streak = models.PositiveIntegerField(default=0)
    last_message_id = OptionalIdField(null=True)
    failed_message_id = OptionalIdField(null=True)
    check_digest = models.CharField(max_length=64, blank=True)
    findings = models.JSONField(null=True)
    checked_at = models.DateTimeField(null=True)

    look_at = models.DateTimeField(null=True, help_text="Derived, for the poller's index.")

    class Meta:
        abstract = True

    @property
    def progress(self) -> Progress:
        return Progress._make(_values_of(vars(self)))

    @property
    def reason(self) -> str:
        """Why the wake-up has ended, is paused or is failing."""
        return reason_for(self.ending or self.pause, self.detail)

    @property
    def event_at(self) -> datetime | None:
        return self.progress.event_at if self.heard else None

    @property
    def offered_to(self) -> int | None:
        """The person who has been asked to take the wake-up over, and has not answered."""
        return self.proposal.get("heir") if self.proposal else None

    def adopt(self, progress: Progress) -> None:
        """Set the columns from a transition's result, in memory only."""
        vars(self).update(zip(Progress._fields, progress, strict=True), look_at=progress.look_at)

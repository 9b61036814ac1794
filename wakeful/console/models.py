from django.db import models
from django.utils import timezone


class Submission(models.Model):
    """A form that was sent, so that a second click or a reload does nothing. Kept for a day."""

    digest = models.CharField(max_length=64, primary_key=True)
    headers = models.JSONField(default=dict, help_text="Of its answer, to give again.")
    sent_at = models.DateTimeField(default=timezone.now)

    def __str__(self) -> str:
        return self.digest

from django.db import models
from django.utils import timezone


class Submission(models.Model):
    """A record of a submitted form, kept for a day, so that a second click or reload is ignored."""

    digest = models.CharField(max_length=64, primary_key=True)
    headers = models.JSONField(default=dict, help_text="Of its answer, to give again.")
    sent_at = models.DateTimeField(default=timezone.now)

    def __str__(self) -> str:
        return self.digest

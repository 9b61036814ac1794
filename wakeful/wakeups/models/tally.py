from django.db import models

from wakeful.accounts.models import Agent


class Tally(models.Model):
    """No fewer than the active wake-ups of an agent's keyed conversations.

    It only grows, and they are counted only when it reaches the agent's cap.
    """

    agent = models.OneToOneField(Agent, models.CASCADE, primary_key=True, related_name="+")
    at_most = models.PositiveIntegerField(default=0)
    counted_at = models.DateTimeField(null=True)

    class Meta:
        verbose_name_plural = "tallies"

    def __str__(self) -> str:
        return f"Tally of {self.agent}"

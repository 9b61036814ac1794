from django.db import models

from wakeful.accounts.models import Agent


class PendingCount(models.Model):
    """An upper bound on the active wake-ups in an agent's keyed conversations.

    Each create raises it. The wake-ups are really counted only when it reaches the agent's cap.
    """

    agent = models.OneToOneField(Agent, models.CASCADE, primary_key=True, related_name="+")
    at_most = models.PositiveIntegerField(default=0)
    counted_at = models.DateTimeField(null=True)

    def __str__(self) -> str:
        return f"Pending count of {self.agent}"

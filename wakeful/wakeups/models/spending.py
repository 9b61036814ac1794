from django.db import models


class Spending(models.Model):
    """What one wake-up, one agent or one of its users has cost on one local day."""

    subject = models.CharField(max_length=40, help_text="A wake-up's id, or agent_ and a number.")
    """For a user, it is the id of their conversation."""
    day = models.DateField()
    usd = models.FloatField("USD", default=0)

    class Meta:
        constraints = [models.UniqueConstraint(name="spending_once", fields=["subject", "day"])]

    def __str__(self) -> str:
        return f"{self.subject} on {self.day}"

from django.db import models

from wakeful.accounts.models.agent import Agent


class Team(models.Model):
    """Agents under one name. Its members answer first, and then its coordinator."""

    name = models.CharField(max_length=100, unique=True)
    coordinator = models.ForeignKey(Agent, models.PROTECT, related_name="+")
    members = models.ManyToManyField(Agent, related_name="teams", blank=True)

    class Meta:
        ordering = ["name"]

    def __str__(self) -> str:
        return self.name

    @property
    def agents(self) -> list[Agent]:
        return [*self.members.all(), self.coordinator]

"""The caps on reminders: for each keyed conversation, and for an agent's others together."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from datetime import timedelta

from django.conf import settings

from reminders import queries
from wakeful.accounts.models import Agent
from wakeful.conversations.models import Conversation
from wakeful.db import clock
from wakeful.errors import OverLimit


@dataclass
class Counts:
    active: int = 0
    recent: int = 0


class Caps:
    """The counts as they are now. The agent and the conversations are locked."""

    def __init__(self, agent: Agent, conversations: Collection[Conversation]) -> None:
        keyed, since = [e.pk for e in conversations if e.key], clock.now() - timedelta(hours=24)
        rows = queries.counts_in(keyed, since) if keyed else []
        self.agent = agent
        self.keyed = defaultdict(Counts, {id: Counts(*counts) for id, *counts in rows})
        rows = (
            queries.counts_outside_keyed(agent.pk, since) if len(keyed) < len(conversations) else []
        )
        self.others = Counts(sum(row[1] for row in rows), sum(row[2] for row in rows))

    def take(self, conversation: Conversation, *, is_new: bool = True) -> None:
        """Count one more, or raise OverLimit. One that is not new is only made active again."""
        counts = self.keyed[conversation.pk] if conversation.key else self.others
        who = "This conversation" if conversation.key else self.agent
        if is_new and counts.recent >= (cap := settings.WAKEFUL_REMINDER_MAX_PER_DAY):
            raise OverLimit(f"{who} has set {cap} reminders in 24 hours, the most allowed.")
        if counts.active >= (cap := settings.WAKEFUL_REMINDER_MAX_PENDING):
            raise OverLimit(
                f"{who} has {cap} pending reminders, the most allowed. Cancel one first."
            )
        counts.active += 1
        counts.recent += is_new

"""The caps on reminders: for each keyed conversation, and for an agent's others together."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from datetime import timedelta

from django.conf import settings
from django.db.models import Count, Q
from django.utils import timezone

from reminders.models import Reminder
from wakeful.accounts.models import Agent
from wakeful.conversations.models import Conversation
from wakeful.errors import OverLimit
from wakeful.wakeups.models import ACTIVE


@dataclass
class Counts:
    active: int = 0
    recent: int = 0


class Caps:
    """The counts as they are now. The agent and the conversations are locked."""

    def __init__(self, agent: Agent, conversations: Collection[Conversation]) -> None:
        self.agent, self.by_key = agent, defaultdict[str | None, Counts](Counts)
        is_active = Q(status__in=ACTIVE)
        is_recent = Q(created_at__gt=timezone.now() - timedelta(hours=24))
        where = [Q(conversation__in=[each.pk for each in conversations if each.key])]
        if not all(each.key for each in conversations):
            where.append(Q(conversation__key=None, agent=agent))
        for place in where:
            rows = Reminder.objects.filter(place, is_active | is_recent).order_by()
            counted = rows.values_list("conversation__key").annotate(
                active=Count("pk", filter=is_active), recent=Count("pk", filter=is_recent)
            )
            self.by_key.update({key: Counts(*counts) for key, *counts in counted})

    def take(self, conversation: Conversation, *, is_new: bool = True) -> None:
        """Count one more, or raise OverLimit. One that is not new is only made active again."""
        counts = self.by_key[conversation.key]
        who = "This conversation" if conversation.key else self.agent
        if is_new and counts.recent >= (cap := settings.WAKEFUL_REMINDER_MAX_PER_DAY):
            raise OverLimit(f"{who} has set {cap} reminders in 24 hours, the most allowed.")
        if counts.active >= (cap := settings.WAKEFUL_REMINDER_MAX_PENDING):
            raise OverLimit(
                f"{who} has {cap} pending reminders, the most allowed. Cancel one first."
            )
        counts.active += 1
        counts.recent += is_new

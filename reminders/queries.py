"""The counts behind the caps on reminders, compiled because a batch may span a thousand users."""

from collections.abc import Collection
from datetime import datetime
from typing import Any

from django.db.models import Count, Q, QuerySet

from reminders.models import Reminder
from wakeful.db.compiled import compiled
from wakeful.wakeups.models import ACTIVE

Rows = QuerySet[Any, Any]


@compiled
def counts_in(conversation_ids: Collection[str], since: datetime) -> Rows:
    return _counts(Q(conversation__in=conversation_ids), since)


@compiled
def counts_outside_keyed(agent_id: int, since: datetime) -> Rows:
    return _counts(Q(conversation__key=None, agent=agent_id), since)


def _counts(place: Q, since: datetime) -> Rows:
    """Count each conversation's active reminders, and those set after `since`."""
    is_active, is_recent = Q(status__in=ACTIVE), Q(created_at__gt=since)
    rows = Reminder.objects.filter(place, is_active | is_recent).order_by()
    return rows.values_list("conversation").annotate(
        active=Count("pk", filter=is_active), recent=Count("pk", filter=is_recent)
    )

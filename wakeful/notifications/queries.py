"""The fast path of notifying, which every reply to a wake-up takes."""

from typing import Any

from django.db.models import QuerySet

from wakeful.db.compiled import compiled
from wakeful.notifications.models import Channel


@compiled
def channels() -> QuerySet[Any, Any]:
    return Channel.objects.filter(person__is_active=True).values_list("id", "person")

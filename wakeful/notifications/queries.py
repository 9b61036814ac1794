"""The precompiled query for usable channels, which runs for every reply to a wake-up."""

from typing import Any

from django.db.models import Q, QuerySet

from wakeful.db.compiled import compiled
from wakeful.notifications.models import Channel


@compiled
def channels() -> QuerySet[Any, Any]:
    usable = Channel.objects.filter(Q(person__is_active=True) | Q(person=None))
    return usable.values_list("id", "person", "conversation", "url")

"""The precompiled query for active relays, which runs for every reply."""

from datetime import datetime
from typing import Any

from django.db.models import QuerySet

from wakeful.bridges.models import Relay
from wakeful.db.compiled import compiled


@compiled
def relays(now: datetime) -> QuerySet[Any, Any]:
    columns = "id", "room", "room__person", "root", "conversation", "thread_id"
    return Relay.objects.filter(until__gt=now).values_list(*columns)

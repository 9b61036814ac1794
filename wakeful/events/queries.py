"""The fast path of an event: the queries between its arrival and its agent's waking."""

import hashlib
import json
from collections.abc import Collection
from typing import Any

from django.db import IntegrityError, transaction
from django.db.models import Case, QuerySet, When

from wakeful.conversations.models import Conversation
from wakeful.db import bulk
from wakeful.db.compiled import compiled
from wakeful.db.drafts import columns, draft, load
from wakeful.events.inputs import as_body
from wakeful.events.models import Event, Source

Rows = QuerySet[Any, Any]


def source_with(digest: str) -> Source | None:
    return next(iter(load(Source, _source_with(digest))), None)


def store_once(
    event: Event, data: Any, conversations: Collection[str], sender: object
) -> tuple[Event, bool]:
    """Store the event, and return it with whether it is new.

    If `sender` has already used this `sent_as`, return the earlier event instead.
    """
    event.body = as_body(data)
    event.size = len(event.body)
    if event.sent_as:
        event.digest = hashlib.sha256(json.dumps([sender, event.sent_as]).encode()).hexdigest()
    try:
        with transaction.atomic():
            event.save(force_insert=True)
    except IntegrityError:
        return Event.objects.get(digest=event.digest), False
    heard = Event.conversations.through
    bulk.insert([draft(heard, event_id=event.id, conversation_id=id) for id in conversations])
    return event, True


@compiled
def joined_by(source_id: int) -> Rows:
    return Conversation.objects.open().filter(sources=source_id).order_by().values_list("id")


@compiled
def names_and_bodies(event_ids: Collection[str], *, largest: int) -> Rows:
    """Load the events' names and bodies. A body of more than `largest` characters is None."""
    body = Case(When(size__lte=largest, then="body"))
    return Event.objects.filter(pk__in=event_ids).order_by().values_list("id", "name", body)


@compiled
def _source_with(digest: str) -> Rows:
    return Source.objects.filter(digest=digest).order_by().values_list(*columns(Source))

"""Storing an event once, however often it is sent."""

import hashlib
import json
from collections.abc import Collection
from typing import Any

from django.db import IntegrityError, transaction

from wakeful.events import queries
from wakeful.events.inputs import as_body
from wakeful.events.models import Event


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
    queries.insert_hearers(event, conversations)
    return event, True

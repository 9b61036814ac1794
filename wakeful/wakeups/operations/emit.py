"""Receiving an event from a member or a source, and firing the wake-ups that wait for it."""

from collections.abc import Collection
from typing import Any, NamedTuple

from django.db import transaction

from wakeful.accounts.keys import count_request
from wakeful.api.inputs import Data, Input, Label, Text
from wakeful.auth import rights
from wakeful.auth.callers import Caller
from wakeful.conversations.queries import lock_conversation
from wakeful.db import clock
from wakeful.errors import Invalid
from wakeful.events.inputs import EventData, EventName, fits
from wakeful.events.models import Event
from wakeful.events.queries import joined_by, store_once
from wakeful.events.sources import SENDERS, Headers, name_of, source_at, source_of
from wakeful.wakeups import queries, transitions
from wakeful.wakeups.firing.batch import BATCH_SIZE, fire_locked
from wakeful.wakeups.firing.record import commit
from wakeful.wakeups.operations import chains
from wakeful.wakeups.policy import POLICIES


class EventInput(Input):
    conversation = Text(required=False, help_text="Id or name. Default: the agent's current one.")
    name = EventName(help_text="Event name, such as deploy.finished.")
    data = EventData(required=False)  # type: ignore[assignment]
    id = Label(
        required=False, max_length=200, help_text="Your id for the event, to drop duplicates."
    )


class Received(NamedTuple):
    event: Event
    is_new: bool


def emit(caller: Caller, data: Data) -> Received:
    caller.require(rights.EMIT)
    values = EventInput.read(data)
    conversation = caller.conversation_to_act_in(values.get("conversation"))
    _check_is_not_reserved(values["name"])
    chains.check_depth(caller)
    event = Event(name=values["name"], author=caller.principal, sent_as=values.get("id"))
    event.depth, event.allowed_tools = chains.lineage_of(caller).depth, caller.allowed_tools
    event.from_outside = caller.from_outside
    with transaction.atomic():
        if conversation.key:  # The lock keeps its user from being erased concurrently.
            lock_conversation(conversation.id)
        here = conversation.id
        return _take_in(event, values.get("data", {}), [here], sender=[here, event.name])


def receive(token: str, headers: Headers, body: bytes) -> Received | None:
    """Handle a webhook delivery to a source. Return None for a ping, which is not an event."""
    source = source_at(token)
    delivery = SENDERS[source.kind](source.secret, headers, body)
    # Count only verified deliveries, or a stranger with the address could use up the rate limit.
    count_request(token)
    if delivery.is_a_ping:
        return None
    event = Event(name=name_of(source, delivery), source=source)
    event.sent_as, event.from_outside = delivery.id and delivery.id[:200], True
    joined = [id for (id,) in joined_by(source.pk)]
    return _take_in(event, delivery.data, joined, source.digest)


@transaction.atomic
def _take_in(event: Event, data: Any, conversations: Collection[str], sender: object) -> Received:
    """Store the event, match it and fire its wake-ups, in one commit before it is acknowledged."""
    waiting = queries.listening_for(event.name, conversations) if conversations else []
    locked = queries.lock_affected([], [id for id, match in waiting if fits(match, data)])
    now = event.received_at = clock.now()
    # Match again, since a wake-up may have been edited or ended before its lock was granted.
    matched = [
        each
        for each in locked
        if each.listens
        and each.on_event == event.name
        and (each.starts_at or now) <= now <= (each.listens_until or now)
        and fits(each.match, data)
    ]
    event.matched = [each.id for each in matched]
    event, is_new = store_once(event, data, conversations, sender)
    if is_new:
        commit([transitions.hear(each, event, now) for each in matched], now)
        # Fire one batch now, to save the wait for the poller. The poller fires any others.
        due = [e for e in matched if e.look_at and e.look_at <= now and not e.gate_until]
        fire_locked(due[:BATCH_SIZE], now)
    return Received(event, is_new)


def _check_is_not_reserved(name: str) -> None:
    if source := source_of(name):
        raise Invalid(f"Only the source {source} sends events of this name.", "name")
    if name.startswith(tuple(f"{policy.id_prefix}_" for policy in POLICIES.values())):
        raise Invalid("Names that begin like a wake-up's id are reserved for its runs.", "name")

"""Creating many wake-ups of one kind in one request. Each gets the result that it would alone."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, ParamSpec, TypeVar

from django.db import transaction

from wakeful import language
from wakeful.accounts.keys import count_request
from wakeful.accounts.models import Agent
from wakeful.api.bodies import DEEPEST, TOO_DEEP, is_deeper
from wakeful.api.inputs import Data, Values
from wakeful.auth.callers import Caller
from wakeful.auth.keyed import open_all, placed_by_key, split_key
from wakeful.conversations.models import Conversation, Execution
from wakeful.conversations.models.execution import AGENT_ID
from wakeful.db import clock
from wakeful.errors import Forbidden, Invalid, NotFound, Refusal
from wakeful.wakeups.access import visible_to
from wakeful.wakeups.models import IdempotencyKey, Wakeup
from wakeful.wakeups.operations import approve, chains, idempotency
from wakeful.wakeups.operations.changes import Confirmation
from wakeful.wakeups.operations.create import create_all, names_taken_in, request_for
from wakeful.wakeups.policy import Policy

P = ParamSpec("P")
T = TypeVar("T")
Result = Confirmation | Refusal
Create = Callable[[Caller, Data, str | None], Confirmation]
"""A kind's own operation for creating one wake-up."""

MOST_ITEMS = 1000
SLOW_FIELDS = "after", "idempotency_key", "conversation"


class Item(NamedTuple):
    key: str | None
    values: Values


def set_many(
    policy: Policy[Wakeup], create: Create, caller: Caller, data: Data, key: str | None = None
) -> list[Result]:
    """Create the items of a batch, and return a confirmation or a refusal for each, in order.

    Most share one transaction. Slow items then get one each, so that no lock is held for long.
    """
    caller.require(policy.rights.create)
    agent = caller.agent
    if not agent:
        raise Forbidden("Only an agent may send a batch. Send it with that agent's key.")
    if not isinstance(data, list) or len(data) > MOST_ITEMS:
        raise Invalid(f"Send a JSON array of up to {MOST_ITEMS:,} {policy.model.KIND}s.")
    with transaction.atomic():
        used = idempotency.take_key(caller, key, ["batch", data])
        if used and used.results is not None:
            results = _repeat(policy, caller, agent, data, used.results)
        else:
            results = _set_together(policy, caller, agent, data)
            _remember(used, results)
    if None in results:
        for n in [n for n, each in enumerate(results) if each is None]:
            # Each item gets its own key, so that a retry of an interrupted batch resumes here.
            own_key = idempotency.fingerprint_of([used.key, used.fingerprint, n]) if used else None
            results[n] = _or_refusal(_set_alone, create, caller, data[n], own_key)
        _remember(used, results)
    return [each for each in results if each]


def _remember(used: IdempotencyKey | None, results: Sequence[Result | None]) -> None:
    """Store the results under the idempotency key.

    A refusal's message is left out, since it may quote a user who is later erased.
    """
    if used:
        kept = [
            [each.status, each.code] if isinstance(each, Refusal) else each and each.wakeup.id
            for each in results
        ]
        IdempotencyKey.objects.filter(pk=used.pk).update(results=kept)


def _set_together(
    policy: Policy[Wakeup], caller: Caller, agent: Agent, data: Sequence[Data]
) -> list[Result | None]:
    """Create the items that can share their queries. The result is None for each other item."""
    read = {n: _or_refusal(_read, policy, caller, each) for n, each in enumerate(data)}
    results: dict[int, Result] = {n: e for n, e in read.items() if isinstance(e, Refusal)}
    items = {n: each for n, each in read.items() if isinstance(each, Item)}
    places: dict[str | None, Conversation] = {}
    places.update(open_all(agent, {each.key for each in items.values() if each.key}).items())
    if not all(each.key for each in items.values()):
        places[None] = caller.conversation_to_act_in(None)

    requests, now = {}, clock.now()
    is_reviewed = approve.needs_approval(caller, Wakeup(kind=policy.model.KIND))
    quick = {} if is_reviewed else _quick_items(agent, items, places)
    for n, (key, values) in quick.items():
        request = _or_refusal(request_for, policy, caller, places[key], values, now, agent)
        if not isinstance(request, Refusal):
            requests[n] = request._replace(lineage=chains.OUTSIDE_A_RUN)
        elif not isinstance(request, language.NotUnderstood):
            # An item that the grammar can't parse is retried alone, where a model may read it.
            results[n] = request
    if requests:
        results.update(zip(requests, create_all(list(requests.values())), strict=True))
    return [results.get(n) for n in read]


def _quick_items(
    agent: Agent, items: Mapping[int, Item], places: Mapping[str | None, Conversation]
) -> dict[int, Item]:
    """Return the items that can be created in bulk.

    An item needs queries of its own if it replaces or follows another wake-up, has its own
    idempotency key, names a conversation, or may lengthen a chain.
    """
    running = Execution.objects.running().alias(whose=AGENT_ID).filter(whose=agent.pk)
    in_a_run = set(running.order_by().values_list("conversation_key", flat=True))
    has_names = any(each.values.get("name") for each in items.values())
    names = names_taken_in([each.pk for each in places.values()]) if has_names else set()
    quick = {}
    for n, item in items.items():
        here = places.get(item.key)
        if not here or here.key in in_a_run:
            continue
        if name := item.values.get("name"):
            if (here.pk, name.casefold()) in names:
                continue
            names.add((here.pk, name.casefold()))
        if not any(map(item.values.get, SLOW_FIELDS)):
            quick[n] = item
    return quick


def _set_alone(create: Create, caller: Caller, data: Data, key: str | None) -> Confirmation:
    if caller.keyed:  # A slow item costs as much as a request, so it is rate-limited as one.
        count_request(caller.keyed.id)
    return create(*placed_by_key(caller, data), key)


def _read(policy: Policy[Wakeup], caller: Caller, data: Data) -> Item:
    if is_deeper(data, DEEPEST):
        raise Invalid(TOO_DEEP)
    key, fields = split_key(caller, data)
    return Item(key, policy.fields.read(fields))


def _repeat(
    policy: Policy[Wakeup], caller: Caller, agent: Agent, data: list[Data], first: list[Any]
) -> list[Result | None]:
    """Rebuild the first results of a repeated batch, without creating anything.

    Refused items are tried again and rolled back, to recover the messages that were not stored.
    """
    refused = [n for n, each in enumerate(first) if isinstance(each, list)]
    with transaction.atomic():
        again = _set_together(policy, caller, agent, [data[n] for n in refused])
        transaction.set_rollback(True)
    results: dict[int, Result] = {
        n: _refused_as(e, *first[n]) for n, e in zip(refused, again, strict=True)
    }
    ids = {n: each for n, each in enumerate(first) if isinstance(each, str)}
    made = visible_to(caller, policy.model).with_names().in_bulk(ids.values())
    erased = NotFound("It was set when this batch was first sent, and has been erased since.")
    for n, id in ids.items():
        results[n] = Confirmation(made[id], is_repeat=True) if id in made else erased
    return [results.get(n) for n in range(len(first))]


def _refused_as(again: Result | None, status: int, code: str) -> Refusal:
    if isinstance(again, Refusal) and again.code == code:
        return again
    refusal = Refusal("It was refused when this batch was first sent. Send it under a new key.")
    refusal.status, refusal.code = status, code
    return refusal


def _or_refusal(operation: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T | Refusal:
    try:
        return operation(*args, **kwargs)
    except Refusal as refusal:
        return refusal

"""Many reminders in one request. Each fares as it would alone."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, ParamSpec, TypeVar

from django.db import transaction

from reminders.caps import Caps
from reminders.inputs import ReminderInput
from reminders.models import Reminder
from reminders.operations import new_reminder, set_reminder
from wakeful.accounts.models import Agent
from wakeful.accounts.principals import lock_active
from wakeful.accounts.rates import count_request
from wakeful.api.bodies import DEEPEST, TOO_DEEP, is_deeper
from wakeful.api.inputs import Data, Values
from wakeful.conversations.auth.callers import Caller
from wakeful.conversations.executions.queries import WHOSE
from wakeful.conversations.keyed import open_all, placed_by_key, split_key
from wakeful.conversations.models import Conversation, Execution
from wakeful.conversations.queries import lock_open
from wakeful.conversations.rosters import rosters_in
from wakeful.db import clock
from wakeful.errors import Conflict, Forbidden, Invalid, NotFound, Refusal
from wakeful.timing import find_zone
from wakeful.wakeups.access import visible_to
from wakeful.wakeups.models import IdempotencyKey
from wakeful.wakeups.operations import caps, chains, create, idempotency
from wakeful.wakeups.operations.changes import Confirmation
from wakeful.wakeups.operations.when import read_new
from wakeful.wakeups.policy import POLICIES
from wakeful.wakeups.queries import names_in

P = ParamSpec("P")
T = TypeVar("T")
Result = Confirmation | Refusal

MOST_ITEMS = 1000


class Item(NamedTuple):
    key: str | None
    values: Values


def set_reminders(caller: Caller, data: Data, key: str | None = None) -> list[Result]:
    """Most items are one commit. Those that are slow follow, with one each, so that no lock is
    held for long.
    """
    if not (agent := caller.agent):
        raise Forbidden("A batch is the calling agent's own. Send it with that agent's key.")
    if not isinstance(data, list) or len(data) > MOST_ITEMS:
        raise Invalid(f"Send a JSON array of up to {MOST_ITEMS:,} reminders.")
    with transaction.atomic():
        used = idempotency.take_key(caller, key, ["batch", data])
        if used and used.results is not None:
            results = _repeat(caller, agent, data, used.results)
        else:
            results = _set_together(caller, agent, data)
            _remember(used, results)
    if None in results:
        for n in [n for n, each in enumerate(results) if each is None]:
            # If the request is cut off here, its repeat goes on from this item.
            own_key = idempotency.fingerprint_of([used.key, used.fingerprint, n]) if used else None
            results[n] = _or_refusal(_set_alone, caller, data[n], own_key)
        _remember(used, results)
    return [each for each in results if each]


def _remember(used: IdempotencyKey | None, results: Sequence[Result | None]) -> None:
    """A refusal's own words are not kept: they may quote a user, who may be erased."""
    if used:
        kept = [
            [each.status, each.code] if isinstance(each, Refusal) else each and each.wakeup.id
            for each in results
        ]
        IdempotencyKey.objects.filter(pk=used.pk).update(results=kept)


def _set_together(caller: Caller, agent: Agent, data: Sequence[Data]) -> list[Result | None]:
    """None for an item that is to be set alone."""
    read = {n: _or_refusal(_read, caller, each) for n, each in enumerate(data)}
    results: dict[int, Result] = {n: e for n, e in read.items() if isinstance(e, Refusal)}
    items = {n: each for n, each in read.items() if isinstance(each, Item)}
    batch, prepared = Batch(caller, agent, list(items.values())), dict[int, create.Prepared]()
    for n, item in items.items():
        if batch.must_be_alone(item):
            continue
        if isinstance(new := _or_refusal(batch.prepare, item), Refusal):
            results[n] = new
        else:
            prepared[n] = new

    keyed = [n for n, each in prepared.items() if each.wakeup.conversation.key]
    for n in keyed[caps.take_room(agent, len(keyed)) :] if keyed else ():
        results[n] = caps.no_room(agent)
        del prepared[n]
    if prepared:
        results.update(zip(prepared, create.insert(list(prepared.values())), strict=True))
    return [results.get(n) for n in read]


def _set_alone(caller: Caller, data: Data, key: str | None) -> Confirmation:
    if caller.keyed:  # It costs as much as a request, and a user's token has only so many.
        count_request(caller.keyed.id)
    placed, fields = placed_by_key(caller, data)
    return set_reminder(placed, None, fields, key)


class Batch:
    """What its items need to know, looked up once, under the locks that a single create takes."""

    def __init__(self, caller: Caller, agent: Agent, items: Sequence[Item]) -> None:
        self.caller, self.agent, self.policy = caller, agent, POLICIES[Reminder.KIND]
        self.places: dict[str | None, Conversation] = {}
        self.places.update(open_all(agent, {each.key for each in items if each.key}).items())
        if not all(each.key for each in items):
            self.places[None] = caller.conversation_to_act_in(None)
        ids = [each.pk for each in self.places.values()]
        locked = {id for (id,) in lock_open(ids)}
        lock_active(agent)
        self.rosters = rosters_in([each for each in self.places.values() if each.pk in locked], ())
        self.caps = Caps(agent, self.places.values())
        self.ids, self.now = create.unused_ids(self.policy, len(items)), clock.now()
        names = names_in(ids) if any(each.values.get("name") for each in items) else []
        self.names = {(id, name.casefold()) for id, name in names}
        running = Execution.objects.running().alias(whose=WHOSE).filter(whose=agent.pk).order_by()
        self.in_a_run = set(running.values_list("conversation_key", flat=True))

    def must_be_alone(self, item: Item) -> bool:
        """It replaces or follows another, has a key of its own, or may lengthen a chain."""
        if not (here := self.places.get(item.key)) or here.key in self.in_a_run:
            return True
        if name := item.values.get("name"):
            if (here.pk, name.casefold()) in self.names:
                return True
            self.names.add((here.pk, name.casefold()))
        return bool(item.values.get("after") or "idempotency_key" in item.values)

    def prepare(self, item: Item) -> create.Prepared:
        here, values = self.places[item.key], item.values
        if self.agent.pk not in (roster := self.rosters[here.pk]).by_id:
            raise Conflict(f"{self.agent} has just left this conversation, or it has been erased.")
        zone = find_zone(values.get("timezone") or here.timezone or self.caller.usual_zone_name)
        when, _ = read_new(values, self.policy, zone, self.now)
        reminder = new_reminder(self.caller, self.agent, here, values)
        reminder.id = self.ids.pop()
        new = create.prepare(self.caller, reminder, when, values, roster, chains.OUTSIDE_A_RUN)
        self.caps.take(here)
        return new


def _read(caller: Caller, data: Data) -> Item:
    if is_deeper(data, DEEPEST):
        raise Invalid(TOO_DEEP)
    key, fields = split_key(caller, data)
    return Item(key, ReminderInput.read(fields))


def _repeat(
    caller: Caller, agent: Agent, data: list[Data], first: list[Any]
) -> list[Result | None]:
    """Nothing is made. What was refused is tried and undone, for the words of its refusal."""
    refused = [n for n, each in enumerate(first) if isinstance(each, list)]
    with transaction.atomic():
        again = _set_together(caller, agent, [data[n] for n in refused])
        transaction.set_rollback(True)
    results: dict[int, Result] = {
        n: _refused_as(e, *first[n]) for n, e in zip(refused, again, strict=True)
    }
    ids = {n: each for n, each in enumerate(first) if isinstance(each, str)}
    made = visible_to(caller, Reminder).with_names().in_bulk(ids.values())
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

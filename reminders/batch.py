"""Many reminders in one request. Each fares as it would alone, and all are one commit."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, ParamSpec, TypeVar

from django.db import transaction
from django.utils import timezone

from reminders.caps import Caps
from reminders.inputs import ReminderInput
from reminders.models import Reminder
from reminders.operations import new_reminder, set_reminder
from wakeful.accounts.models import Agent
from wakeful.accounts.principals import lock_active
from wakeful.api.inputs import Data, Values
from wakeful.conversations.auth.callers import Caller
from wakeful.conversations.keyed import open_all, split_key
from wakeful.conversations.models import Conversation, Execution
from wakeful.conversations.queries import lock_open
from wakeful.conversations.rosters import rosters_in
from wakeful.errors import Conflict, Forbidden, Invalid, NotFound, Refusal
from wakeful.timing import find_zone
from wakeful.wakeups.access import visible_to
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


@transaction.atomic
def set_reminders(caller: Caller, data: Data, key: str | None = None) -> list[Result]:
    if not (agent := caller.agent):
        raise Forbidden("A batch is the calling agent's own. Send it with that agent's key.")
    if not isinstance(data, list) or len(data) > MOST_ITEMS:
        raise Invalid(f"Send a JSON array of up to {MOST_ITEMS:,} reminders.")
    used = idempotency.take_key(caller, key, ["batch", data])
    if used and used.results is not None:
        return _repeat(caller, agent, data, used.results)
    results = _set_all(caller, agent, data)
    if used:
        # A refusal's own words are not kept: they may quote a user, who may be erased.
        used.results = [
            [each.status, each.code] if isinstance(each, Refusal) else each.wakeup.id
            for each in results
        ]
        used.save(update_fields=["results"])
    return results


def _set_all(caller: Caller, agent: Agent, data: Sequence[Data]) -> list[Result]:
    read = {n: _or_refusal(_read, caller, each) for n, each in enumerate(data)}
    results: dict[int, Result] = {n: e for n, e in read.items() if isinstance(e, Refusal)}
    items = {n: each for n, each in read.items() if isinstance(each, Item)}
    batch = Batch(caller, agent, list(items.values()))
    prepared, one_by_one = dict[int, create.Prepared](), []
    for n, item in items.items():
        if batch.needs_its_own_queries(item):
            one_by_one.append(n)
        elif isinstance(new := _or_refusal(batch.prepare, item), Refusal):
            results[n] = new
        else:
            prepared[n] = new

    keyed = [n for n, each in prepared.items() if each.wakeup.conversation.key]
    for n in keyed[caps.take_room(agent, len(keyed)) :] if keyed else ():
        results[n] = caps.no_room(agent)
        del prepared[n]
    if prepared:
        results.update(zip(prepared, create.insert(list(prepared.values())), strict=True))
    results |= {n: _or_refusal(batch.set_alone, items[n]) for n in one_by_one}
    return [results[n] for n in read]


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
        self.ids, self.now = create.unused_ids(self.policy, len(items)), timezone.now()
        names = names_in(ids) if any(each.values.get("name") for each in items) else []
        self.names = {(id, name.casefold()) for id, name in names}
        running = Execution.objects.running().filter(agent=agent)
        self.in_a_run = set(running.values_list("conversation_key", flat=True))

    def needs_its_own_queries(self, item: Item) -> bool:
        """It replaces or follows another, has a key of its own, or may lengthen a chain."""
        here, name = self.places.get(item.key), item.values.get("name")
        if not here or (name and (here.pk, name.casefold()) in self.names):
            return True
        is_in_a_run = here.key in self.in_a_run if here.key else self.in_a_run
        return bool(is_in_a_run or item.values.get("after") or "idempotency_key" in item.values)

    def prepare(self, item: Item) -> create.Prepared:
        here, values = self.places[item.key], item.values
        if self.agent.pk not in (roster := self.rosters[here.pk]).by_id:
            raise self._gone()
        zone = find_zone(values.get("timezone") or here.timezone or self.caller.usual_zone_name)
        when, _ = read_new(values, self.policy, zone, self.now)
        reminder = new_reminder(self.caller, self.agent, here, values)
        reminder.id = self.ids.pop()
        new = create.prepare(self.caller, reminder, when, values, roster, chains.OUTSIDE_A_RUN)
        self.caps.take(here)
        if reminder.name:
            self.names.add((here.pk, reminder.name.casefold()))
        return new

    def set_alone(self, item: Item) -> Confirmation:
        if not (here := self.places.get(item.key)):
            raise self._gone()
        return set_reminder(self.caller.at(here) if item.key else self.caller, None, item.values)

    def _gone(self) -> Conflict:
        return Conflict(f"{self.agent} has just left this conversation, or it has been erased.")


def _read(caller: Caller, data: Data) -> Item:
    key, fields = split_key(caller, data)
    return Item(key, ReminderInput.read(fields))


def _repeat(caller: Caller, agent: Agent, data: list[Data], first: list[Any]) -> list[Result]:
    """Nothing is made. What was refused is tried and undone, for the words of its refusal."""
    refused = [n for n, each in enumerate(first) if not isinstance(each, str)]
    with transaction.atomic():
        again = dict(zip(refused, _set_all(caller, agent, [data[n] for n in refused]), strict=True))
        transaction.set_rollback(True)
    ids = [each for each in first if isinstance(each, str)]
    made = visible_to(caller, Reminder).with_names().in_bulk(ids)
    return [
        _refused_as(again[n], *each)
        if n in again
        else Confirmation(made[each], is_repeat=True)
        if each in made
        else NotFound("It was set when this batch was first sent, and has been erased since.")
        for n, each in enumerate(first)
    ]


def _refused_as(again: Result, status: int, code: str) -> Refusal:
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

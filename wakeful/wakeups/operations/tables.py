"""Schedules and timers as TOML tables: `export` writes them, and `apply_tables` applies them."""

import json
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum

from django.db import transaction
from django.db.models import Q
from rest_framework import serializers

from wakeful.api.inputs import Data, Input, Text, Values, tidy_label, to_json_text
from wakeful.auth import rights
from wakeful.auth.callers import Caller
from wakeful.conversations.mentions import names_in
from wakeful.conversations.models import Conversation
from wakeful.conversations.signals import naming_folder
from wakeful.db import clock
from wakeful.db.ids import tidy_id
from wakeful.errors import Invalid, Refusal, about, quote
from wakeful.timing import Once, find_zone, rfc3339
from wakeful.wakeups.access import visible_to
from wakeful.wakeups.explain.warnings import NO_PASSWORD
from wakeful.wakeups.models import AppliedTable, Changed, Ending, Status, Wakeup
from wakeful.wakeups.operations import approve, chains
from wakeful.wakeups.operations.chains import LONGEST_LINE
from wakeful.wakeups.operations.changes import Confirmation
from wakeful.wakeups.operations.create import Request, create_one, draft
from wakeful.wakeups.operations.departures import lock_unfinished
from wakeful.wakeups.operations.edit import as_first_read
from wakeful.wakeups.operations.idempotency import fingerprint_of
from wakeful.wakeups.operations.verbs import VERBS
from wakeful.wakeups.operations.when import read_new
from wakeful.wakeups.options import SCHEDULE, TIMER, options_of, usual_options
from wakeful.wakeups.policy import POLICIES, Policy, policy_of

MOST_TABLES = 500
"""The limit for each kind. An apply is one transaction, which on SQLite blocks all firing."""
KINDS = SCHEDULE, TIMER


class Action(StrEnum):
    CREATED = "created"
    CHANGED = "changed"
    UNCHANGED = "unchanged"
    FINISHED = "finished"
    PRUNED = "pruned"


def tables_field() -> serializers.ListField:
    return serializers.ListField(
        child=serializers.DictField(),
        required=False,
        max_length=MOST_TABLES,
        help_text="Each entry has a `name`, and the fields of a create request.",
    )


class ApplyInput(Input):
    schedule = tables_field()
    timer = tables_field()
    conversation = Text(
        required=False, help_text="The conversation for entries that don't name one."
    )
    group = Text(
        required=False,
        max_length=100,
        help_text="A label for these entries. `prune` only cancels within this group.",
    )
    dry_run = serializers.BooleanField(
        default=False, help_text="Report the changes without making them."
    )
    prune = serializers.BooleanField(
        default=False,
        help_text="Cancel previously applied wake-ups in these conversations that aren't listed.",
    )


@dataclass
class Table:
    place: str
    """Where the table is in the file, for error messages."""
    policy: Policy[Wakeup]
    conversation: Conversation
    values: Values
    group: str

    @property
    def digest(self) -> str:
        """Hash the table.

        `data` is normalised, so that another spelling of a number doesn't revive a finished table.
        """
        data = self.values.get("data")
        values = self.values | ({"data": to_json_text(json.loads(data))} if data else {})
        return fingerprint_of([self.policy.model.KIND, self.conversation.id, values])


@dataclass
class Applied:
    action: Action
    wakeup: Wakeup
    fields: Changed = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)


def export(caller: Caller, wakeups: list[Wakeup]) -> dict[str, list[Values]]:
    """Return tables for the schedules and timers that are approved and have a time to come."""
    names = Counter(name.lower() for name in caller.conversations().values_list("name", flat=True))
    tables: dict[str, list[Values]] = {kind: [] for kind in KINDS}
    for wakeup in wakeups:
        is_agreed = wakeup.status != Status.AWAITING_APPROVAL or wakeup.proposal
        if wakeup.kind in tables and is_agreed and _has_a_time_to_come(wakeup, clock.now()):
            here = wakeup.conversation
            place = here.directory or (here.name if names[here.name.lower()] == 1 else here.id)
            table = {"name": wakeup.id, "conversation": place} | _table_of(wakeup)
            table |= {"data": wakeup.data} if "data" in table else {}
            tables[wakeup.kind].append(table)
    return tables


def apply_tables(caller: Caller, data: Data) -> list[Applied]:
    """Apply all of the tables, or none. A refusal names every table and field that is at fault."""
    caller.require(rights.CHANGE)
    asked, now = ApplyInput.read(data), clock.now()
    faults: dict[str, list[str]] = {}
    chains.check_depth(caller)
    with transaction.atomic():
        tables = list(_read_tables(caller, asked, faults))
        ids = [each.conversation.id for each in tables]
        lock_unfinished(Conversation.objects.filter(pk__in=ids).lock_all())
        unwanted = _to_prune(caller, tables) if asked["prune"] and not faults else []
        pruned = [_prune(caller, each) for each in unwanted]
        done = []
        for table in _leaders_first(tables):
            with _collecting(faults, table.place, table.values), transaction.atomic():
                done.append(_apply(caller, table, now))
        if faults:
            raise Invalid.from_fields(faults)
        transaction.set_rollback(asked["dry_run"])
    done = done if asked["dry_run"] else [_reviewed(caller, each) for each in done]
    return [*done, *pruned]


def _leaders_first(tables: list[Table]) -> list[Table]:
    """Sort each table after the one that it follows. A cycle is refused later, when it is set."""
    by_name = {(each.conversation.id, each.values["name"].lower()): each for each in tables}

    def leaders_of(table: Table | None) -> int:
        count = 0
        while table and count <= LONGEST_LINE:
            after = (table.values.get("after") or "").lower()
            table, count = by_name.get((table.conversation.id, after)), count + 1
        return count

    return sorted(tables, key=leaders_of)


def _has_a_time_to_come(wakeup: Wakeup, now: datetime) -> bool:
    last = wakeup.until if wakeup.recurring else wakeup.postponed_to or wakeup.rule_at
    return bool(wakeup.rule_at or wakeup.listens) and (not last or last > now)


def _table_of(wakeup: Wakeup) -> Values:
    """Return the fields that would recreate the wake-up, leaving out those at their defaults."""
    policy, rule = policy_of(wakeup), wakeup.rule
    is_all_in_its_text = wakeup.mentions == names_in(wakeup.text)
    table = {
        "text": wakeup.text,
        "mentions": None if is_all_in_its_text else wakeup.mentions or None,
        "at": rfc3339(wakeup.postponed_to or rule.at) if isinstance(rule, Once) else None,
        **{name: getattr(wakeup, name) for name in ("cron", "every_seconds", "rrule")},
        "starts_at": wakeup.start,
        "timezone": wakeup.timezone,
    }
    blank = policy.model(**policy.defaults)
    vars(blank).update(usual_options(wakeup))
    for name, option in options_of(wakeup.kind).items():
        table[name] = None if option.get(wakeup) == option.get(blank) else option.get(wakeup)
    leader = wakeup.after and Wakeup.objects.filter(pk=wakeup.after).first()
    if leader:
        table["after"] = leader.name if leader.is_active and leader.name else leader.id
    return {name: value for name, value in table.items() if value is not None}


def _read_tables(caller: Caller, asked: Values, faults: dict[str, list[str]]) -> Iterator[Table]:
    seen, group = set(), tidy_label(asked.get("group", "")).lower()
    for kind in KINDS:
        for number, given in enumerate(asked.get(kind, []), 1):
            name = f" ({quote(given['name'])})" if given.get("name") else ""
            place = f"[[{kind}]] {number}{name}"
            with _collecting(faults, place, given):
                caller.require(POLICIES[kind].rights.create)
                if "group" in given:
                    raise Invalid("It belongs at the top of the file, before any table.", "group")
                values = POLICIES[kind].fields.read(given)
                if not values.get("name"):
                    raise Invalid(
                        "Give the table a name, by which the next apply finds it.", "name"
                    )
                with about("conversation"):
                    reference = values.pop("conversation", asked.get("conversation"))
                    folder = caller.conversations().filter(directory=reference or "").first()
                    if not folder and caller.on_host and (reference or "").startswith("/"):
                        answers = naming_folder.send(None, caller=caller, directory=reference)
                        reference = answers[0][1]
                    conversation = caller.conversation_to_act_in(folder.id if folder else reference)
                key = conversation.id, values["name"].lower()
                if key in seen:
                    raise Invalid("Another table in its conversation has this name.", "name")
                seen.add(key)
                yield Table(place, POLICIES[kind], conversation, values, group)


@contextmanager
def _collecting(faults: dict[str, list[str]], place: str, given: Values) -> Iterator[None]:
    try:
        yield
    except Refusal as refusal:
        fields = getattr(refusal, "fields", {})
        called = {"text": "request"} if "request" in given and "text" not in given else {}
        by_field = {f"{place}, {called.get(name, name)}": said for name, said in fields.items()}
        faults |= by_field or {place: [refusal.detail]}


def _to_prune(caller: Caller, tables: list[Table]) -> list[Wakeup]:
    """Find the wake-ups that earlier applies of this group made, and that these tables lack.

    Only the tables' conversations are searched. It doesn't matter who made the earlier applies.
    """
    if not tables:
        raise Invalid(
            "There are no tables, and an empty file prunes nothing. Cancel by name instead.",
            "prune",
        )
    here = Q(conversation__in=[table.conversation.id for table in tables])
    earlier = visible_to(caller, Wakeup).filter(here, applied__group=tables[0].group)
    wanted = {found.id for table in tables if (found := _match_of(table))}
    lacking = earlier.active().filter(applied__made_it=True).exclude(pk__in=wanted)
    # An export omits a wake-up that only nags or is overdue, so its absence is no reason to prune.
    unwanted = [each for each in lacking if _has_a_time_to_come(each, clock.now())]

    named = {(table.conversation.id, table.values["name"].lower()) for table in tables}
    known = {
        place
        for place, id, name in earlier.values_list("conversation", "id", "name")
        if id in wanted or (place, (name or "").lower()) in named
    }
    stranger = next((each for each in unwanted if each.conversation_id not in known), None)
    if stranger:
        raise Invalid(
            f"These tables include none that was applied in {stranger.conversation} before, such "
            f"as {quote(stranger.name)}. If that is another file's, give each file a `group`. If "
            "all were renamed, apply once without pruning, and then with it.",
            "prune",
        )
    return unwanted


def _prune(caller: Caller, wakeup: Wakeup) -> Applied:
    done = VERBS["cancel"](caller, wakeup)
    return Applied(Action.PRUNED, done.wakeup, warnings=list(done.notes))


def _match_of(table: Table) -> Wakeup | None:
    """Find the table's active wake-up by name, or by the id that an export gives as its name."""
    here, name = Wakeup.objects.all().active(), table.values["name"]
    here = here.filter(conversation=table.conversation)
    return here.named(name).first() or here.filter(pk=tidy_id(name), name=None).first()


def _finished(table: Table, now: datetime) -> Wakeup | None:
    """Return the wake-up that an identical table last made, if it has run its course unedited."""
    last = AppliedTable.objects.filter(digest=table.digest).order_by("applied_at").last()
    if not last or last.wakeup.changes.filter(action="edited", at__gt=last.applied_at).exists():
        return None
    rule = last.wakeup.rule
    if isinstance(rule, Once):
        is_over = last.wakeup.ending != Ending.CANCELLED or rule.at <= now
    else:
        is_over = last.wakeup.status != Status.CANCELLED
    return last.wakeup if is_over and not last.wakeup.is_active else None


def _apply(caller: Caller, table: Table, now: datetime) -> Applied:
    old, policy = _match_of(table), table.policy
    finished = None if old else _finished(table, now)
    if finished:
        if table.group:
            AppliedTable.objects.filter(wakeup=finished).update(group=table.group)
        return Applied(Action.FINISHED, finished)
    zone = find_zone(table.values.get("timezone", caller.zone_name))
    again = as_first_read(old, table.values, zone, now) if old else None
    when, values = again or read_new(table.values, policy, zone, now)
    # Keep the old thread by default. Files seldom name one, since its id is local to a server.
    values = {"thread": old.thread_id} | values | {"name": old.name} if old else values
    new = draft(policy, table.conversation, values)
    done = create_one(Request(caller, new, when, values, replaces=old))
    if done.wakeup.lacks_a_password and not done.is_repeat:  # Exports mask passwords.
        raise Invalid(NO_PASSWORD, "text")
    # Only an unchanged table may change group: it has moved files, or its group was renamed.
    other = AppliedTable.objects.filter(wakeup=old).exclude(group=table.group).first()
    if other and not done.is_repeat:
        whose = f"the group {quote(other.group)}" if other.group else "a file with no group"
        raise Invalid(
            f"A table of {whose} has this name. To move it here, first apply it unchanged.", "name"
        )
    remembered = {"digest": table.digest, "applied_at": clock.now()}
    remembered |= {"group": table.group} if table.group else {}  # An export has no group.
    AppliedTable.objects.update_or_create(
        wakeup=done.wakeup, defaults=remembered, create_defaults=remembered | {"made_it": not old}
    )
    return _as_applied(done)


def _as_applied(done: Confirmation) -> Applied:
    wakeup = done.wakeup
    if done.is_repeat:
        return Applied(Action.UNCHANGED, wakeup)
    if done.changed is not None:
        proposed = wakeup.proposal["fields"] if wakeup.proposal else {}
        return Applied(Action.CHANGED, wakeup, done.changed or proposed, done.warnings())
    fields = {name: {"from": None, "to": value} for name, value in _table_of(wakeup).items()}
    return Applied(Action.CREATED, wakeup, fields, done.warnings())


def _reviewed(caller: Caller, asked: Applied) -> Applied:
    """Run the model review for a table that awaits approval, and put any decision in its result."""
    if asked.wakeup.status != Status.AWAITING_APPROVAL or asked.action == Action.UNCHANGED:
        return asked
    done = approve.have_reviewed(caller, Confirmation(asked.wakeup))
    if done.wakeup.status == Status.AWAITING_APPROVAL:
        return asked
    return Applied(asked.action, done.wakeup, done.changed or asked.fields, done.warnings())

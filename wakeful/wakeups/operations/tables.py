"""Schedules and timers as the tables of a file: `export` writes them, and `apply` matches them."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import datetime

from django.db import transaction
from django.db.models import Q
from django.utils import timezone
from rest_framework import serializers

from wakeful.api.inputs import Data, Input, Text, Values
from wakeful.conversations.auth.callers import Caller
from wakeful.conversations.chat.mentions import names_in
from wakeful.conversations.models import Conversation
from wakeful.conversations.rosters import roster_of
from wakeful.db.ids import tidy_id
from wakeful.errors import Invalid, Refusal, about, quote
from wakeful.timing import Once, find_zone, rfc3339
from wakeful.wakeups.access import visible_to
from wakeful.wakeups.explain.warnings import standing_warnings
from wakeful.wakeups.models import AppliedTable, Changed, Status, Wakeup
from wakeful.wakeups.operations import approve, chains
from wakeful.wakeups.operations.changes import Confirmation
from wakeful.wakeups.operations.create import draft, store
from wakeful.wakeups.operations.departures import lock_unfinished
from wakeful.wakeups.operations.idempotency import fingerprint_of
from wakeful.wakeups.operations.replace import replace_in_place
from wakeful.wakeups.operations.verbs import VERBS
from wakeful.wakeups.operations.when import read_new
from wakeful.wakeups.options import REPEATING, options_of
from wakeful.wakeups.policy import POLICIES, Policy, policy_of

MOST_TABLES = 500
"""Of each kind. All are applied in one transaction, and on SQLite nothing fires meanwhile."""
ACTIONS = CREATED, CHANGED, UNCHANGED, FINISHED, PRUNED = (
    *("created", "changed", "unchanged", "finished", "pruned"),
)


def tables_field() -> serializers.ListField:
    return serializers.ListField(
        child=serializers.DictField(),
        required=False,
        max_length=MOST_TABLES,
        help_text="Each has a `name`, and the fields with which one is set.",
    )


class ApplyInput(Input):
    schedule = tables_field()
    timer = tables_field()
    conversation = Text(required=False, help_text="For the tables that name none.")
    dry_run = serializers.BooleanField(default=False, help_text="Only say what would change.")
    prune = serializers.BooleanField(
        default=False, help_text="Cancel what your earlier applies made, and these tables lack."
    )


@dataclass
class Table:
    place: str
    """How to find it in the file."""
    policy: Policy[Wakeup]
    conversation: Conversation
    values: Values

    @property
    def digest(self) -> str:
        return fingerprint_of([self.policy.model.KIND, self.conversation.id, self.values])

    @property
    def time_digest(self) -> str:
        fields = ("request", "timezone", "starts_at", *self.policy.when_fields)
        return fingerprint_of([self.values.get(name) for name in fields])


@dataclass
class Applied:
    action: str
    wakeup: Wakeup
    fields: Changed = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)


def export(caller: Caller, wakeups: list[Wakeup]) -> dict[str, list[Values]]:
    """Those that a person has agreed to, and whose rule has a time left."""
    names = Counter(name.lower() for name in caller.conversations().values_list("name", flat=True))
    tables: dict[str, list[Values]] = {kind: [] for kind in reversed(REPEATING)}
    for wakeup in wakeups:
        is_agreed = wakeup.status != Status.AWAITING_APPROVAL or wakeup.proposal
        if wakeup.kind in tables and is_agreed and (wakeup.rule_at or wakeup.postponed_to):
            here = wakeup.conversation
            place = {"conversation": here.name if names[here.name.lower()] == 1 else here.id}
            tables[wakeup.kind].append({"name": wakeup.id} | place | _table_of(wakeup))
    return tables


def apply_tables(caller: Caller, data: Data) -> list[Applied]:
    """All of them, or none. A refusal names every table and field that is at fault."""
    asked, now = ApplyInput.read(data), timezone.now()
    faults: dict[str, list[str]] = {}
    chains.check_depth(caller)
    tables = list(_read_tables(caller, asked, faults))
    with transaction.atomic():
        unwanted = _unwanted(caller, tables, asked.get("conversation")) if asked["prune"] else []
        ids = [each.conversation.id for each in tables] + [w.conversation_id for w in unwanted]
        lock_unfinished(Conversation.objects.filter(pk__in=ids).lock_all())
        pruned = [_prune(caller, each) for each in unwanted]
        done = []
        for table in tables:
            with _noting(faults, table.place, table.values), transaction.atomic():
                done.append(_apply(caller, table, now))
        if faults:
            raise Invalid.from_fields(faults)
        transaction.set_rollback(asked["dry_run"])
    for each in done:
        if each.action in (CREATED, CHANGED) and not asked["dry_run"]:
            approve.have_reviewed(caller, Confirmation(each.wakeup))
    return [*done, *filter(None, pruned)]


def _table_of(wakeup: Wakeup) -> Values:
    """The fields that would set it again, without those that have their defaults."""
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
    for name, option in options_of(wakeup.kind).items():
        table[name] = None if option.get(wakeup) == option.get(blank) else option.get(wakeup)
    return {name: value for name, value in table.items() if value is not None}


def _read_tables(caller: Caller, asked: Values, faults: dict[str, list[str]]) -> Iterator[Table]:
    seen = set()
    for kind in reversed(REPEATING):
        for number, given in enumerate(asked.get(kind, []), 1):
            name = f" ({quote(given['name'])})" if given.get("name") else ""
            with _noting(faults, place := f"[[{kind}]] {number}{name}", given):
                caller.must_have(POLICIES[kind].tool_group)
                values = POLICIES[kind].fields.read(given)
                if not values.get("name"):
                    raise Invalid("Give it one: the next apply finds it by its name.", "name")
                with about("conversation"):
                    reference = values.pop("conversation", asked.get("conversation"))
                    conversation = caller.conversation_to_act_in(reference)
                if (key := (conversation.id, values["name"].lower())) in seen:
                    raise Invalid("Another table in its conversation has this name.", "name")
                seen.add(key)
                yield Table(place, POLICIES[kind], conversation, values)


@contextmanager
def _noting(faults: dict[str, list[str]], place: str, given: Values) -> Iterator[None]:
    try:
        yield
    except Refusal as refusal:
        fields = getattr(refusal, "fields", {})
        called = {"text": "request"} if "request" in given and "text" not in given else {}
        by_field = {f"{place}, {called.get(name, name)}": said for name, said in fields.items()}
        faults |= by_field or {place: [refusal.detail]}


def _unwanted(caller: Caller, tables: list[Table], default: str | None) -> list[Wakeup]:
    """A folder is a project of its own, so it is pruned only by a file that is applied to it."""
    covered = [table.conversation.id for table in tables]
    covered += [caller.conversation_to_act_in(default).id] if default or caller.agent else []
    in_scope = Q(conversation__directory=None) | Q(conversation__in=covered)
    made = visible_to(caller, Wakeup).active().filter(applied__made_it=True)
    wanted = {found.id for table in tables if (found := _match_of(table))}
    return list(made.filter(in_scope, created_by=caller.principal).exclude(pk__in=wanted))


def _prune(caller: Caller, wakeup: Wakeup) -> Applied | None:
    wakeup.refresh_from_db()  # It may have fired its last time before the lock was taken.
    if not wakeup.is_active:
        return None
    done = VERBS["cancel"](caller, wakeup)
    return Applied(PRUNED, done.wakeup, warnings=list(done.notes))


def _match_of(table: Table) -> Wakeup | None:
    """An export gives a wake-up that has no name its id for one."""
    here, name = Wakeup.objects.all().active(), table.values["name"]
    here = here.filter(conversation=table.conversation)
    return here.named(name).first() or here.filter(pk=tidy_id(name), name=None).first()


def _finished(table: Table) -> Wakeup | None:
    """What this very table last made, if that has run its course."""
    last = AppliedTable.objects.filter(digest=table.digest).order_by("read_at").last()
    return last.wakeup if last and last.wakeup.status in (Status.FIRED, Status.FAILED) else None


def _apply(caller: Caller, table: Table, now: datetime) -> Applied:
    old, policy = _match_of(table), table.policy
    if not old and (finished := _finished(table)):
        return Applied(FINISHED, finished)
    same_time = AppliedTable.objects.filter(wakeup=old, time_digest=table.time_digest).first()
    read_at = same_time.read_at if same_time else now
    zone = find_zone(table.values.get("timezone", caller.zone_name))
    when, values = read_new(table.values, policy, zone, read_at)
    if "text" not in values:
        raise Invalid("Say what is to be done, as well as when.", "text")
    # A file seldom names a thread, since a thread's id means nothing on another server.
    thread = {"thread": old.thread_id} if old else {}
    new, roster = draft(caller, policy, table.conversation, thread | values)
    if old:
        done = replace_in_place(caller, old, new, when, values | {"name": old.name})
    else:
        done = store(caller, new, when, values, roster)
    remembered = {"digest": table.digest, "time_digest": table.time_digest, "read_at": read_at}
    AppliedTable.objects.update_or_create(
        wakeup=done.wakeup, defaults=remembered, create_defaults=remembered | {"made_it": not old}
    )
    return _as_applied(done)


def _as_applied(done: Confirmation) -> Applied:
    wakeup = done.wakeup
    if done.is_repeat:
        return Applied(UNCHANGED, wakeup)
    roster = roster_of(wakeup.conversation_id, wakeup.mentions)
    warnings = [*standing_warnings(wakeup, roster), *done.notes]
    if done.changed is not None:
        return Applied(CHANGED, wakeup, done.changed, warnings)
    fields = {name: {"from": None, "to": value} for name, value in _table_of(wakeup).items()}
    return Applied(CREATED, wakeup, fields, warnings)

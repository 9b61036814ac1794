"""Creating wake-ups of any kind. A single create is a batch of one."""

from collections.abc import Collection, Sequence
from datetime import datetime, tzinfo
from typing import NamedTuple

from django.db import transaction

from wakeful.accounts import audit
from wakeful.accounts.models import Agent, AuditEntry
from wakeful.accounts.principals import lock_active
from wakeful.accounts.queries import insert_entries
from wakeful.api.inputs import Values
from wakeful.auth.callers import Caller
from wakeful.conversations.mentions import announce_mentions, mentions_in, names_in
from wakeful.conversations.models import Conversation
from wakeful.conversations.posting import Post, subject_of
from wakeful.conversations.queries import lock_open
from wakeful.conversations.rosters import Roster, rosters_in
from wakeful.conversations.threads import agent_in, find_thread, thread_for_job
from wakeful.db.ids import short_id
from wakeful.errors import Conflict, Invalid, NotFound, Refusal, quote
from wakeful.notifications.outbox import announce
from wakeful.timing import find_zone
from wakeful.tools.registry import narrowed
from wakeful.wakeups import queries, transitions
from wakeful.wakeups.explain.warnings import (
    creation_notes,
    description_of,
    narrowing_notes,
    twin_notes,
)
from wakeful.wakeups.firing.record import entry_of
from wakeful.wakeups.models import Role, Wakeup
from wakeful.wakeups.models.heartbeat import STALE_AFTER
from wakeful.wakeups.operations import approve, chains, idempotency
from wakeful.wakeups.operations.chains import Lineage, with_leader
from wakeful.wakeups.operations.changes import Confirmation, with_standing_hold
from wakeful.wakeups.operations.defaults import defaults_for
from wakeful.wakeups.operations.edit import replace_in_place
from wakeful.wakeups.operations.validation import (
    check_grants,
    check_options,
    check_shape,
    check_users_limits,
    over_caps,
    runs_per_day,
)
from wakeful.wakeups.operations.when import When, read_new
from wakeful.wakeups.options import REMINDER, options_of, set_options, usual_options
from wakeful.wakeups.policy import Policy, policy_of
from wakeful.wakeups.signals import pollers
from wakeful.wakeups.transitions import Step


class Request(NamedTuple):
    """One wake-up that someone has asked for."""

    caller: Caller
    wakeup: Wakeup
    """An unsaved wake-up from `draft`."""
    when: When
    values: Values
    lineage: Lineage | None = None
    """What led to the wake-up. If None, it is looked up from the caller's current run."""
    replaces: Wakeup | None = None
    """The wake-up to replace, if the caller has already found it. It may have no name."""


class Prepared(NamedTuple):
    wakeup: Wakeup
    notes: list[str]
    posts: Sequence[Post]
    roster: Roster
    needs_a_thread: bool


def request_for(
    policy: Policy[Wakeup],
    caller: Caller,
    here: Conversation,
    values: Values,
    now: datetime,
    agent: Agent | None = None,
) -> Request:
    """Build a request, parsing its time in the zone that the values name, or in the default one."""
    when, values = read_new(values, policy, zone_for(caller, here, values), now)
    return Request(caller, draft(policy, here, values, agent), when, values)


def zone_for(caller: Caller, here: Conversation, values: Values) -> tzinfo:
    users_zone = not caller.execution and here.timezone
    return find_zone(values.get("timezone") or users_zone or caller.zone_name)


def draft(
    policy: Policy[Wakeup], conversation: Conversation, values: Values, agent: Agent | None = None
) -> Wakeup:
    """Build an unsaved wake-up with its text and its conversation. Only a reminder has an agent."""
    if policy.text_field not in values:
        field = "request" if "request" in values else policy.text_field
        raise Invalid("Say what is to be done, as well as when.", field)
    wakeup = queries.new_wakeup(policy.model, kind=policy.model.KIND, **policy.defaults)
    wakeup.set_text(values[policy.text_field])
    wakeup.conversation = conversation
    wakeup.agent = agent if policy.model.KIND == REMINDER else None
    return wakeup


def create(request: Request, key: str | None, asked: object) -> Confirmation:
    """Create one wake-up. If `key` and `asked` repeat an earlier call, return its result."""
    caller = request.caller
    chains.check_depth(caller)
    # Git may be slow, so cache its answer before any lock is taken.
    caller.origin_in(request.wakeup.conversation)
    with transaction.atomic():
        used = idempotency.take_key(caller, key, asked)
        if used and used.wakeup_id:
            return idempotency.repeat(caller, used)
        created = create_one(request)
        if used:
            used.wakeup, used.notes = created.wakeup, created.notes
            used.save(update_fields=["wakeup", "notes"])
    return created if created.is_repeat else approve.have_reviewed(caller, created)


def create_one(request: Request) -> Confirmation:
    """Create a batch of one. Call this in a transaction, so that a refusal rolls it back."""
    (created,) = create_all([request])
    if isinstance(created, Refusal):
        raise created
    return created


def create_all(requests: Sequence[Request]) -> list[Confirmation | Refusal]:
    """Create wake-ups of one kind, and return a result for each. Call this in a transaction.

    A wake-up with the name of an active one replaces it. The new ones share their queries.
    """
    rosters = _lock_conversations(requests)
    has_names = any(each.values.get("name") for each in requests)
    names = (
        names_taken_in({each.wakeup.conversation_id for each in requests}) if has_names else set()
    )
    ids = unused_ids(policy_of(requests[0].wakeup), len(requests))
    results: dict[int, Confirmation | Refusal] = {}
    prepared: dict[int, Prepared] = {}
    for n, (caller, wakeup, when, values, lineage, old) in enumerate(requests):
        roster, name = rosters[wakeup.conversation_id], values.get("name") or ""
        try:
            _address(caller, wakeup, values, roster)
            if not old and (wakeup.conversation_id, name.casefold()) in names:
                old = wakeup.namesake(name)
            defaults = defaults_for(caller, wakeup, when, values, roster)
            if old:  # TOML has no null, so a default must not turn on an option that is off.
                defaults = {name: value for name, value in defaults.items() if getattr(old, name)}
            if old and old.daily_budget_usd and caller.is_a_user:
                defaults["daily_budget_usd"] = old.daily_budget_usd
            check_users_limits(caller, values, defaults.get("daily_budget_usd"))
            values = defaults | values | ({"follow_zone": False} if when.is_fixed else {})
            if old:
                results[n] = done = replace_in_place(caller, old, wakeup, when, values)
                if caller.folder and not requests[n].replaces:
                    _move_to_caller(caller, done.wakeup)
            else:
                values = with_leader(caller, wakeup, values)
                wakeup.id, lineage = ids.pop(), lineage or chains.lineage_of(caller)
                prepared[n] = _prepare(caller, wakeup, when, values, roster, lineage)
        except Refusal as refusal:
            results[n] = refusal

    refusals = over_caps([each.wakeup for each in prepared.values()], rosters)
    results |= {n: refusals[e.wakeup.id] for n, e in prepared.items() if e.wakeup.id in refusals}
    accepted = {n: each for n, each in prepared.items() if n not in results}
    results |= zip(accepted, _insert(list(accepted.values())), strict=True)
    return [results[n] for n in range(len(requests))]


def names_taken_in(conversation_ids: Collection[str]) -> set[tuple[str, str]]:
    """Return (conversation id, case-folded name) for the conversations' active wake-ups."""
    return {(id, name.casefold()) for id, name in queries.names_in(conversation_ids)}


def _lock_conversations(requests: Sequence[Request]) -> dict[str, Roster]:
    """Lock the conversations and the agents, and return the rosters by conversation id.

    The locks keep members, caps and autonomy unchanged until the commit. A conversation that has
    ended gets an empty roster.
    """
    places = {each.wakeup.conversation_id: each.wakeup.conversation for each in requests}
    still_open = {id for (id,) in lock_open(list(places))}
    lock_active(*{each.wakeup.agent for each in requests if each.wakeup.agent})
    mentioned = []
    for caller, wakeup, _, values, *_ in requests:
        if not wakeup.agent_id and wakeup.conversation_id in still_open:
            also = values.get("mentions", [])
            announce_mentions(caller.principal, wakeup.conversation, wakeup.text, also)
            mentioned += [*also, *names_in(wakeup.text)]
    return rosters_in([places[id] for id in still_open], mentioned)


def _address(caller: Caller, wakeup: Wakeup, values: Values, roster: Roster) -> None:
    """Set the thread that the wake-up posts in, and whom it mentions."""
    if not roster.by_id:
        raise NotFound(f"There is no conversation {quote(wakeup.conversation_id)}.")
    if wakeup.agent_id:
        if wakeup.agent_id not in roster.by_id:
            raise Conflict(f"{wakeup.agent} has just left this conversation.")
        wakeup.thread_id = caller.open_thread()
        return
    if caller.principal.pk not in roster.by_id:
        raise NotFound("You are not a member of this conversation.")
    wakeup.mentions = mentions_in(wakeup.text, values.get("mentions", []), roster)
    thread = find_thread(wakeup.conversation, values.get("thread"))
    wakeup.thread_id = thread or caller.open_thread()
    if wakeup.conversation.directory and not wakeup.mentions:
        # Name the agent now, since several may work in one folder and its lead may change.
        name = agent_in(wakeup.conversation_id, wakeup.thread_id) or caller.principal.name
        wakeup.mentions = [agent.name for agent in roster.agents([name])]


def _prepare(
    caller: Caller, wakeup: Wakeup, when: When, values: Values, roster: Roster, lineage: Lineage
) -> Prepared:
    """Validate a new wake-up and complete it in memory. It has an id, and its name is free."""
    policy, now = policy_of(wakeup), when.now
    check_grants(caller, None, values)
    wakeup.origin, wakeup.from_outside = caller.origin_in(wakeup.conversation), caller.from_outside
    when.check(policy.bounds())
    policy.check_text(wakeup, roster)
    wakeup.author_id = policy.author_of(caller, wakeup, roster)
    if wakeup.author_id == caller.principal.pk:
        wakeup.author = caller.principal  # This saves the confirmation a query.
    wakeup.created_by, wakeup.created_at = caller.principal, now
    wakeup.requester_id, wakeup.depth, wakeup.caused_by = lineage
    step = started(wakeup, when, values)
    check_options(wakeup, values.keys() - {"name"}, roster)
    asked_for = wakeup.allowed_tools
    wakeup.allowed_tools = narrowed(asked_for, caller.allowed_tools)
    step = approve.submit(caller, with_standing_hold(step, roster, now), None, now)
    wakeup.adopt(step.progress)
    notes = [*when.notes, *narrowing_notes(wakeup, asked_for), *creation_notes(wakeup, roster)]
    return Prepared(wakeup, notes, step.posts, roster, _needs_a_thread(caller, wakeup, values))


def _move_to_caller(caller: Caller, wakeup: Wakeup) -> None:
    """Move a replaced wake-up to the caller's current branch.

    A change of branch drops its grants, unless the caller is an operator.
    """
    before, wakeup.origin = wakeup.origin, caller.origin_in(wakeup.conversation)
    has_moved = before and wakeup.origin and before["branch"] != wakeup.origin["branch"]
    if has_moved and not caller.is_operator:
        wakeup.allow = wakeup.pass_env = None
    wakeup.save(update_fields=["origin", "allow", "pass_env"])


def _needs_a_thread(caller: Caller, wakeup: Wakeup, values: Values) -> bool:
    """Return whether a wake-up in a folder needs its own thread, and so its own session.

    A one-time wake-up or a loop that an agent sets continues the session that set it instead.
    """
    if not wakeup.conversation.directory or wakeup.notify_only or wakeup.new_thread:
        return False
    is_a_job = wakeup.takes_events or (wakeup.recurring and not wakeup.is_loop)
    return not values.get("thread") and (is_a_job or not (wakeup.thread_id or caller.execution))


def _insert(prepared: Sequence[Prepared]) -> list[Confirmation]:
    if not prepared:
        return []
    wakeups = [each.wakeup for each in prepared]
    for new, _, _, roster, needs_a_thread in prepared:
        agents = policy_of(new).responders(new, roster) if needs_a_thread else []
        if agents:
            subject, ids = subject_of(new.kind, new.id, new.name, new.text), [a.id for a in agents]
            new.thread_id = thread_for_job(
                new.conversation, subject, ids, new.thread_id, new.created_at
            )
    twins = twin_notes(wakeups)
    queries.insert(wakeups)
    insert_entries([_audit_entry_of(each) for each in wakeups if not each.conversation.key])
    announce([post for each in prepared for post in each.posts])
    # A live poller polls again before this time, so later wake-ups need no notification.
    soon = wakeups[0].created_at + STALE_AFTER[Role.POLLER]
    if any(each.look_at and each.look_at < soon for each in wakeups):
        pollers.notify()
    return [
        Confirmation(new, [*notes, *twins[new.id]], roster=roster)
        for new, notes, _, roster, _ in prepared
    ]


def started(wakeup: Wakeup, when: When, values: Values) -> Step:
    """Give a new wake-up its rule and its options in memory, and return its first step."""
    first, now = when.first_after(when.now), when.now
    wakeup.set_timetable(when.timetable)
    wakeup.rule_read_at, wakeup.lead_in = now, when.lead_in or None
    set_options(wakeup, usual_options(wakeup) | values, now)
    first += wakeup.offset
    check_shape(wakeup, first, now)
    wakeup.runs_per_day = runs_per_day(wakeup, first, now)
    return transitions.start(wakeup, first)


def _audit_entry_of(new: Wakeup) -> AuditEntry:
    facts = {
        "name": new.name,
        policy_of(new).text_field: new.text,
        "description": description_of(new),
        **{option.name: option.get(new) for option in options_of(new.kind).values()},
    }
    entry = entry_of(new, "created", audit.difference({}, facts))
    entry.actor = new.created_by
    return entry


def unused_ids(policy: Policy[Wakeup], count: int) -> set[str]:
    ids: set[str] = set()
    while len(ids) < count:
        ids |= {short_id(policy.id_prefix, policy.id_length) for _ in range(count - len(ids))}
        ids -= {id for (id,) in queries.taken(ids)}
    return ids

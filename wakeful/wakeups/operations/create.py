"""The part of creating a wake-up that is the same for every kind."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from wakeful.accounts import audit
from wakeful.accounts.models import AuditEntry
from wakeful.accounts.queries import insert_entries
from wakeful.api.inputs import Values
from wakeful.conversations.auth.callers import Caller
from wakeful.conversations.chat.mentions import announce_mentions, read_mentions
from wakeful.conversations.chat.posting import Post
from wakeful.conversations.chat.threads import find_thread
from wakeful.conversations.executions.sessions import agent_in
from wakeful.conversations.models import Conversation
from wakeful.conversations.queries import lock_conversation
from wakeful.conversations.rosters import Roster
from wakeful.db.ids import short_id
from wakeful.errors import NotFound
from wakeful.notifications.outbox import announce
from wakeful.tools.registry import narrowed
from wakeful.wakeups import queries, transitions
from wakeful.wakeups.bells import pollers
from wakeful.wakeups.explain.twins import twin_notes
from wakeful.wakeups.explain.warnings import creation_notes, description_of, narrowing_notes
from wakeful.wakeups.firing.auditing import entry_of
from wakeful.wakeups.models import Wakeup
from wakeful.wakeups.models.heartbeat import STALE_AFTER
from wakeful.wakeups.operations import approve, chains, idempotency
from wakeful.wakeups.operations.caps import check_caps
from wakeful.wakeups.operations.chains import Lineage
from wakeful.wakeups.operations.changes import Confirmation, with_standing_hold
from wakeful.wakeups.operations.following import with_leader
from wakeful.wakeups.operations.replace import replace_in_place
from wakeful.wakeups.operations.validation import check_options, check_shape, runs_per_day
from wakeful.wakeups.operations.when import When
from wakeful.wakeups.options import options_of, set_options, usual_options
from wakeful.wakeups.policy import Policy, policy_of
from wakeful.wakeups.transitions import Step


def create(
    caller: Caller, key: str | None, where: object, values: Values, make: Callable[[], Confirmation]
) -> Confirmation:
    """Run a kind's `make`, which ends in `store`. `where` and `values` are what was asked."""
    chains.check_depth(caller)
    key = values.pop("idempotency_key", key)
    created = idempotency.once(caller, key, [where, values], make)
    return created if created.is_repeat else approve.have_reviewed(caller, created)


def draft(
    caller: Caller, policy: Policy[Wakeup], conversation: Conversation, values: Values
) -> tuple[Wakeup, Roster]:
    """A timer or a schedule with its text and its place, in memory. Its conversation is locked."""
    conversation = lock_conversation(conversation.id)
    announce_mentions(caller.principal, conversation, values["text"], values.get("mentions", []))
    roster, mentions = read_mentions(conversation.id, values["text"], values.get("mentions", []))
    thread = find_thread(conversation, values.get("thread")) or caller.open_thread()
    place = {"conversation": conversation, "thread_id": thread, "kind": policy.model.KIND}
    wakeup = policy.model(text=values["text"], mentions=mentions, **place, **policy.defaults)
    if conversation.directory and not mentions:
        wakeup.mentions = _agent_of_its_session(caller, wakeup, roster)
    return wakeup, roster


def store(
    caller: Caller, wakeup: Wakeup, when: When, values: Values, roster: Roster
) -> Confirmation:
    """Insert a wake-up that has its text and its place, or replace the one that has its name. The
    locks that its caps need are held.
    """
    wakeup.kind = wakeup.KIND
    if not wakeup.agent_id and caller.principal.pk not in roster.by_id:
        raise NotFound("You are not a member of this conversation.")
    values = with_leader(caller, wakeup, values)
    if old := wakeup.namesake(values.get("name")):
        return replace_in_place(caller, old, wakeup, when, values)
    (wakeup.id,) = unused_ids(policy_of(wakeup), 1)
    new = prepare(caller, wakeup, when, values, roster, chains.lineage_of(caller))
    check_caps(wakeup, roster)
    return insert([new])[0]


class Prepared(NamedTuple):
    wakeup: Wakeup
    notes: list[str]
    posts: Sequence[Post]
    roster: Roster


def prepare(
    caller: Caller, wakeup: Wakeup, when: When, values: Values, roster: Roster, lineage: Lineage
) -> Prepared:
    """Check and complete it in memory. It has its id, and its name is known to be free."""
    policy, now = policy_of(wakeup), when.now
    when.check(policy.bounds())
    policy.check_text(wakeup, roster)
    wakeup.author_id = policy.author_of(caller, wakeup, roster)
    if wakeup.author_id == caller.principal.pk:
        wakeup.author = caller.principal  # Or its confirmation would ask for that row again.
    wakeup.created_by, wakeup.created_at = caller.principal, now
    wakeup.requester_id, wakeup.depth, wakeup.caused_by = lineage
    step = started(wakeup, when, values)
    check_options(wakeup, values.keys() - {"name"}, roster)
    asked_for = wakeup.allowed_tools
    wakeup.allowed_tools = narrowed(asked_for, caller.allowed_tools)
    step = approve.submit(caller, with_standing_hold(step, roster, now), None, now)
    wakeup.adopt(step.progress)
    notes = [*when.notes, *narrowing_notes(wakeup, asked_for), *creation_notes(wakeup, roster)]
    return Prepared(wakeup, notes, step.posts, roster)


def insert(prepared: Sequence[Prepared]) -> list[Confirmation]:
    twins = twin_notes(wakeups := [each.wakeup for each in prepared])
    queries.insert(wakeups)
    insert_entries([_entry_of(each) for each in wakeups if not each.conversation.key])
    announce([post for each in prepared for post in each.posts])
    # A poller that is alive looks sooner than this by itself.
    if any(each.look_at and each.look_at < each.created_at + STALE_AFTER for each in wakeups):
        pollers.ring()
    return [
        Confirmation(new, [*notes, *twins[new.id]], roster=roster)
        for new, notes, _, roster in prepared
    ]


def started(wakeup: Wakeup, when: When, values: Values) -> Step:
    """Give a new wake-up its rule and its options, in memory."""
    first, now = when.first_after(when.now), when.now
    wakeup.set_timetable(when.timetable)
    wakeup.rule_read_at = now
    set_options(wakeup, usual_options(wakeup) | values, now)
    first += wakeup.offset
    check_shape(wakeup, first, now)
    wakeup.runs_per_day = runs_per_day(wakeup, first, now)
    return transitions.start(wakeup, first)


def _entry_of(new: Wakeup) -> AuditEntry:
    facts = {
        "name": new.name,
        policy_of(new).text_field: new.text,
        "description": description_of(new),
        **{option.name: option.get(new) for option in options_of(new.kind).values()},
    }
    entry = entry_of(new, "created", audit.difference({}, facts))
    entry.actor = new.created_by
    return entry


def _agent_of_its_session(caller: Caller, wakeup: Wakeup, roster: Roster) -> list[str]:
    """Several agents may work in one folder, and its lead may change."""
    name = agent_in(wakeup.conversation_id, wakeup.thread_id) or caller.principal.name
    return [seat.name for seat in roster.agents([name])]


def unused_ids(policy: Policy[Wakeup], count: int) -> set[str]:
    ids: set[str] = set()
    while len(ids) < count:
        ids |= {short_id(policy.id_prefix, policy.id_length) for _ in range(count - len(ids))}
        ids -= {id for (id,) in queries.taken(ids)}
    return ids

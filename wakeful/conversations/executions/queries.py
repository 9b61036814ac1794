"""The fast path of dispatching: the reads and writes that every execution makes."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any

from django.db import connection
from django.db.models import Case, F, Q, QuerySet, When

from wakeful.accounts.models import Agent, Principal
from wakeful.conversations.models import Execution, Message
from wakeful.db import bulk, cursors
from wakeful.db.compiled import compiled
from wakeful.db.drafts import columns, load, redraft
from wakeful.runners.base import PullRunner

Rows = QuerySet[Any, Any]

IN_TURN = "round", "id"
THREAD = Case(When(conversation_key=None, then="thread_id"))
"""A keyed conversation is one lane, so that one user can't take all of an agent's capacity."""
WHOSE = F("agent") + 0
"""The sum keeps the database from the index by agent, which has all of an agent's history."""

AWAITED_AGENTS = """
WITH RECURSIVE awaited (id) AS (
  SELECT CAST(%s AS bigint) UNION ALL
  SELECT (
    SELECT agent_id FROM conversations_execution WHERE status = 'queued' AND agent_id > awaited.id
    ORDER BY agent_id, round, id LIMIT 1
  ) FROM awaited WHERE id IS NOT NULL
)
SELECT id FROM awaited
WHERE id > %s
AND (SELECT runner FROM accounts_agent WHERE principal_ptr_id = awaited.id) <> %s
AND (
  SELECT id FROM conversations_execution
  WHERE status = 'queued' AND agent_id = awaited.id AND (look_at IS NULL OR look_at <= %s)
  ORDER BY round, id LIMIT 1
) IS NOT NULL
LIMIT %s
"""
"""It skips through the index from agent to agent. DISTINCT would read the whole queue."""


def changed(execution: Execution, changes: dict[str, Any]) -> Execution:
    """A copy with these changes. Nothing is written."""
    return redraft(execution, changes)


def save(executions: Sequence[Execution], names: Sequence[str]) -> None:
    bulk.update(Execution, [{n: vars(each)[n] for n in ("id", *names)} for each in executions])


def awaited_agents(after: int, now: datetime, limit: int) -> list[int]:
    """The next of those that have a queued execution for a dispatcher."""
    due_by = connection.ops.adapt_datetimefield_value(now)
    rows = cursors.read(AWAITED_AGENTS, [after, after, PullRunner.name, due_by, limit])
    return [id for (id,) in rows]


def lock_agents(ids: list[int], pull: bool) -> dict[int, Agent]:
    return {agent.pk: agent for agent in load(Agent, _lock_agents(ids, pull=pull))}


def lock_executions(ids: list[str]) -> list[Execution]:
    return load(Execution, _lock_executions(ids))


def attach_relations(executions: list[Execution], agents: Mapping[int, Agent]) -> None:
    """Load all that a run needs beforehand, since its coroutine may make no query."""
    messages = {m.id: m for m in load(Message, _messages([e.message_id for e in executions]))}
    wanted = {m.author_id for m in messages.values()} | {e.requester_id for e in executions}
    people = {id: load(Principal, _principal(id))[0] for id in wanted if id}
    for each in executions:
        each.agent, each.message = agents[each.agent_id], messages[each.message_id]
        each.requester = people.get(each.requester_id or 0)
        each.message.author = people.get(each.message.author_id or 0)


@compiled
def attempts(ids: list[str], *, lock: bool) -> Rows:
    rows = Execution.objects.filter(pk__in=ids).order_by("id")
    rows = rows.select_for_update(no_key=True) if lock else rows
    return rows.values_list("id", "attempt", "status", "last_attempt")


@compiled
def said_before(
    conversation: str,
    thread: str | None,
    message: str,
    *,
    limit: int,
    in_thread: bool,
    with_replies: bool,
) -> Rows:
    """What came before the message in its thread, and the replies made while it waited."""
    here = (Q(thread=thread) | Q(pk=thread)) if in_thread else Q(thread=None)
    earlier = Q(pk__lt=message) | (Q(pk__gt=message, origin=Message.REPLY) if with_replies else Q())
    messages = Message.objects.filter(here, earlier, conversation=conversation, silent=False)
    return messages.order_by("-id").values_list("author__name", "text", "created_at")[:limit]


@compiled
def reply_to(message: str, agent: int) -> Rows:
    runs = Execution.objects.alias(whose=WHOSE).filter(message=message, whose=agent)
    return runs.filter(status=Execution.Status.SUCCEEDED).order_by().values_list("reply")[:1]


@compiled
def _lock_agents(ids: list[int], *, pull: bool) -> Rows:
    pulls = Q(runner=PullRunner.name)
    agents = Agent.objects.filter(pulls if pull else ~pulls, pk__in=ids).order_by("pk")
    # Not its row as a principal, which a create locks: a flood of those must delay no run.
    return agents.select_for_update(no_key=True, of=["self"]).values_list(*columns(Agent))


@compiled
def under_way(agents: list[int], now: datetime) -> Rows:
    """A run that waits for one of its `retries` is left out: it may wait for hours."""
    awaits_retry = Q(status=Execution.Status.QUEUED, failures__gt=0)
    under_way = Execution.objects.under_way(now).exclude(awaits_retry).order_by("look_at")
    theirs = under_way.alias(whose=WHOSE).filter(whose__in=agents)
    return theirs.values_list("agent", "status", "conversation", THREAD)


@compiled
def next_look(now: datetime) -> Rows:
    return Execution.objects.under_way(now).order_by("look_at").values_list("look_at")[:1]


@compiled
def queue_of(
    agent: int, busy_conversations: list[str], busy_threads: list[str], now: datetime, *, limit: int
) -> Rows:
    is_unthreaded = Q(thread_id=None) | Q(conversation_key__isnull=False)
    in_busy_lane = Q(is_unthreaded, conversation__in=busy_conversations) | Q(
        thread_id__in=busy_threads
    )
    is_due = Q(look_at=None) | Q(look_at__lte=now)
    queued = Execution.objects.queued().filter(is_due, agent=agent).exclude(in_busy_lane)
    return queued.order_by(*IN_TURN).values_list("id", "conversation", THREAD)[:limit]


@compiled
def _lock_executions(ids: list[str]) -> Rows:
    locked = Execution.objects.filter(pk__in=ids).select_for_update(no_key=True)
    return locked.order_by("id").values_list(*columns(Execution))


@compiled
def _messages(ids: list[str]) -> Rows:
    return Message.objects.filter(pk__in=ids).order_by().values_list(*columns(Message))


@compiled
def _principal(id: int) -> Rows:
    return Principal.objects.filter(pk=id).order_by().values_list(*columns(Principal))


def deepest_run(agent: int, conversation: str | None, session: str) -> Execution | None:
    """Of those that are running: in that conversation, or else for no product's user."""
    shape = {"is_confined": bool(conversation), "in_session": bool(session)}
    return next(iter(load(Execution, _deepest_run(agent, conversation, session, **shape))), None)


@compiled
def _deepest_run(
    agent: int, conversation: str | None, session: str, *, is_confined: bool, in_session: bool
) -> Rows:
    here = Q(conversation=conversation) if is_confined else Q(conversation_key=None)
    running = Execution.objects.running().alias(whose=WHOSE).filter(here, whose=agent)
    running = running.filter(session=session) if in_session else running
    return running.order_by("-depth", "-id").values_list(*columns(Execution))[:1]

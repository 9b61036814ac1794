"""Which executions start next, and who holds them while they run."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from datetime import datetime, timedelta
from itertools import islice
from random import random
from typing import Any

from django.conf import settings
from django.db import transaction
from django.db.models import OuterRef, Q, QuerySet, Subquery

from wakeful.accounts.models import Agent, Principal
from wakeful.conversations.models import Execution, Message
from wakeful.conversations.results import settle
from wakeful.db import bulk
from wakeful.db.compiled import compiled
from wakeful.db.drafts import columns, load
from wakeful.runners.outcomes import Lost, timed_out

Lane = tuple[str, str | None]
"""A conversation and a thread. In each, an agent runs one execution at a time."""
Rows = QuerySet[Any, Any]


def lease(limit: int, now: datetime) -> list[Execution]:
    """Start up to `limit` executions: each agent's oldest, within its capacity."""
    if limit <= 0 or not _anything_queued():
        return []
    with transaction.atomic():
        # The lock on an agent is what makes its capacity hold across dispatchers.
        agents = {agent.pk: agent for agent in load(Agent, _lock_awaited_agents())}
        if not (ids := list(islice(_startable(agents.values(), now), limit))):
            return []
        locked = load(Execution, _lock_executions(ids))
        started = [each for each in locked if each.status == Execution.Status.QUEUED]
        bulk.update(Execution, [_start(each, now) for each in started])
        _attach_relations(started, agents)
    return started


def renew(attempts: Collection[Execution], now: datetime) -> None:
    by_number = defaultdict(list)
    for each in attempts:
        by_number[each.attempt].append(each.pk)
    for number, ids in by_number.items():
        held = Execution.objects.running().filter(pk__in=ids, attempt=number, deferred=False)
        held.update(look_at=_lease_end(now))


def reap(now: datetime) -> None:
    """Settle the attempts whose lease has run out."""
    expired = Execution.objects.running().filter(look_at__lte=now).order_by("look_at")
    for each in expired.select_related("agent", "message")[:100]:
        outcome = timed_out(each.time_limit) if each.deferred else Lost("Its worker was lost.")
        settle(each, outcome, now)


def next_look(now: datetime) -> datetime | None:
    """When a lease next runs out, or a retry comes due."""
    return next((look_at for (look_at,) in _next_look(now)), None)


def _startable(agents: Collection[Agent], now: datetime) -> Iterator[str]:
    running: Counter[int] = Counter()
    busy: dict[int, set[Lane]] = defaultdict(set)
    for agent_id, status, conversation, thread in _under_way(now):
        running[agent_id] += status == Execution.Status.RUNNING
        busy[agent_id].add((conversation, thread))
    # The least served go first, and equals by lot, so that no backlog starves another agent.
    for agent in sorted(agents, key=lambda each: (running[each.pk], random())):
        free = max(0, agent.capacity - running[agent.pk])
        yield from islice(_first_of_each_lane(agent.pk, busy[agent.pk], free), free)


def _first_of_each_lane(agent: int, busy: set[Lane], wanted: int) -> Iterator[str]:
    page = 10 if wanted <= 10 else 100
    while True:
        unthreaded = [conversation for conversation, thread in busy if thread is None]
        threads = [thread for _, thread in busy if thread]
        for id, conversation, thread in (rows := _queue_of(agent, unthreaded, threads, limit=page)):
            if (conversation, thread) not in busy:
                busy.add((conversation, thread))
                yield id
        if len(rows) < page:
            return


def _start(execution: Execution, now: datetime) -> dict[str, Any]:
    changes = {
        "id": execution.id,
        "status": Execution.Status.RUNNING,
        "attempt": execution.attempt + 1,
        "deferred": False,
        "look_at": _lease_end(now),
        "started_at": now,
        "first_tried_at": execution.first_tried_at or now,
    }
    vars(execution).update(changes)
    return changes


def _attach_relations(executions: list[Execution], agents: dict[int, Agent]) -> None:
    """A run is a coroutine, which may make no query."""
    messages = {m.id: m for m in load(Message, _messages([e.message_id for e in executions]))}
    wanted = {m.author_id for m in messages.values()} | {e.requester_id for e in executions}
    people = {id: load(Principal, _principal(id))[0] for id in wanted if id}
    for each in executions:
        each.agent, each.message = agents[each.agent_id], messages[each.message_id]
        each.requester = people.get(each.requester_id or 0)
        each.message.author = people.get(each.message.author_id or 0)


def _lease_end(now: datetime) -> datetime:
    return now + timedelta(seconds=settings.WAKEFUL_LEASE_SECONDS)


@compiled
def _anything_queued() -> Rows:
    return Execution.objects.queued().order_by("agent_id", "id").values_list("id")[:1]


@compiled
def _lock_awaited_agents() -> Rows:
    # Not Exists(), for which PostgreSQL would read through the whole queue.
    oldest = Execution.objects.queued().filter(agent=OuterRef("pk")).order_by("id").values("id")
    awaited = Agent.objects.alias(oldest=Subquery(oldest[:1])).filter(oldest__isnull=False)
    return awaited.select_for_update(no_key=True).order_by("pk").values_list(*columns(Agent))


@compiled
def _under_way(now: datetime) -> Rows:
    under_way = Execution.objects.under_way(now).order_by("look_at")
    return under_way.values_list("agent", "status", "conversation", "thread_id")


@compiled
def _next_look(now: datetime) -> Rows:
    return Execution.objects.under_way(now).order_by("look_at").values_list("look_at")[:1]


@compiled
def _queue_of(
    agent: int, busy_conversations: list[str], busy_threads: list[str], *, limit: int
) -> Rows:
    in_busy_lane = Q(conversation__in=busy_conversations, thread_id=None) | Q(
        thread_id__in=busy_threads
    )
    queued = Execution.objects.queued().filter(agent=agent).exclude(in_busy_lane)
    return queued.order_by("id").values_list("id", "conversation", "thread_id")[:limit]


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

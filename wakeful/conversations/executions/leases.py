"""Which executions start next, and who holds them while they run."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from datetime import datetime, timedelta
from itertools import islice, takewhile
from random import random

from django.conf import settings
from django.db import transaction

from wakeful.accounts.models import Agent
from wakeful.conversations.executions import queries
from wakeful.conversations.executions.sessions import place_of
from wakeful.conversations.models import Execution
from wakeful.runners.outcomes import Lost, Outcome, timed_out

Lane = tuple[str, str | None]
"""A conversation and a thread. In each, an agent runs one execution at a time."""

AGENTS_AT_ONCE = 16
STARTED = (
    *("status", "attempt", "deferred", "look_at", "started_at", "first_tried_at"),
    *("directory", "session"),
)


def lease(limit: int, now: datetime, puller: Agent | None = None) -> list[Execution]:
    """Start up to `limit` executions: each agent's next in turn, within its capacity. Those of an
    agent that pulls start only when it asks.
    """
    if limit <= 0:
        return []
    if puller:
        return _lease_for([puller.pk], limit, now, pull=True) if can_start(puller, now) else []
    started: list[Execution] = []
    for agent_ids in _turns.of_awaited_agents(now):
        started += _lease_for(agent_ids, limit - len(started), now, pull=False)
        if len(started) == limit:
            break
    return started


class Turns:
    """Agents are looked at a few at a time, so that a lease costs the same however many wait."""

    after = 0

    def of_awaited_agents(self, now: datetime) -> Iterator[list[int]]:
        """Once round, from where the last lease stopped."""
        start = self.after
        while ids := queries.awaited_agents(self.after, now, AGENTS_AT_ONCE):
            self.after = ids[-1] if len(ids) == AGENTS_AT_ONCE else 0
            yield ids
            if not self.after:
                break
        self.after = 0
        if start:
            yield from takewhile(lambda ids: ids[0] <= start, self.of_awaited_agents(now))


_turns = Turns()


@transaction.atomic
def _lease_for(agent_ids: list[int], limit: int, now: datetime, pull: bool) -> list[Execution]:
    # The lock on an agent is what makes its capacity hold across dispatchers.
    agents = queries.lock_agents(agent_ids, pull)
    if not (ids := list(islice(_startable(agents.values(), now), limit))):
        return []
    locked = queries.lock_executions(ids)
    queued = (each for each in locked if each.status == Execution.Status.QUEUED)
    started = [_started(each, agents[each.agent_id], now) for each in queued]
    queries.save(started, STARTED)
    queries.attach_relations(started, agents)
    return started


def can_start(agent: Agent, now: datetime) -> bool:
    return any(_startable([agent], now))


def renew(attempts: Collection[Execution], now: datetime) -> None:
    by_number = defaultdict(list)
    for each in attempts:
        by_number[each.attempt].append(each.pk)
    for number, ids in by_number.items():
        held = Execution.objects.running().filter(pk__in=ids, attempt=number, deferred=False)
        held.update(look_at=_lease_end(now))


def prolong_all(now: datetime) -> None:
    """Give every holder the time to renew."""
    soon = Execution.objects.running().filter(look_at__lt=_lease_end(now))
    with transaction.atomic():
        ids = soon.select_for_update(no_key=True, skip_locked=True).values_list("pk", flat=True)
        soon.filter(pk__in=ids).update(look_at=_lease_end(now))


def expired(now: datetime, **which: str) -> list[tuple[Execution, Outcome]]:
    """The attempts whose lease has run out, each with the outcome that this amounts to."""
    rows = Execution.objects.running().filter(look_at__lte=now, **which).order_by("look_at")
    return [
        (
            each,
            timed_out(each.time_limit) if _is_out_of_time(each) else Lost("Its worker was lost."),
        )
        for each in rows.select_related("agent", "message")[:100]
    ]


def next_look(now: datetime) -> datetime | None:
    """When a lease next runs out, or a retry comes due."""
    return next((look_at for (look_at,) in queries.next_look(now)), None)


def deadline_of(attempt: Execution, agent: Agent) -> datetime:
    assert attempt.started_at
    seconds = min(attempt.timeout_seconds or agent.timeout_seconds, agent.timeout_seconds)
    return attempt.started_at + timedelta(seconds=seconds)


def lease_end(attempt: Execution, agent: Agent, now: datetime) -> datetime:
    """Nothing but its lease holds a pulling worker to the time-out."""
    end = _lease_end(now)
    return min(end, deadline_of(attempt, agent)) if agent.pull else end


def _is_out_of_time(attempt: Execution) -> bool:
    is_at_its_end = attempt.look_at and attempt.look_at >= deadline_of(attempt, attempt.agent)
    return attempt.deferred or bool(attempt.agent.pull and is_at_its_end)


def _startable(agents: Collection[Agent], now: datetime) -> Iterator[str]:
    if not agents:
        return
    running: Counter[int] = Counter()
    busy: dict[int, set[Lane]] = defaultdict(set)
    for agent_id, status, conversation, thread in queries.under_way([a.pk for a in agents], now):
        running[agent_id] += status == Execution.Status.RUNNING
        busy[agent_id].add((conversation, thread))
    # Agents with the fewest running go first, ties at random, so that no backlog starves another.
    for agent in sorted(agents, key=lambda each: (running[each.pk], random())):
        free = 0 if agent.is_limited(now) else max(0, agent.capacity - running[agent.pk])
        yield from islice(_first_of_each_lane(agent.pk, busy[agent.pk], free, now), free)


def _first_of_each_lane(agent: int, busy: set[Lane], wanted: int, now: datetime) -> Iterator[str]:
    page = 10 if wanted <= 10 else 100
    while True:
        unthreaded = [conversation for conversation, thread in busy if thread is None]
        threads = [thread for _, thread in busy if thread]
        for id, conversation, thread in (
            rows := queries.queue_of(agent, unthreaded, threads, now, limit=page)
        ):
            if (conversation, thread) not in busy:
                busy.add((conversation, thread))
                yield id
        if len(rows) < page:
            return


def _started(execution: Execution, agent: Agent, now: datetime) -> Execution:
    changes = {
        "status": Execution.Status.RUNNING,
        "attempt": execution.attempt + 1,
        "deferred": False,
        "started_at": now,
        "first_tried_at": execution.first_tried_at or now,
    }
    started = queries.changed(execution, changes | place_of(execution, agent))
    started.look_at = lease_end(started, agent, now)
    return started


def _lease_end(now: datetime) -> datetime:
    return now + timedelta(seconds=settings.WAKEFUL_LEASE_SECONDS)

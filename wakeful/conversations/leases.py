"""Which executions start next, and who holds them while they run."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from datetime import datetime, timedelta
from itertools import islice

from django.conf import settings
from django.db import transaction
from django.db.models import Exists, F, OuterRef, Q, Value
from django.db.models.functions import Coalesce

from wakeful.accounts.models import Agent
from wakeful.conversations.models import Execution
from wakeful.conversations.results import settle
from wakeful.runners.outcomes import Lost, timed_out

Lane = tuple[str, str | None]
"""A conversation and a thread. In each, an agent runs one execution at a time."""

PAGE = 50


def lease(limit: int, now: datetime) -> list[Execution]:
    """Start up to `limit` executions: each agent's oldest, within its capacity."""
    waiting = Agent.objects.filter(Exists(Execution.objects.queued().filter(agent=OuterRef("pk"))))
    if limit <= 0 or not waiting.exists():
        return []
    with transaction.atomic():
        # The lock on an agent is what makes its capacity hold across dispatchers.
        locked = waiting.select_for_update(no_key=True, of=["self"]).order_by("pk")
        ids = list(islice(_startable(dict(locked.values_list("pk", "capacity")), now), limit))
        if not ids:
            return []
        Execution.objects.queued().filter(pk__in=ids).update(
            status=Execution.Status.RUNNING,
            attempt=F("attempt") + 1,
            deferred=False,
            look_at=_lease_end(now),
            started_at=now,
            first_tried_at=Coalesce("first_tried_at", Value(now)),
        )
        started = Execution.objects.running().filter(pk__in=ids).order_by("id")
        return list(started.select_related("agent", "message__author", "requester"))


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
    under_way = Execution.objects.under_way(now).order_by("look_at")
    return under_way.values_list("look_at", flat=True).first()


def _startable(capacities: dict[int, int], now: datetime) -> Iterator[str]:
    running: Counter[int] = Counter()
    busy: dict[int, set[Lane]] = defaultdict(set)
    under_way = Execution.objects.under_way(now).order_by()
    rows = under_way.values_list("agent", "status", "conversation", "thread_id")
    for agent, status, conversation, thread in rows:
        running[agent] += status == Execution.Status.RUNNING
        busy[agent].add((conversation, thread))
    # The least served go first, so that one agent's backlog can't starve another.
    for agent in sorted(capacities, key=running.__getitem__):
        free = max(0, capacities[agent] - running[agent])
        yield from islice(_first_of_each_lane(agent, busy[agent]), free)


def _first_of_each_lane(agent: int, busy: set[Lane]) -> Iterator[str]:
    queued = Execution.objects.queued().filter(agent=agent).order_by("id")
    while True:
        page = queued.exclude(_in_lanes(busy)).values_list("id", "conversation", "thread_id")
        rows = list(page[:PAGE])
        for id, conversation, thread in rows:
            if (conversation, thread) not in busy:
                busy.add((conversation, thread))
                yield id
        if len(rows) < PAGE:
            return


def _in_lanes(lanes: set[Lane]) -> Q:
    rooms = [conversation for conversation, thread in lanes if thread is None]
    threads = [thread for _, thread in lanes if thread]
    return Q(conversation__in=rooms, thread_id=None) | Q(thread_id__in=threads)


def _lease_end(now: datetime) -> datetime:
    return now + timedelta(seconds=settings.WAKEFUL_LEASE_SECONDS)

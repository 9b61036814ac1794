"""Choosing and starting the next queued runs, and keeping their leases while they run."""

import logging
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from datetime import datetime, timedelta
from itertools import accumulate, takewhile
from math import ceil
from random import random
from typing import NamedTuple

from django.conf import settings
from django.db import transaction
from django.db.models import F, Max, Min

from wakeful.accounts.models import Agent
from wakeful.conversations.models import Execution, WaitingFor
from wakeful.conversations.signals import dispatchers
from wakeful.db.faults import if_possible, isolating
from wakeful.events.models import Event
from wakeful.notifications.outbox import tell_owner_once
from wakeful.runs import checkouts, guards, queries, sessions, state
from wakeful.runs.availability import room_of
from wakeful.runs.record import record
from wakeful.runs.set_aside import set_aside

logger = logging.getLogger(__name__)

AGENTS_AT_ONCE = 16
PUT_OFF_AT_ONCE = 500
REPEATS_SHARE = 5
SMALLEST_SHARE = 10
"""A step costs as much as several runs do, so fewer than this are not shared among workers."""
CHECKOUT_RECHECK = timedelta(seconds=2)
LARGEST_PULL = 16 * 1024 * 1024
"""The most event data in one claim by a pulling worker. A claim always gets at least one run."""

OnFault = Callable[[str, Exception], object]


def claim(limit: int, now: datetime, puller: Agent | None = None) -> list[Execution]:
    """Start up to `limit` runs, as far as each agent's capacity and the guards allow.

    The runs of an agent that pulls start only when it is passed as `puller`.
    """
    started: list[Execution] = []
    faults: dict[str, Exception] = {}
    if limit <= 0 or (puller and not can_start(puller, now)):
        return started

    def start(agent_ids: Sequence[int]) -> None:
        room = limit - len(started)
        started.extend(_claim_for(room, now, bool(puller), faults.setdefault, agent_ids))

    for agent_ids in [[puller.pk]] if puller else _turns.of_awaited_agents(now):
        isolating(agent_ids, start, lambda id, error: _report_broken_agent(id, error, now))
        if len(started) >= limit:
            break
    # Setting a run aside locks its wake-up, so it follows the commit to keep the lock order.
    for id, error in faults.items():
        set_aside(id, None, "start it", error, now)
    return started


def can_start(agent: Agent, now: datetime) -> bool:
    since = [started_at for _, started_at in queries.running_since([agent.pk])]
    return bool(room_of(agent, since, now) and _heads_of_lanes({agent.pk: 1})[agent.pk])


class Turns:
    """A round-robin over agents, a few at a time, so a claim costs the same however many wait."""

    after = 0

    def of_awaited_agents(self, now: datetime) -> Iterator[list[int]]:
        """Yield batches of the agents with ready runs, once round from where the last claim
        stopped.
        """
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
def _claim_for(
    limit: int, now: datetime, pull: bool, on_fault: OnFault, agent_ids: Sequence[int]
) -> list[Execution]:
    # Locking the agents keeps concurrent dispatchers from exceeding their capacity.
    agents = {id: a for id, a in queries.lock_agents(agent_ids).items() if a.pull == pull}

    def advance(ids: Sequence[str], may_start: bool) -> list[Execution]:
        return isolating(ids, lambda some: _advance(some, agents, may_start, now), on_fault)

    # A worker that took all the agents' capacity would leave the other workers' cores idle.
    capacity = sum(agent.capacity for agent in agents.values())
    share = max(SMALLEST_SHARE, ceil(capacity / (1 if pull else settings.WAKEFUL_WORKERS)))
    limit = min(limit, share)
    runs = advance(_next_in_line(agents.values(), limit, now), may_start=True)
    started = [run for run in runs if run.status == state.RUNNING]
    if stopped_agents := {run.agent_id for run in runs if run.status == state.QUEUED}:
        # A guard that stopped one run may stop thousands. Put them off in bulk, so that they don't
        # block the runs behind them.
        behind = Execution.objects.ready().filter(agent__in=stopped_agents)
        ids = behind.order_by("agent", *queries.IN_TURN).values_list("id", flat=True)
        advance(list(ids[:PUT_OFF_AT_ONCE]), may_start=False)
        runs = advance(_next_in_line(agents.values(), limit - len(started), now), may_start=True)
        started += [run for run in runs if run.status == state.RUNNING]
    if stopped_agents or len(started) == share < capacity:
        dispatchers.notify()
    return started


@transaction.atomic
def _advance(
    ids: Sequence[str], agents: Mapping[int, Agent], may_start: bool, now: datetime
) -> list[Execution]:
    """Put off the runs that a guard stops and, if `may_start`, start the others."""
    runs = queries.lock_ready(ids)
    for run in runs:
        run.agent = agents[run.agent_id]
    steps = guards.put_off(runs, now)
    stopped = {step.run.id for step in steps}
    starting = [run for run in runs if may_start and run.id not in stopped]
    if starting and starting[0].agent.pull:
        starting = _within_largest_pull(starting)
    places = sessions.places_of(starting)
    waiting = checkouts.kept_waiting(starting, places)
    steps += [state.put_off(run, WaitingFor.CHECKOUT, now + CHECKOUT_RECHECK) for run in waiting]
    steps += [state.start(run, places[run.id], now) for run in starting if run not in waiting]
    return record(steps)


def _next_in_line(agents: Collection[Agent], limit: int, now: datetime) -> list[str]:
    """Choose the runs to start: the first of each idle lane, as far as each agent has room."""
    if not agents or limit <= 0:
        return []
    running = defaultdict(list)
    for agent_id, started_at in queries.running_since([agent.pk for agent in agents]):
        running[agent_id].append(started_at)
    # Agents with the fewest running go first, ties at random, so that no backlog starves another.
    in_turn = sorted(agents, key=lambda agent: (len(running[agent.pk]), random()))
    room = {agent.pk: min(room_of(agent, running[agent.pk], now), limit) for agent in in_turn}
    heads = _with_share_of_repeats({a.pk: room[a.pk] for a in in_turn if not a.down_since})
    heads |= {a.pk: _next_probe(a) for a in in_turn if room[a.pk] and a.down_since}
    return [id for agent in in_turn for id in heads.get(agent.pk, ())][:limit]


class Head(NamedTuple):
    """The first run of an idle lane."""

    id: str
    lane: str
    gives_way: bool


_ahead_in_a_row = Counter[int]()
"""The number of runs that this process has chosen since it last chose a repeat, by agent."""


def _with_share_of_repeats(room: Mapping[int, int]) -> dict[int, list[str]]:
    """Choose each agent's next runs. Users' repeats go last, but get every fifth start."""
    heads = _heads_of_lanes(room)
    owed = {}
    for agent_id, its in heads.items():
        if len(its) < room[agent_id] or its[-1].gives_way:  # No repeat is being skipped.
            del _ahead_in_a_row[agent_id]
        else:
            count = _ahead_in_a_row[agent_id] + len(its)
            owed[agent_id], _ahead_in_a_row[agent_id] = divmod(count, REPEATS_SHARE)
    for agent_id, repeats in _heads_of_lanes(owed, only_repeats=True).items():
        lanes = {each.lane for each in heads[agent_id]}
        repeats = [each for each in repeats if each.lane not in lanes]
        heads[agent_id][room[agent_id] - len(repeats) :] = repeats
    return {agent_id: [each.id for each in its] for agent_id, its in heads.items()}


def _heads_of_lanes(wanted: Mapping[int, int], only_repeats: bool = False) -> dict[int, list[Head]]:
    """For each agent, find the first run of as many idle lanes as it wants."""
    page = 10 if max(wanted.values(), default=0) <= 10 else 100
    heads, short = {}, [id for id, count in wanted.items() if count]
    for query in (queries.head_of_queue, queries.first_of_each_lane):
        asked, short = short, []
        pages = query([[id] for id in asked], limit=page, only_repeats=only_repeats)
        for agent_id, rows in zip(asked, pages, strict=True):
            firsts: dict[str, Head] = {}
            for head in map(Head._make, rows):
                firsts.setdefault(head.lane, head)
            heads[agent_id] = list(firsts.values())[: wanted[agent_id]]
            if len(firsts) < wanted[agent_id] and len(rows) == page:
                short.append(agent_id)
    return heads


def _next_probe(agent: Agent) -> list[str]:
    """Choose the run with which to probe an agent that is down.

    Probes rotate among conversations, so that a run that is always refused can't block the rest.
    """
    startable = queries.startable(agent.pk).order_by()
    if agent.next_probe and startable.filter(pk=agent.next_probe).exists():
        return [agent.next_probe]
    conversations = startable.values("conversation")
    tried = conversations.annotate(last_try=Max("started_at"), first=Min("id"))
    in_turn = tried.order_by(F("last_try").asc(nulls_first=True), "first")
    return list(in_turn.values_list("first", flat=True)[:1])


def _within_largest_pull(runs: list[Execution]) -> list[Execution]:
    if not (event_ids := {run.event_id for run in runs if run.event_id}):
        return runs
    sizes = dict(Event.objects.filter(pk__in=event_ids).values_list("id", "size"))
    totals = accumulate(sizes.get(run.event_id or "", 0) for run in runs)
    return runs[: max(1, sum(total <= LARGEST_PULL for total in totals))]


def _report_broken_agent(agent_id: int, error: Exception, now: datetime) -> None:
    logger.error("No run can start", exc_info=error, extra={"ids": {"agent_id": agent_id}})

    def tell() -> None:
        agent = Agent.objects.only("name").get(pk=agent_id)
        tell_owner_once(agent, "broken", f"No run of {agent} can start. The log says why.", now)

    if_possible(tell)


def release_due(now: datetime) -> int:
    """Move a batch of due put-off runs back to their queues, and return how many."""
    due = Execution.objects.put_off().filter(look_at__lte=now).order_by("look_at", "id")
    with transaction.atomic():
        unheld = due.select_for_update(no_key=True, skip_locked=True).values_list("id", flat=True)
        count = Execution.objects.filter(pk__in=list(unheld[:PUT_OFF_AT_ONCE])).update(look_at=None)
        dispatchers.notify()
    return count


def renew(attempts: Collection[Execution], now: datetime) -> None:
    """Extend the leases of a dispatcher's attempts. Locked rows are being ended, so skip them."""
    with transaction.atomic():
        rows = Execution.objects.running().filter(pk__in=[a.pk for a in attempts], deferred=False)
        unheld = rows.select_for_update(no_key=True, skip_locked=True).values_list("id", "attempt")
        ours = {(each.pk, each.attempt) for each in attempts}.intersection(unheld)
        rows.filter(pk__in=[id for id, _ in ours]).update(look_at=state.lease_end(now))


def prolong(now: datetime, **which: str) -> None:
    """Extend the leases that match `which`, after a period in which they could not be renewed."""
    soon = Execution.objects.running().filter(look_at__lt=state.lease_end(now), **which)
    with transaction.atomic():
        unheld = soon.select_for_update(no_key=True, skip_locked=True, of=["self"])
        ids = list(unheld.values_list("id", flat=True))
        Execution.objects.filter(pk__in=ids).update(look_at=state.lease_end(now))


def still_held(attempts: Collection[Execution]) -> set[tuple[str, int]]:
    """Return the (run id, attempt number) of each of these runs that is still running."""
    rows = queries.attempts([each.pk for each in attempts])
    return {(id, attempt) for id, attempt, status in rows if status == state.RUNNING}

"""The fast path of dispatching: queries that serve a whole batch of runs in one statement."""

from collections.abc import Collection, Sequence
from datetime import datetime
from typing import Any, Literal, NamedTuple

from django.db import connection
from django.db.models import Exists, Min, OuterRef, Q, QuerySet, Subquery, Value

from wakeful.accounts.models import Agent, Principal
from wakeful.conversations.models import Execution, Message
from wakeful.conversations.models.execution import AGENT_ID, LANE
from wakeful.db import bulk, cursors
from wakeful.db.compiled import compiled, compiled_for_each
from wakeful.db.drafts import columns, load, redraft
from wakeful.runners.base import PullRunner
from wakeful.runs.state import State, Step
from wakeful.wakeups.models import Wakeup

Rows = QuerySet[Any, Any]

IN_TURN = "look_at", "gives_way", "round", "id"
"""The order of an agent's queue. `look_at` is always null there, but the index includes it."""
REPEATS = Q(gives_way__in=[True])
"""`__in` is used because Django writes `=True` as the bare column, which SQLite won't index."""

AWAITED_AGENTS = """
WITH RECURSIVE awaited (id) AS (
  SELECT CAST(%s AS bigint) UNION ALL
  SELECT (
    SELECT agent_id FROM conversations_execution WHERE status = 'queued' AND agent_id > awaited.id
    ORDER BY agent_id, look_at, gives_way, round, id LIMIT 1
  ) FROM awaited WHERE id IS NOT NULL
)
SELECT id FROM awaited
WHERE id > %s
AND (
  SELECT runner <> %s AND coalesce(probe_at <= %s, true) AND coalesce(limited_until <= %s, true)
  FROM accounts_agent WHERE principal_ptr_id = awaited.id
)
AND (
  SELECT id FROM conversations_execution
  WHERE status = 'queued' AND agent_id = awaited.id AND look_at IS NULL
  ORDER BY look_at, gives_way, round, id LIMIT 1
) IS NOT NULL
LIMIT %s
"""
"""This query skips through the index from agent to agent. DISTINCT would read the whole queue."""


class NextLooks(NamedTuple):
    """The earliest times at which a lease expires, a put-off run is due, and a probe is due."""

    lease: datetime | None
    put_off: datetime | None
    probe: datetime | None


def next_looks(now: datetime) -> NextLooks:
    return NextLooks(*_next_looks(now)[0])


@compiled
def _next_looks(now: datetime) -> Rows:
    """Select the three times. Grouping by a constant gives one row even if nothing is running."""
    put_off = Execution.objects.put_off().order_by("look_at").values("look_at")
    probes = Agent.objects.filter(probe_at__gt=now).order_by("probe_at").values("probe_at")
    running = Execution.objects.running().order_by().values(all=Value(1))
    first = running.annotate(first=Min("look_at"))
    return first.values_list("first", Subquery(put_off[:1]), Subquery(probes[:1]))


@compiled
def absent_or_alerted(long_ago: datetime) -> Rows:
    """Select the agents whose runs wait while they are away, and those reported as away."""
    no_worker = Q(worker_seen_at=None) | Q(worker_seen_at__lte=long_ago)
    is_away = Q(down_since__isnull=False) | Q(no_worker, runner=PullRunner.name)
    is_awaited = Exists(Execution.objects.queued().filter(agent=OuterRef("pk")))
    agents = Agent.objects.active().filter((is_away & is_awaited) | Q(alerted__isnull=False))
    return agents.order_by().values_list("pk", "down_since")


def save(steps: Sequence[Step]) -> list[Execution]:
    rows = [dict(zip(State._fields, state, strict=True), id=run.id) for run, state in steps]
    bulk.update(Execution, rows)
    return [redraft(step.run, row) for step, row in zip(steps, rows, strict=True)]


# --- Claiming


def awaited_agents(after: int, now: datetime, limit: int) -> list[int]:
    """Return the ids above `after` of agents that have a run ready and may be called now."""
    time = connection.ops.adapt_datetimefield_value(now)
    rows = cursors.read(AWAITED_AGENTS, [after, after, PullRunner.name, time, time, limit])
    return [id for (id,) in rows]


def lock_agents(ids: Collection[int]) -> dict[int, Agent]:
    return {agent.pk: agent for agent in load(Agent, _lock_agents(ids))}


@compiled
def _lock_agents(ids: Collection[int]) -> Rows:
    return _locked(Agent.objects.filter(pk__in=ids))


def _locked(agents: QuerySet[Agent]) -> Rows:
    # `of` skips the principal's row. Creates lock that, and a flood of them must not delay runs.
    locked = agents.select_for_update(no_key=True, of=["self"])
    return locked.order_by("pk").values_list(*columns(Agent))


@compiled
def running_since(agent_ids: Collection[int]) -> Rows:
    running = Execution.objects.running().alias(whose=AGENT_ID).filter(whose__in=agent_ids)
    return running.order_by().values_list("agent", "started_at")


def startable(agent_id: int) -> Rows:
    """Select the agent's ready runs in the lanes where it has none running."""
    running = Execution.objects.running().alias(whose=AGENT_ID).filter(whose=agent_id)
    ready = Execution.objects.ready().filter(agent=agent_id).annotate(lane=LANE)
    idle: Rows = ready.exclude(lane__in=running.order_by().values(its_lane=LANE))
    return idle


@compiled_for_each
def head_of_queue(agent_id: int, *, limit: int, only_repeats: bool) -> Rows:
    ready = startable(agent_id).filter(REPEATS if only_repeats else Q())
    return ready.order_by(*IN_TURN).values_list("id", LANE, "gives_way")[:limit]


@compiled_for_each
def first_of_each_lane(agent_id: int, *, limit: int, only_repeats: bool) -> Rows:
    """Select each idle lane's first run. This scans the whole queue, so try the head first."""
    ready = startable(agent_id).filter(REPEATS if only_repeats else Q())
    lanes = ready.order_by().values("lane", "gives_way")
    firsts = lanes.annotate(turn=Min("round"), first=Min("id"))
    in_turn: Rows = firsts.order_by("gives_way", "turn", "first")
    return in_turn.values_list("first", "lane", "gives_way")[:limit]


def lock_ready(ids: Collection[str]) -> list[Execution]:
    """Lock and return the runs that are still ready, skipping any that are already locked."""
    return [run for run in load(Execution, _lock_unheld(ids)) if _is_ready(run)]


def _is_ready(run: Execution) -> bool:
    return run.status == Execution.Status.QUEUED and not (run.look_at or run.members_left)


@compiled
def _lock_unheld(ids: Collection[str]) -> Rows:
    rows = Execution.objects.filter(pk__in=ids).select_for_update(no_key=True, skip_locked=True)
    return rows.order_by("id").values_list(*columns(Execution))


def restricted_wakeups(runs: Sequence[Execution]) -> dict[str | None, Wakeup]:
    """Load the wake-ups of these runs that are paused or have a budget."""
    ids = {run.wakeup_id for run in runs if run.wakeup_id}
    return {each.id: each for each in load(Wakeup, _restricted_wakeups(ids))} if ids else {}


@compiled
def _restricted_wakeups(ids: Collection[str]) -> Rows:
    wakeups = Wakeup.objects.filter(~Q(pause="") | Q(daily_budget_usd__isnull=False), pk__in=ids)
    return wakeups.order_by().values_list(*columns(Wakeup))


# --- Briefing


def attach_messages(runs: Sequence[Execution]) -> None:
    """Preload each run's message, author and requester, since async code can't query for them."""
    messages = {m.id: m for m in load(Message, _messages([run.message_id for run in runs]))}
    ids = {each.author_id for each in messages.values()} | {run.requester_id for run in runs}
    known = [id for id in ids if id]
    people = {each.pk: each for each in load(Principal, _principals(known))} if known else {}
    for run in runs:
        run.message = messages[run.message_id]
        run.message.author = people.get(run.message.author_id or 0)
        run.requester = people.get(run.requester_id or 0)


@compiled
def _messages(ids: Collection[str]) -> Rows:
    return Message.objects.filter(pk__in=ids).order_by().values_list(*columns(Message))


@compiled
def _principals(ids: Collection[int]) -> Rows:
    return Principal.objects.filter(pk__in=ids).order_by().values_list(*columns(Principal))


@compiled_for_each
def said_before(
    conversation: str,
    thread: str,
    message: str,
    wakeup: str,
    *,
    limit: int,
    place: Literal["room", "thread", "root"],
    with_replies: bool,
    is_a_check: bool,
) -> Rows:
    """Select a run's history: earlier messages, and optionally replies posted while it waited.

    A silent run is not shown other wake-ups' tasks, findings or alerts, which it would mistake for
    its own.
    """
    earlier = Q(pk__lt=message) | (Q(pk__gt=message, origin=Message.REPLY) if with_replies else Q())
    messages = Message.objects.filter(earlier)
    if place == "root":
        messages = messages.filter(pk=thread, silent=False)
    else:
        messages = messages.newest_in(conversation, thread if place == "thread" else None)
    if is_a_check:
        is_talk = Q(answers_wakeup=None, origin__in=[Message.CHAT, Message.REPLY])
        messages = messages.filter(is_talk | Q(answers_wakeup=wakeup) | Q(wakeup_id=wakeup))
    return messages.values_list("author__name", "text", "created_at")[:limit]


@compiled
def replies_to(message_ids: Collection[str]) -> Rows:
    runs = Execution.objects.filter(message__in=message_ids, status=Execution.Status.SUCCEEDED)
    return runs.order_by().values_list("message", "agent", "reply", "from_outside")


@compiled_for_each
def last_turn(conversation: str, session: str, run: str) -> Rows:
    earlier = Execution.objects.filter(conversation=conversation, session=session, pk__lt=run)
    answered = earlier.filter(status=Execution.Status.SUCCEEDED)
    return answered.order_by("-id").values_list("reply", "message__created_at")[:1]


# --- Settling


@compiled
def attempts(ids: Collection[str]) -> Rows:
    return Execution.objects.filter(pk__in=ids).order_by().values_list("id", "attempt", "status")


def lock_held(attempts: Sequence[Execution]) -> dict[tuple[str, int], Execution]:
    """Lock these runs, and return the current state of the running ones, by id and attempt."""
    names, known = ("id", "retries", *State._fields), {each.id: each for each in attempts}
    rows = (dict(zip(names, row, strict=True)) for row in _lock_states(list(known)))
    return {
        (row["id"], row["attempt"]): redraft(known[row["id"]], row)
        for row in rows
        if row["status"] == Execution.Status.RUNNING
    }


@compiled
def _lock_states(ids: Collection[str]) -> Rows:
    rows = Execution.objects.filter(pk__in=ids).locked()
    return rows.values_list("id", "retries", *State._fields)


def lock_troubled_agents(ids: Collection[int], surely: Collection[int]) -> dict[int, Agent]:
    """Lock the agents in `surely`, and those in `ids` that have had a call refused lately."""
    return {agent.pk: agent for agent in load(Agent, _lock_troubled(ids, list(surely) or [0]))}


@compiled
def _lock_troubled(ids: Collection[int], surely: Collection[int]) -> Rows:
    is_affected = Q(reduced_capacity__isnull=False) | ~Q(down_error="") | Q(pk__in=surely)
    return _locked(Agent.objects.filter(is_affected, pk__in=ids))


@compiled_for_each
def notes_before(conversation: str, wakeup: str, agent: int, run: str) -> Rows:
    """Select the notes of this agent's previous finished run of the wake-up."""
    theirs = Execution.objects.alias(whose=AGENT_ID).filter(whose=agent, wakeup_id=wakeup)
    earlier = theirs.filter(conversation=conversation, pk__lt=run, finished_at__isnull=False)
    return earlier.order_by("-id").values_list("notes")[:1]

"""Whether an agent takes calls, and how many at once. Nothing here reads or writes the database.

A refusal takes the agent down and halves its capacity. While it is down, one run at a time is sent
as a probe. Any answer brings it back, and each raises its capacity by one.

A run that is refused again after the agent has come back is singled out: the fault seems to be its
own, and it no longer takes the agent down. If a second run is refused before any answer, the agent
is down after all.
"""

from datetime import datetime, timedelta
from typing import NamedTuple

from django.conf import settings

from wakeful.accounts.models import Agent
from wakeful.conversations.models import Execution, WaitingFor
from wakeful.conversations.models.execution import SINGLED_OUT
from wakeful.runners.outcomes import Failed, Limited, Lost, Outcome, TimedOut, Unreachable

SHORTEST_PAUSE, LONGEST_PAUSE = timedelta(seconds=1), timedelta(seconds=30)
"""The pause between probes is as long as the agent has been down, within these bounds."""
CAPACITY_AFTER_OUTAGE = 2

UNKNOWN_LIMIT = timedelta(minutes=15)
"""The wait for a usage limit whose reset time is missing or implausible."""
LONGEST_LIMIT = timedelta(days=32)


class Availability(NamedTuple):
    """The columns of an agent that its calls change. The model describes each."""

    down_since: datetime | None
    down_error: str
    probe_at: datetime | None
    next_probe: str | None
    reduced_capacity: int | None
    limited_until: datetime | None

    @classmethod
    def of(cls, agent: Agent) -> "Availability":
        return cls._make(getattr(agent, name) for name in cls._fields)


def room_of(agent: Agent, running_since: list[datetime], now: datetime) -> int:
    """Return how many more runs the agent may start, given the start times of its running ones."""
    if not agent.is_active or agent.is_limited(now):
        return 0
    if not agent.down_since:
        capacity = min(agent.capacity, agent.reduced_capacity or agent.capacity)
        return max(0, capacity - len(running_since))
    is_being_probed = any(start > agent.down_since for start in running_since)
    is_time = not agent.probe_at or agent.probe_at <= now
    return int(is_time and not is_being_probed and len(running_since) < agent.capacity)


def is_refusal(outcome: Outcome) -> bool:
    return isinstance(outcome, Unreachable) or (isinstance(outcome, Lost) and outcome.is_cut_off)


def is_singled_out(run: Execution, outcome: Outcome, state: Availability) -> bool:
    """True if the agent refuses this run again, though it has answered another in between."""
    is_first_since_an_answer = run.put_off_for == WaitingFor.AGENT_DOWN and not state.down_error
    is_suspect = is_first_since_an_answer or run.put_off_for == SINGLED_OUT
    return is_refusal(outcome) and is_suspect and not state.down_since


def was_a_probe(run: Execution, state: Availability) -> bool:
    return bool(state.down_since and run.started_at and run.started_at > state.down_since)


def after_call(
    state: Availability, run: Execution, outcome: Outcome, now: datetime
) -> Availability:
    if is_singled_out(run, outcome, state):
        is_new = run.put_off_for != SINGLED_OUT
        return state._replace(down_error="It has refused a call.") if is_new else state
    match outcome:
        case Unreachable(error, retry_after):
            return _refused(state, run.agent, error, retry_after, now)
        case Lost(is_cut_off=True):
            return _refused(state, run.agent, "Its calls break off midway.", 0, now)
        case Lost() | TimedOut() | Failed(is_final=True):
            # These outcomes don't show whether the agent is reachable, so it stays up or down.
            is_spent = was_a_probe(run, state)
            return _refused(state, run.agent, state.down_error, 0, now) if is_spent else state
        case Limited():
            until = end_of_limit(outcome, now)
            state = state._replace(limited_until=max(until, state.limited_until or until))
    return _answered(state, run)


def longest_wait() -> timedelta:
    """Return how long a run may wait for an agent that is down, or through transient errors."""
    return timedelta(seconds=settings.WAKEFUL_UNREACHABLE_SECONDS)


def end_of_limit(limit: Limited, now: datetime) -> datetime:
    if not limit.resets_at or limit.resets_at > now + LONGEST_LIMIT:
        return now + UNKNOWN_LIMIT
    return limit.resets_at if limit.resets_at > now else now + timedelta(minutes=1)


def _refused(
    state: Availability, agent: Agent, error: str, retry_after: float, now: datetime
) -> Availability:
    since = state.down_since or now
    asked = timedelta(seconds=min(max(retry_after, 0), longest_wait().total_seconds()))
    pause = max(SHORTEST_PAUSE, min(now - since, LONGEST_PAUSE), asked)
    return state._replace(
        down_since=since,
        down_error=error,
        probe_at=max(now + pause, state.probe_at or now),
        next_probe=None,
        reduced_capacity=max(1, (state.reduced_capacity or agent.capacity) // 2),
    )


def _answered(state: Availability, run: Execution) -> Availability:
    one_more = (state.reduced_capacity or 0) + 1
    capacity = CAPACITY_AFTER_OUTAGE if was_a_probe(run, state) else one_more
    is_reduced = state.reduced_capacity and capacity < run.agent.capacity
    return state._replace(
        down_since=None,
        down_error="",
        probe_at=None,
        next_probe=None,
        reduced_capacity=capacity if is_reduced else None,
    )

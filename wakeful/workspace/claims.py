"""A worker of an agent that pulls claims runs, and keeps their leases until it completes them."""

from datetime import datetime, timedelta
from typing import NamedTuple

from asgiref.sync import async_to_sync
from rest_framework import serializers

from wakeful.accounts.models import Agent
from wakeful.api.inputs import Data, Input
from wakeful.conversations.auth.callers import Caller
from wakeful.conversations.executions import leases
from wakeful.conversations.executions.briefs import briefs_for
from wakeful.conversations.executions.hooks import hooks_of
from wakeful.conversations.models import Execution
from wakeful.conversations.signals import dispatchers
from wakeful.db import clock
from wakeful.errors import Conflict, Forbidden
from wakeful.runners.brief import Brief

NOTED_EVERY = timedelta(seconds=15)


class ClaimInput(Input):
    wait_seconds = serializers.FloatField(
        default=0, min_value=0, max_value=60, help_text="How long to wait, if there is no run."
    )
    limit = serializers.IntegerField(default=1, min_value=1, max_value=100)


class Lease(NamedTuple):
    expires_at: datetime
    seconds: float


def claim(caller: Caller, limit: int) -> list[Brief]:
    agent, now = caller.with_lasting_key("claim runs"), clock.now()
    if not agent.pull:
        raise Forbidden(
            f"{agent} does not pull. An operator can run: wakeful agent update {agent} --pull"
        )
    _note_worker(agent, now)
    if started := leases.lease(limit, now, puller=agent):
        dispatchers.ring()  # They watch over the leases.
        async_to_sync(_prepare)(started)
    return briefs_for(started, now)


def renew(caller: Caller, execution: Execution, data: Data) -> Lease:
    Input.read(data)
    attempt, agent, now = caller.execution, execution.agent, clock.now()
    if not attempt or attempt.pk != execution.pk:
        raise Forbidden("Only the token of an attempt renews its lease.")
    held = Execution.objects.running().filter(pk=attempt.pk, attempt=attempt.attempt)
    end = leases.lease_end(attempt, agent, now) if attempt.started_at else now
    if not held.filter(look_at__gt=now, deferred=False).update(look_at=end):
        raise Conflict("This attempt holds no lease: it has lapsed, or the run has ended. Stop.")
    _note_worker(agent, now)
    return Lease(end, (end - now).total_seconds())


async def _prepare(started: list[Execution]) -> None:
    for attempt in started:
        await hooks_of(attempt).before(attempt)


def _note_worker(agent: Agent, now: datetime) -> None:
    if not agent.worker_seen_at or abs(now - agent.worker_seen_at) > NOTED_EVERY:
        Agent.objects.filter(pk=agent.pk).update(worker_seen_at=now)

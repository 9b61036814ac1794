"""What agents call: a pulling worker's claim and renewal, and completion after a claim or a 202."""

from datetime import datetime, timedelta
from typing import NamedTuple

from asgiref.sync import async_to_sync
from rest_framework import serializers

from wakeful.accounts.models import Agent
from wakeful.api.inputs import Data, Input
from wakeful.auth import rights
from wakeful.auth.callers import Caller
from wakeful.auth.secrets import secrets_of
from wakeful.auth.tokens import token_for
from wakeful.conversations.models import Execution
from wakeful.conversations.signals import dispatchers
from wakeful.db import clock
from wakeful.errors import Conflict, Forbidden, TooLarge
from wakeful.runners.answers import read_answer
from wakeful.runners.brief import Brief
from wakeful.runners.outcomes import Outcome
from wakeful.runs import calls, queries, state
from wakeful.runs.claim import claim as claim_runs
from wakeful.runs.claim import release_due, still_held
from wakeful.runs.hooks import hooks_of
from wakeful.runs.settle import reap, settle
from wakeful.wakeups.access import find_execution

NOTED_EVERY = timedelta(seconds=15)


class ClaimInput(Input):
    wait_seconds = serializers.FloatField(
        default=0,
        min_value=0,
        max_value=60,
        help_text="How long to wait for a run if none is ready.",
    )
    limit = serializers.IntegerField(default=1, min_value=1, max_value=100)


class Lease(NamedTuple):
    expires_at: datetime
    seconds: float


def claim(caller: Caller, limit: int) -> list[Brief]:
    caller.require(rights.CLAIM_RUNS)
    agent, now = caller.agent, clock.now()
    if not (agent and agent.pull):
        raise Forbidden(
            f"{agent} does not pull. An operator can run: wakeful agent update {agent} --pull"
        )
    _note_worker(agent, now)
    put_off = queries.next_looks(now).put_off
    if put_off and put_off <= now:
        release_due(now)
    if not (started := claim_runs(limit, now, puller=agent)):
        return []
    dispatchers.notify()  # The dispatchers must watch the new leases for expiry.
    ready = calls.prepare(started, now)
    failures = async_to_sync(_run_hooks_before)([call.run for call in ready])
    settle(list(failures.items()), now)
    return [call.briefing.whole() for call in ready if call.run not in failures]


def renew(caller: Caller, run: Execution, data: Data) -> Lease:
    """Extend a lease, even an expired one, unless a dispatcher has already ended the attempt.

    The worker may have missed its renewal only because the database was down.
    """
    Input.read(data)
    attempt, now = caller.execution, clock.now()
    if not attempt or attempt.pk != run.pk:
        raise Forbidden("Only the token of an attempt renews its lease.")
    held = Execution.objects.running().filter(pk=run.pk, attempt=attempt.attempt, deferred=False)
    end = min(state.lease_end(now), run.deadline) if run.agent.pull else state.lease_end(now)
    if end <= now or not held.update(look_at=end):
        raise Conflict("This attempt holds no lease: it has lapsed, or the run has ended. Stop.")
    _note_worker(run.agent, now)
    return Lease(end, (end - now).total_seconds())


def complete(caller: Caller, run: Execution, body: bytes, content_type: str) -> Execution:
    """Settle an attempt with the result that its agent sent.

    A body that can't be parsed is refused without failing the run, so the sender can correct it.
    """
    caller.require(rights.SAY)
    attempt, now = caller.execution or run, clock.now()
    if attempt.pk != run.pk or run.agent_id != caller.principal.pk:
        raise Forbidden("Only its own agent completes an execution, with its token or a key.")
    if not caller.execution and (run.agent.pull or not caller.lasting_key):
        raise Forbidden("Complete it with the token of its attempt.")
    TooLarge.check(body)
    outcome: Outcome = read_answer(body, content_type, run.in_loop)
    if (run.deferred or run.agent.pull) and run.deadline <= now:
        # A result after the time-out is refused, even if no cluster has noticed yet. Other runs are
        # left to the dispatchers, which know whether the host has slept.
        reap(now, id=run.pk)
    is_held = (attempt.pk, attempt.attempt) in still_held([attempt])
    if is_held:
        outcome = async_to_sync(calls.accept)(run, outcome, secrets_of(run, token_for(attempt)))
        is_held = bool(settle([(attempt, outcome)], now))
        dispatchers.notify()
    run = find_execution(caller, run.pk)
    if not is_held:
        raise Conflict(
            f"This attempt is not running, so nothing was posted. The execution is "
            f"{run.status}, at attempt {run.attempt}. {run.error}".strip()
        )
    return run


async def _run_hooks_before(runs: list[Execution]) -> dict[Execution, Outcome]:
    """Return a failure for each run whose hook has raised."""
    failures: dict[Execution, Outcome] = {}
    for run in runs:
        try:
            await hooks_of(run).before(run)
        except Exception as error:
            failures[run] = calls.failure_of(run, error)
    return failures


def _note_worker(agent: Agent, now: datetime) -> None:
    if not agent.worker_seen_at or abs(now - agent.worker_seen_at) > NOTED_EVERY:
        Agent.objects.filter(pk=agent.pk).update(worker_seen_at=now)

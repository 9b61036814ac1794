"""Tracking and reporting agents that are down, at a usage limit or without a worker."""

import logging
from collections.abc import Collection, Mapping, Sequence
from datetime import datetime, timedelta
from functools import partial

from django.db.models import F
from django.db.models.functions import Coalesce

from wakeful.accounts.addresses import public_url
from wakeful.accounts.models import Agent, Principal
from wakeful.accounts.models.agent import WORKER_GONE_AFTER
from wakeful.conversations.models import Conversation, Execution
from wakeful.conversations.models.execution import AGENT_ID
from wakeful.conversations.posting import OWNER, About, Severity, notice, publish
from wakeful.db.faults import if_possible
from wakeful.notifications.outbox import (
    NOBODY,
    Push,
    announce,
    push_summaries,
    tell_owner,
    tell_owner_once,
)
from wakeful.runners.outcomes import Failed, Limited, Outcome, Unreachable
from wakeful.runs import state
from wakeful.runs.availability import (
    UNKNOWN_LIMIT,
    Availability,
    after_call,
    end_of_limit,
    is_singled_out,
    longest_wait,
    was_a_probe,
)
from wakeful.runs.queries import absent_or_alerted
from wakeful.words import duration_in_words, in_words

logger = logging.getLogger(__name__)

Results = Sequence[tuple[Execution, Outcome]]
Audience = list[tuple[str, int]]
"""Pairs of a conversation's id and the id of a person who is waiting there."""

ALERT_AFTER = timedelta(seconds=60)
"""An agent that is down for less than this, as during a deploy, is not worth an alert."""
MOST_ALERTED = 200
LONG_TROUBLE, LONG_WAIT = timedelta(minutes=5), timedelta(hours=1)
SAME_LIMIT = timedelta(minutes=5)
"""A limit that is hit this soon after the last one ended counts as the same limit."""


def note_calls(results: Results, locked: Mapping[int, Agent], now: datetime) -> set[str]:
    """Update the agents' availability from these calls. Return the ids of singled-out runs."""
    states = {id: Availability.of(agent) for id, agent in locked.items()}
    singled_out = set()
    for run, outcome in results:
        if before := states.get(run.agent_id):
            if is_singled_out(run, outcome, before):
                singled_out.add(run.id)
            after = after_call(before, run, outcome, now)
            if behind := _run_behind(run, outcome, before):
                after = after._replace(probe_at=now, next_probe=behind)
            states[run.agent_id] = after
    changed = [
        Agent(principal_ptr_id=id, **new._asdict())
        for id, new in states.items()
        if new != Availability.of(locked[id])
    ]
    Agent.objects.bulk_update(changed, Availability._fields)
    return singled_out


def _run_behind(run: Execution, outcome: Outcome, before: Availability) -> str | None:
    """After a refused probe, choose another run of its conversation, in case one run is at fault.

    That run is sent at once, since after a pause the agent might be back, and the run would jump
    the queue.
    """
    is_refused = isinstance(outcome, Unreachable) and not outcome.retry_after
    if not (is_refused and was_a_probe(run, before)) or before.next_probe:
        return None
    behind = Execution.objects.ready().filter(agent=run.agent_id, conversation=run.conversation_id)
    in_turn = behind.order_by(F("started_at").asc(nulls_first=True), "id")
    return in_turn.values_list("id", flat=True).first()


def report_limits(settled: Results, before: Mapping[int, Agent], now: datetime) -> None:
    """Report each new usage limit to the requester, and to the owner, whose plan it is.

    `before` has the agents as they were before these results.
    """
    met = {run.agent_id: (run, o) for run, o in reversed(settled) if isinstance(o, Limited)}
    for run, limit in met.values():
        known, until = before[run.agent_id].limited_until, end_of_limit(limit, now)
        is_recent = known and known > (run.started_at or now) - SAME_LIMIT
        if known and is_recent and until <= max(known, now) + UNKNOWN_LIMIT:
            continue
        time, person = in_words(until, run.zone), run.requester_id or OWNER
        wait = f"waits until {time}" if until == limit.resets_at else f"is tried again from {time}"
        text = f"{run.agent} has reached its usage limit. Its work {wait}, and goes on by itself."
        # A failed run already gives the reset time in its error.
        if not run.conversation_key and run.status != state.FAILED:
            announce([notice(run.conversation_id, run.thread_id, text, now, person)])
        if run.conversation_key or person not in (OWNER, Principal.objects.owner().pk):
            tell_owner(run.agent, text, now)


def report_long_troubles(settled: Results, singled_out: Collection[str], now: datetime) -> None:
    """Tell the owner if a run is put off often, or for long, though its agent is not down."""
    agents = {
        run.agent_id: run.agent
        for run, outcome in settled
        if run.id in singled_out
        or (isinstance(outcome, Failed) and outcome.retry_after is not None)
        if run.status == state.QUEUED
        if state.tried_for(run, now) >= LONG_TROUBLE or (run.look_at or now) >= now + LONG_WAIT
    }
    for _, agent in sorted(agents.items()):
        text = (
            f"{agent} is putting runs off for over {_in_words(LONG_TROUBLE)}. They are tried "
            f"again for up to {_in_words(longest_wait())}. See {public_url()}/agents/{agent}"
        )
        tell_owner_once(agent, "putting off", text, now)


def overdue_runs(now: datetime, limit: int) -> list[str]:
    """Find runs that have waited too long for an agent that is down.

    The agent must just have failed a probe, so that no run is given up without a recent try.
    """
    long_ago = now - longest_wait()
    agents = Agent.objects.filter(down_since__lte=long_ago, probe_at__gt=now)
    if not (agent_ids := list(agents.values_list("pk", flat=True))):
        return []
    waiting = Execution.objects.ready().alias(since=Coalesce("retried_at", "created_at"))
    overdue = waiting.filter(agent__in=agent_ids, since__lte=long_ago)
    return list(overdue.order_by().values_list("id", flat=True)[:limit])


def report_given_up(runs: Sequence[Execution], now: datetime) -> None:
    for _, agent in sorted({run.agent_id: run.agent for run in runs}.items()):
        text = (
            f"{agent} has been down for over {_in_words(longest_wait())}, so runs that waited for "
            f"it are failing. Once it is back, `wakeful retry --failed --agent {agent}` runs them."
        )
        tell_owner_once(agent, "given up", text, now, Severity.FAILURE)


def report_absences(now: datetime) -> bool:
    """Alert once when an agent with waiting runs is down or has no worker, and once it is back.

    Return whether any of those agents is down.
    """
    found = absent_or_alerted(now - WORKER_GONE_AFTER)
    for agent_id, _ in found:
        if_possible(partial(_report_absence, agent_id, now))
    return any(down_since for _, down_since in found)


def _report_absence(agent_id: int, now: datetime) -> None:
    its_row = Agent.objects.filter(pk=agent_id)
    agent = its_row.select_for_update(no_key=True, of=["self"]).get()
    told: Audience = [(here, person) for here, person in agent.alerted or ()]
    if absence := agent.absence(now):
        new = [each for each in _audience(agent, now) if each not in told]
        new = new[: MOST_ALERTED - len(told)]
        if new:
            its_row.update(alerted=[*told, *new])
            _tell(agent, new, told, absence, Severity.FAILURE, now)
    elif told:
        its_row.update(alerted=None)
        text = f"{agent} is back, and its runs go on."
        text = f"A worker of {agent} is asking for work again." if agent.pull else text
        _tell(agent, told, [], text, Severity.SUCCESS, now)


def _audience(agent: Agent, now: datetime) -> Audience:
    """List who should be alerted of the agent's absence. The owner stands in for product users."""
    waiting = Execution.objects.queued().filter(agent=agent)
    if agent.down_since:
        # A probe that is still running may be a long run that is going well.
        probes = Execution.objects.running().alias(whose=AGENT_ID).filter(whose=agent.pk)
        is_being_probed = probes.filter(started_at__gt=agent.down_since).exists()
        if is_being_probed or now - agent.down_since < ALERT_AFTER:
            return []
    else:
        waiting = waiting.filter(created_at__lt=now - WORKER_GONE_AFTER)
    if not waiting.exists():
        return []
    owner = Principal.objects.owner().pk
    shared = waiting.filter(conversation_key=None).order_by()
    people = shared.values_list("conversation", "requester").distinct()[:MOST_ALERTED]
    audience = [(agent.home.id, owner), *((here, person or owner) for here, person in people)]
    return list(dict.fromkeys(audience))


def _tell(
    agent: Agent, new: Audience, told: Audience, text: str, severity: Severity, now: datetime
) -> None:
    """Post a notice in each conversation, and push one to each channel, that has not had one."""
    logger.warning(text, extra={"ids": {"agent": agent.name}})
    told_places, told_people = {here for here, _ in told}, {person for _, person in told}
    places = Conversation.objects.open().filter(pk__in={here for here, _ in new} - told_places)
    publish([notice(here, None, text, now) for here in places.values_list("id", flat=True)])
    items = [
        (NOBODY if person in told_people else person, here, None)
        for here, person in new
        if here not in told_places or person not in told_people
    ]
    push_summaries(items, lambda _: Push(text, About(severity, page=f"agents/{agent}")), now)


def _in_words(duration: timedelta) -> str:
    return duration_in_words(duration.total_seconds())

"""The firing step: the only path from a due time to a message."""

import logging
from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime

from django.db import transaction

from wakeful.conversations.models import WaitingFor
from wakeful.conversations.posting import begin_posting
from wakeful.conversations.queries import pauses_beyond
from wakeful.db.faults import isolating
from wakeful.timing import rfc3339
from wakeful.wakeups import queries
from wakeful.wakeups.due_times import BatchContext
from wakeful.wakeups.firing import guards
from wakeful.wakeups.firing.decide import decide
from wakeful.wakeups.firing.followers import tell_followers
from wakeful.wakeups.firing.gates import GateResult
from wakeful.wakeups.firing.record import record, set_aside
from wakeful.wakeups.models import Downtime, Firing, Wakeup
from wakeful.wakeups.models.heartbeat import LEAST_DOWNTIME
from wakeful.wakeups.policy import rosters_for

logger = logging.getLogger(__name__)

BATCH_SIZE = 500
MOST_LOGGED = 50


def fire_due(now: datetime) -> int:
    """Fire one batch of due wake-ups; return how many were handled."""
    with transaction.atomic(savepoint=False):
        if queries.first_leader_ending() and tell_followers(now):
            return 1  # Commit now, to keep the lock order.
        wakeups = queries.claim_due(now, BATCH_SIZE)
        fire_locked(wakeups, now)
    return len(wakeups)


def fire_locked(wakeups: Sequence[Wakeup], now: datetime, gates: GateResult | None = None) -> None:
    """Fire wake-ups that the caller has locked. Manual runs and gated wake-ups use this too."""

    @transaction.atomic
    def fire(some: Sequence[Wakeup]) -> None:
        context = context_of(some, now, begin_posting({each.conversation_id for each in some}))
        steps = [decide(wakeup, context, now, gates) for wakeup in some]
        record(steps, now)
        transaction.on_commit(lambda: _log([each for step in steps for each in step.firings]))

    isolating(wakeups, fire, lambda wakeup, error: set_aside(wakeup, error, now))


def context_of(wakeups: Sequence[Wakeup], now: datetime, last_posted: str = "") -> BatchContext:
    rosters = rosters_for(wakeups)
    members = [member for roster in rosters.values() for member in roster.by_id.values()]
    last = {each.id: each.last_message_id for each in wakeups if each.last_message_id}
    runs = queries.unanswered(list(last.values()), list(last)) if last else []
    unanswered = defaultdict(set)
    for wakeup_id, agent_id, _ in runs:
        unanswered[wakeup_id].add(agent_id)
    queued = queries.queued_firings(unanswered, {agent for _, agent, _ in runs}) if runs else {}
    down = {member.id for member in members if member.is_down}
    stranded = queries.waiting_for_agents(list(last), down) if down else set()
    stranded |= {(id, agent) for id, agent, code in runs if code == WaitingFor.PERSON}
    spent = guards.spent_by(wakeups, rosters, now)
    first_due = min((min(each.rule_at or now, each.due_at) for each in wakeups), default=now)
    pauses = pauses_beyond(min(first_due, now))
    is_late = now - first_due > LEAST_DOWNTIME
    downtimes = list(Downtime.objects.filter(ended_at__gt=first_due)) if is_late else []
    return BatchContext(
        rosters, dict(unanswered), queued, stranded, spent, pauses, downtimes, last_posted
    )


def _log(firings: list[Firing]) -> None:
    """Log each firing.

    In a burst, posted ones are only counted, since logging would slow it down.
    """
    posted = sum(each.outcome == Firing.Outcome.POSTED for each in firings)
    if posted > MOST_LOGGED:
        logger.info("Posted many", extra={"ids": {"count": posted}})
        firings = [each for each in firings if each.outcome != Firing.Outcome.POSTED]
    for each in firings:
        ids = {"wakeup": each.wakeup_id, "firing": each.id, "message_id": each.message_id}
        facts = {"outcome": each.outcome, "due_at": rfc3339(each.due_at), "count": each.count}
        logger.info("Due time", extra={"ids": ids | facts | {"reason": each.reason}})

"""The firing step: the only path from a due time to a message."""

import logging
from collections.abc import Sequence
from datetime import datetime

from django.db import DatabaseError, InternalError, OperationalError, transaction

from wakeful.conversations.chat.order import begin_posting
from wakeful.timing import rfc3339
from wakeful.wakeups import queries
from wakeful.wakeups.due_times import BatchContext
from wakeful.wakeups.firing import budgets
from wakeful.wakeups.firing.decide import decide, set_aside
from wakeful.wakeups.firing.followers import tell_followers
from wakeful.wakeups.firing.gates import GateResult
from wakeful.wakeups.firing.record import record
from wakeful.wakeups.models import Firing, Wakeup
from wakeful.wakeups.policy import rosters_for
from wakeful.wakeups.transitions import Step

logger = logging.getLogger(__name__)

BATCH_SIZE = 500
MOST_LOGGED = 50


def fire_due(now: datetime) -> int:
    """Fire one batch of due wake-ups; return how many were handled."""
    with transaction.atomic(savepoint=False):
        if queries.first_cue() and tell_followers(now):
            return 1  # Its locks were waited for, so they are released before others are taken.
        wakeups = queries.claim_due(now, BATCH_SIZE)
        fire_locked(wakeups, now)
    return len(wakeups)


def fire_locked(wakeups: Sequence[Wakeup], now: datetime, gates: GateResult | None = None) -> None:
    """A manual run comes through here too, and so does a worker with the gates' result."""
    if wakeups:
        context = context_of(wakeups, now, begin_posting({w.conversation_id for w in wakeups}))
        steps = [_decide(wakeup, context, now, gates) for wakeup in wakeups]
        _record(steps, now)
        transaction.on_commit(lambda: _log([each for step in steps for each in step.firings]))


def context_of(wakeups: Sequence[Wakeup], now: datetime, last_posted: str = "") -> BatchContext:
    rosters = rosters_for(wakeups)
    last = [wakeup.last_message_id for wakeup in wakeups if wakeup.last_message_id]
    runs = queries.unanswered(last) if last else []
    unanswered, agents = {id for id, _ in runs}, {agent for _, agent in runs}
    queued = queries.queued_firings(unanswered, agents) if runs else {}
    seats = [seat for roster in rosters.values() for seat in roster.by_id.values()]
    spent = budgets.spent_by(wakeups, seats, now)
    return BatchContext(rosters, unanswered, queued, spent, last_posted)


def _decide(wakeup: Wakeup, context: BatchContext, now: datetime, gates: GateResult | None) -> Step:
    try:
        return decide(wakeup, context, now, gates)
    except Exception as error:
        logger.exception("Set aside", extra={"ids": {"wakeup": wakeup.id}})
        return set_aside(wakeup, error, now)


def _log(firings: list[Firing]) -> None:
    """Log each firing. In a burst the postings are only counted, since logging would slow it."""
    posted = sum(each.outcome == Firing.Outcome.POSTED for each in firings)
    if posted > MOST_LOGGED:
        logger.info("Posted many", extra={"ids": {"count": posted}})
        firings = [each for each in firings if each.outcome != Firing.Outcome.POSTED]
    for each in firings:
        ids = {"wakeup": each.wakeup_id, "firing": each.id, "message_id": each.message_id}
        facts = {"outcome": each.outcome, "due_at": rfc3339(each.due_at), "count": each.count}
        logger.info("Due time", extra={"ids": ids | facts | {"reason": each.reason}})


def _record(steps: Sequence[Step], now: datetime) -> None:
    """If the database refuses the batch, halve it until the row at fault stands alone."""
    if not (error := _refusal_of(steps, now)):
        return
    if half := len(steps) // 2:
        _record(steps[:half], now)
        _record(steps[half:], now)
        return
    logger.error("Set aside", exc_info=error, extra={"ids": {"wakeup": steps[0].wakeup.id}})
    aside = set_aside(steps[0].wakeup, error, now)
    # The database may refuse the notice or the firing for the same reason, so try without them.
    if _refusal_of([aside], now) and _refusal_of([aside._replace(posts=())], now):
        record([aside._replace(posts=(), firings=())], now)


def _refusal_of(steps: Sequence[Step], now: datetime) -> Exception | None:
    """Record all of the steps or none. Returns the error if the database refused them."""
    try:
        with transaction.atomic():
            record(steps, now)
    except (OperationalError, InternalError):
        raise  # The database itself is in trouble, so no row is to blame.
    except (DatabaseError, ValueError) as error:
        return error
    return None

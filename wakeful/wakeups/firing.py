"""The firing step: the only path from a due time to a message."""

import logging
from collections.abc import Sequence
from datetime import datetime
from typing import Any

from django.db import DatabaseError, InternalError, OperationalError, transaction
from django.db.models import QuerySet

from wakeful.db.compiled import compiled
from wakeful.db.drafts import load
from wakeful.timing import rfc3339
from wakeful.wakeups.deciding import decide
from wakeful.wakeups.endings import set_aside
from wakeful.wakeups.gates import Clearance
from wakeful.wakeups.models import Firing, Wakeup
from wakeful.wakeups.occasions import Surroundings, surroundings_of
from wakeful.wakeups.steps import Step, record

logger = logging.getLogger(__name__)

BATCH_SIZE = 500
MOST_LOGGED = 50


def fire_due(now: datetime) -> int:
    """Fire one batch of due wake-ups; return how many were handled."""
    with transaction.atomic(savepoint=False):
        wakeups = load(Wakeup, _claim_due(now, limit=BATCH_SIZE))
        fire_locked(wakeups, now)
    return len(wakeups)


def fire_locked(
    wakeups: Sequence[Wakeup], now: datetime, clearance: Clearance | None = None
) -> None:
    """Also for a run by hand, and for a worker that has asked the gates."""
    if wakeups:
        around = surroundings_of(wakeups, now)
        steps = [_decide(wakeup, around, now, clearance) for wakeup in wakeups]
        _record(wakeups, steps, now)
        transaction.on_commit(lambda: _log([each for step in steps for each in step.firings]))


@compiled
def _claim_due(now: datetime, *, limit: int) -> QuerySet[Any, Any]:
    return Wakeup.objects.all().due(now).claim(limit)


def _decide(
    wakeup: Wakeup, around: Surroundings, now: datetime, clearance: Clearance | None
) -> Step:
    try:
        return decide(wakeup, around, now, clearance)
    except Exception as error:
        logger.exception("Set aside", extra={"ids": {"wakeup": wakeup.id}})
        return set_aside(wakeup, error, now)


def _log(firings: list[Firing]) -> None:
    """A line for each posting would slow a burst down."""
    posted = sum(each.outcome == Firing.Outcome.POSTED for each in firings)
    if posted > MOST_LOGGED:
        logger.info("Posted many", extra={"ids": {"count": posted}})
        firings = [each for each in firings if each.outcome != Firing.Outcome.POSTED]
    for each in firings:
        ids = {"wakeup": each.wakeup_id, "firing": each.id, "message_id": each.message_id}
        facts = {"outcome": each.outcome, "due_at": rfc3339(each.due_at), "count": each.count}
        logger.info("Due time", extra={"ids": ids | facts | {"reason": each.reason}})


def _record(wakeups: Sequence[Wakeup], steps: Sequence[Step], now: datetime) -> None:
    """If the database refuses the batch, halve it until the row at fault stands alone."""
    if not (error := _refusal_of(steps)):
        return
    if half := len(steps) // 2:
        _record(wakeups[:half], steps[:half], now)
        _record(wakeups[half:], steps[half:], now)
        return
    logger.error("Set aside", exc_info=error, extra={"ids": {"wakeup": wakeups[0].id}})
    aside = set_aside(wakeups[0], error, now)
    # What could not be written before may be in the way of its notice, or its firing, too.
    if _refusal_of([aside]) and _refusal_of([Step(aside.state, aside.firings)]):
        record([Step(aside.state)])


def _refusal_of(steps: Sequence[Step]) -> Exception | None:
    """Record the steps, or none of them."""
    try:
        with transaction.atomic():
            record(steps)
    except (OperationalError, InternalError):
        raise  # The database's own trouble is no row's fault.
    except (DatabaseError, ValueError) as error:
        return error
    return None

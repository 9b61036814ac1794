"""The firing step: the only path from a due time to a message."""

import logging
from collections.abc import Sequence
from datetime import datetime

from django.db import DatabaseError, OperationalError, transaction

from wakeful.wakeups.deciding import decide
from wakeful.wakeups.endings import set_aside
from wakeful.wakeups.gates import Clearance
from wakeful.wakeups.models import Firing, Wakeup
from wakeful.wakeups.occasions import Surroundings, surroundings_of
from wakeful.wakeups.steps import Step, record

logger = logging.getLogger(__name__)

BATCH_SIZE = 500


def fire_due(now: datetime) -> int:
    """Fire one batch of due wake-ups; return how many were handled."""
    with transaction.atomic():
        wakeups = Wakeup.objects.all().due(now).claim(BATCH_SIZE)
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
        _log(steps)


def _decide(
    wakeup: Wakeup, around: Surroundings, now: datetime, clearance: Clearance | None
) -> Step:
    try:
        return decide(wakeup, around, now, clearance)
    except Exception as error:
        logger.exception("%s is set aside", wakeup)
        return set_aside(wakeup, error, now)


def _log(steps: Sequence[Step]) -> None:
    for firing in (firing for step in steps for firing in step.firings):
        if firing.outcome != Firing.Outcome.POSTED:
            logger.info(
                "Not posted: wakeup=%s outcome=%s due_at=%s count=%d reason=%r",
                *(firing.wakeup_id, firing.outcome, firing.due_at.isoformat()),
                *(firing.count, firing.reason),
            )


def _record(wakeups: Sequence[Wakeup], steps: Sequence[Step], now: datetime) -> None:
    """If the database refuses the batch, halve it until the row at fault stands alone."""
    if not (error := _refusal_of(steps)):
        return
    if half := len(steps) // 2:
        _record(wakeups[:half], steps[:half], now)
        _record(wakeups[half:], steps[half:], now)
        return
    logger.error("%s is set aside", wakeups[0], exc_info=error)
    aside = set_aside(wakeups[0], error, now)
    # What could not be written before may be in the way of its notice, or its firing, too.
    if _refusal_of([aside]) and _refusal_of([Step(aside.state, aside.firings)]):
        record([Step(aside.state)])


def _refusal_of(steps: Sequence[Step]) -> Exception | None:
    """Record the steps, or none of them."""
    try:
        with transaction.atomic():
            record(steps)
    except OperationalError:
        raise  # The database's own trouble is no row's fault.
    except (DatabaseError, ValueError) as error:
        return error
    return None

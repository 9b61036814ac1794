"""Saving the steps that the transitions of runs return."""

import logging
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from django.db.models import F

from wakeful.conversations.models import Execution
from wakeful.conversations.signals import dispatchers
from wakeful.runs import queries
from wakeful.runs.state import RUNNING, Step

logger = logging.getLogger(__name__)


def record(steps: Sequence[Step]) -> list[Execution]:
    """Write the steps in bulk, and return updated copies of their runs, which must be locked.

    The originals are unchanged, so the steps can be retried if the transaction fails.
    """
    runs = queries.save(steps)
    count_team_members(
        (step.run, -1 if step.state.finished_at else 1)
        for step in steps
        if bool(step.state.finished_at) != bool(step.run.finished_at)
    )
    for step, run in zip(steps, runs, strict=True):
        if step.run.status == RUNNING and run.status != RUNNING:
            _log(run)
    return runs


def count_team_members(changes: Iterable[tuple[Execution, int]]) -> None:
    """Update coordinators' `members_left` for each member that ended (-1) or was requeued (1)."""
    by_message, by_change = Counter[str](), defaultdict(list)
    for run, change in changes:
        if run.team and not run.coordinates:
            by_message[run.message_id] += change
    for message_id, change in by_message.items():
        by_change[change].append(message_id)
    for change, message_ids in by_change.items():
        waiting = Execution.objects.filter(message__in=message_ids, members_left__gt=0)
        waiting.update(members_left=F("members_left") + change)
        dispatchers.notify()


def _log(run: Execution) -> None:
    level = logging.WARNING if run.error else logging.DEBUG
    if logger.isEnabledFor(level):
        ids = {"execution": run.id, "attempt": run.attempt, "wakeup": run.wakeup_id}
        # An error may quote a product's user, and erasing that user would not clean the log.
        error = "" if run.conversation_key else run.error
        facts = {"agent": run.agent.name, "status": run.status, "error": error}
        logger.log(level, "Attempt ended", extra={"ids": ids | facts})

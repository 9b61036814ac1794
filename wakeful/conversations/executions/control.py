"""Cancelling executions, and queueing one again. The caller has locked their wake-ups."""

from collections.abc import Collection
from datetime import datetime

from django.db.models import F, QuerySet

from wakeful.conversations.executions.results import ending, release_coordinators
from wakeful.conversations.models import Conversation, Discussion, Execution
from wakeful.conversations.signals import dispatchers

Status = Execution.Status
AT_ONCE = 500
"""SQLite limits the values in one statement."""


def cancel(ids: list[str], reason: str, now: datetime) -> list[Execution]:
    """Cancel those that are unfinished, and return them. Their dispatchers then end the calls."""
    changes, cancelled, ids = ending(Status.CANCELLED, now, error=reason), [], sorted(ids)
    for start in range(0, len(ids), AT_ONCE):
        rows = Execution.objects.filter(pk__in=ids[start : start + AT_ONCE], finished_at=None)
        cancelled += list(rows.select_for_update(no_key=True).order_by("id"))
        rows.update(**changes)
    for each in cancelled:
        vars(each).update(changes)
    release_coordinators(cancelled)
    dispatchers.ring()
    return cancelled


def lock_runs_in(conversations: Collection[Conversation]) -> None:
    """An operation that cancels runs in several steps would otherwise lock them out of order."""
    discussions = Discussion.objects.filter(conversation__in=conversations)
    for rows in (
        discussions,
        Execution.objects.unfinished().filter(conversation__in=conversations),
    ):
        list(rows.select_for_update(no_key=True).order_by("pk").values_list("pk"))


def unfinished_of(wakeup_ids: Collection[str]) -> QuerySet[Execution]:
    """Each half of the union has a partial index, which SQLite would not use for an OR. An index by
    wake-up would slow every firing down.
    """
    theirs = Execution.objects.filter(wakeup_id__in=wakeup_ids).order_by().values("pk")
    queued, running = theirs.filter(status=Status.QUEUED), theirs.filter(look_at__isnull=False)
    return Execution.objects.filter(pk__in=queued.union(running, all=True), finished_at=None)


def stop_runs_of(wakeup_id: str, reason: str, now: datetime) -> None:
    """Cancel its queued executions. A running one may finish, but is not attempted again."""
    rows = unfinished_of([wakeup_id]).select_for_update(no_key=True).order_by("id")
    statuses = dict(rows.values_list("id", "status"))
    if queued := [id for id, status in statuses.items() if status == Status.QUEUED]:
        cancel(queued, reason, now)
    if running := statuses.keys() - queued:
        Execution.objects.filter(pk__in=running).update(last_attempt=True)


def limit_retries(wakeup_id: str, retries: int) -> None:
    """An edit counts for its unfinished runs, from their next attempt on."""
    ids = unfinished_of([wakeup_id]).select_for_update(no_key=True).order_by("id")
    Execution.objects.filter(pk__in=list(ids.values_list("id", flat=True))).update(retries=retries)


def requeue(execution: Execution, now: datetime) -> None:
    """It runs again under the same id, with all of its attempts before it."""
    afresh = {"finished_at": None, "first_tried_at": None, "notes": None, "error": ""}
    counts = {"losses": 0, "failures": 0, "waits_for": 0}
    again = {"status": Status.QUEUED, "last_attempt": False, "retried_at": now}
    Execution.objects.filter(pk=execution.pk).update(**afresh, **counts, **again)
    if execution.team and not execution.coordinates:
        waiting = Execution.objects.filter(message=execution.message_id, waits_for__gt=0)
        waiting.update(waits_for=F("waits_for") + 1)
    dispatchers.ring()

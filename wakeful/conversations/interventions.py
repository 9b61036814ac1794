"""Cancelling executions, and having one run again."""

from datetime import datetime

from django.db import transaction
from django.db.models import F, QuerySet

from wakeful.conversations.models import Conversation, Execution
from wakeful.conversations.results import ending
from wakeful.conversations.rosters import roster_of
from wakeful.conversations.signals import dispatchers, executions_ended
from wakeful.errors import Conflict

Status = Execution.Status


def cancel_executions(executions: QuerySet[Execution], reason: str, now: datetime) -> int:
    """Cancel those that are unfinished. Their dispatchers then end the calls."""
    unfinished = executions.filter(finished_at=None)
    ended = list(unfinished.select_for_update(no_key=True).order_by("id"))
    changes = ending(Status.CANCELLED, now, error=reason)
    for start in range(0, len(ended), 500):
        batch = ended[start : start + 500]
        Execution.objects.filter(pk__in=[each.pk for each in batch]).update(**changes)
        for each in batch:
            vars(each).update(changes)
        executions_ended.send(Execution, executions=batch)
    dispatchers.ring()
    return len(ended)


@transaction.atomic
def retry_execution(execution: Execution) -> None:
    """One that failed or was cancelled runs again, under the same id."""
    conversation = Conversation.objects.lock(execution.conversation_id)
    if execution.agent.name not in roster_of(conversation.id):
        raise Conflict("Its agent has left the conversation.")
    ended = Execution.objects.filter(pk=execution.pk, status__in=[Status.FAILED, Status.CANCELLED])
    afresh = {"finished_at": None, "first_tried_at": None, "losses": 0, "waits_for": 0, "error": ""}
    if not ended.update(status=Status.QUEUED, **afresh):
        raise Conflict("Only one that failed or was cancelled can be retried.")
    if execution.team and not execution.coordinates:
        waiting = Execution.objects.filter(message=execution.message_id, waits_for__gt=0)
        waiting.update(waits_for=F("waits_for") + 1)
    dispatchers.ring()

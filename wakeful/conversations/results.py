"""What becomes of an execution, given what came of one attempt at it."""

import logging
from datetime import datetime, timedelta
from typing import Any

from django.conf import settings
from django.db import transaction
from django.db.models import QuerySet

from wakeful.conversations.discussions import agent_post, lock_for
from wakeful.conversations.models import Execution, Message
from wakeful.conversations.posting import Post, notice, publish
from wakeful.conversations.signals import dispatchers, executions_ended
from wakeful.runners.outcomes import Deferred, Failed, Lost, Outcome, Reply, Unreachable

logger = logging.getLogger(__name__)

Status = Execution.Status
Changes = dict[str, Any]

LONGEST_BACK_OFF = 60
CUT = f"\n\n[Cut at {Message.LONGEST:,} characters.]"


@transaction.atomic
def settle(attempt: Execution, outcome: Outcome, now: datetime) -> bool:
    """Record the outcome and post it. False if this attempt no longer holds the lease."""
    changes = _changes(attempt, outcome, now)
    lock_for(changes.get("reply", ""), attempt.conversation_id)
    if not Execution.objects.held_by(attempt).update(**changes):
        return False
    vars(attempt).update(changes)
    if attempt.error:
        logger.warning("%s of %s is %s: %r", attempt, attempt.agent, attempt.status, attempt.error)
    if attempt.finished_at:
        executions_ended.send(Execution, executions=[attempt])
        publish(_posts(attempt, now))
    return True


def cancel_executions(executions: QuerySet[Execution], reason: str, now: datetime) -> int:
    """Cancel those that are unfinished. Their dispatchers then end the calls."""
    unfinished = executions.filter(finished_at=None)
    ended = list(unfinished.select_for_update(no_key=True).order_by("id"))
    changes = _ending(Status.CANCELLED, now, error=reason)
    for start in range(0, len(ended), 500):
        batch = ended[start : start + 500]
        Execution.objects.filter(pk__in=[each.pk for each in batch]).update(**changes)
        for each in batch:
            vars(each).update(changes)
        executions_ended.send(Execution, executions=batch)
    dispatchers.ring()
    return len(ended)


def _changes(attempt: Execution, outcome: Outcome, now: datetime) -> Changes:
    match outcome:
        case Reply(text, usage):
            return _ending(Status.SUCCEEDED, now, reply=_storable(text), error="", **vars(usage))
        case Failed(error, usage):
            return _ending(Status.FAILED, now, error=_storable(error), **vars(usage))
        case Deferred():
            deadline = (attempt.started_at or now) + timedelta(seconds=attempt.time_limit)
            return {"deferred": True, "look_at": deadline, "error": ""}
        case Lost(error) if attempt.losses + 1 < attempt.agent.max_attempts:
            return _retry(error, now, seconds=attempt.losses) | {"losses": attempt.losses + 1}
        case Lost(error):
            error = f"{error} That was the last of its attempts ({attempt.agent.max_attempts})."
            return _ending(Status.FAILED, now, error=error, losses=attempt.losses + 1)
        case Unreachable(error, retry_after):
            return _back_off(attempt, error, retry_after, now)


def _back_off(attempt: Execution, error: str, retry_after: float, now: datetime) -> Changes:
    tried_for = (now - (attempt.first_tried_at or now)).total_seconds()
    left = settings.WAKEFUL_UNREACHABLE_SECONDS - tried_for
    if left <= max(retry_after, 0):
        return _ending(Status.FAILED, now, error=f"{error} Gave up at attempt {attempt.attempt}.")
    back_off = min(2 ** min(attempt.attempt - 1, 10), LONGEST_BACK_OFF, left)
    return _retry(error, now, seconds=max(back_off, retry_after))


def _retry(error: str, now: datetime, seconds: float) -> Changes:
    return {"status": Status.QUEUED, "look_at": now + timedelta(seconds=seconds), "error": error}


def _ending(status: Execution.Status, now: datetime, **changes: Any) -> Changes:
    return {"status": status, "finished_at": now, "look_at": None, **changes}


def _posts(ended: Execution, now: datetime) -> list[Post]:
    if ended.status == Status.FAILED:
        text = f"{ended.agent} could not answer. {ended.error}"
        return [notice(ended.conversation_id, ended.thread_id, text, now)]
    if not ended.reply:
        return []
    reply = Message(
        conversation_id=ended.conversation_id,
        thread_id=ended.thread_id,
        author_id=ended.agent_id,
        text=ended.reply,
        origin=Message.REPLY,
        created_at=now,
    )
    return [agent_post(reply, ended.timezone)]


def _storable(text: str) -> str:
    """An agent may send anything; a database takes no NUL, and no half of a surrogate pair."""
    text = text.replace("\0", "").replace("\r\n", "\n").strip()
    if len(text) > Message.LONGEST:
        text = text[: Message.LONGEST - len(CUT)] + CUT
    return text.encode(errors="replace").decode()

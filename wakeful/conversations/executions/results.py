"""What becomes of an execution, given what came of one attempt at it."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from typing import Any

from django.conf import settings
from django.db.models import F

from wakeful.conversations.chat.discussions import agent_post
from wakeful.conversations.chat.posting import Post, notice
from wakeful.conversations.chat.texts import storable
from wakeful.conversations.executions import queries
from wakeful.conversations.models import Execution, Message
from wakeful.conversations.queries import new_message
from wakeful.conversations.signals import dispatchers
from wakeful.runners.outcomes import Deferred, Failed, Lost, Outcome, Reply, Unreachable, Usage

logger = logging.getLogger(__name__)

Status = Execution.Status
Changes = dict[str, Any]

SETTLED = (
    *("status", "look_at", "deferred", "losses", "finished_at", "reply", "error"),
    *("cost_usd", "input_tokens", "output_tokens"),
)
LONGEST_BACK_OFF = 60


def with_outcome(attempt: Execution, outcome: Outcome, now: datetime) -> Execution:
    """A changed copy: if the transaction fails, the attempt is settled again from where it was."""
    return queries.changed(attempt, _changes(attempt, outcome, now))


def record(settled: Sequence[Execution], now: datetime) -> list[Execution]:
    """Write those attempts that still hold their leases, and return them."""
    rows = queries.attempts([each.pk for each in settled], lock=True)
    is_last = {(id, n): last for id, n, status, last in rows if status == Status.RUNNING}
    held = [each for each in settled if (each.pk, each.attempt) in is_last]
    for each in held:
        if each.status == Status.QUEUED and is_last[each.pk, each.attempt]:
            error = f"{each.error} It is not tried again, since its wake-up was stopped."
            vars(each).update(ending(Status.CANCELLED, now, error=error))
        _log(each)
    queries.save(held, SETTLED)
    release_coordinators([each for each in held if each.finished_at])
    return held


def attempts_held(attempts: Sequence[Execution]) -> set[tuple[str, int]]:
    """The id and number of each attempt that has been neither stopped nor given up for lost."""
    rows = queries.attempts([each.pk for each in attempts], lock=False)
    return {(id, attempt) for id, attempt, status, _ in rows if status == Status.RUNNING}


def release_coordinators(ended: Sequence[Execution]) -> None:
    """A coordinator waits for one member fewer."""
    for member in ended:
        if member.team and not member.coordinates:
            waiting = Execution.objects.filter(message=member.message_id, waits_for__gt=0)
            waiting.update(waits_for=F("waits_for") - 1)
            dispatchers.ring()


def _log(attempt: Execution) -> None:
    ids = {"execution": attempt.id, "attempt": attempt.attempt, "wakeup": attempt.wakeup_id}
    facts = {"agent": attempt.agent.name, "status": attempt.status, "error": attempt.error}
    level = logging.WARNING if attempt.error else logging.DEBUG
    logger.log(level, "Attempt ended", extra={"ids": ids | facts})


def _changes(attempt: Execution, outcome: Outcome, now: datetime) -> Changes:
    match outcome:
        case Reply(text, usage):
            return ending(
                Status.SUCCEEDED, now, reply=storable(text), error="", **_totals(attempt, usage)
            )
        case Failed(error, usage):
            return ending(Status.FAILED, now, error=storable(error), **_totals(attempt, usage))
        case Deferred():
            deadline = (attempt.started_at or now) + timedelta(seconds=attempt.time_limit)
            return {"deferred": True, "look_at": deadline, "error": ""}
        case Lost(error) if attempt.losses + 1 < attempt.agent.max_attempts:
            return _retry(error, now, seconds=attempt.losses) | {"losses": attempt.losses + 1}
        case Lost(error):
            error = f"{error} That was the last of its attempts ({attempt.agent.max_attempts})."
            return ending(Status.FAILED, now, error=error, losses=attempt.losses + 1)
        case Unreachable(error, retry_after):
            return _back_off(attempt, error, retry_after, now)


def _totals(attempt: Execution, usage: Usage) -> Changes:
    """What an execution used before it was retried still counts."""
    return {
        name: round((getattr(attempt, name) or 0) + used, 9)
        for name, used in vars(usage).items()
        if used is not None
    }


def _back_off(attempt: Execution, error: str, retry_after: float, now: datetime) -> Changes:
    tried_for = (now - (attempt.first_tried_at or now)).total_seconds()
    left = settings.WAKEFUL_UNREACHABLE_SECONDS - tried_for
    if left <= max(retry_after, 0):
        return ending(Status.FAILED, now, error=f"{error} Gave up at attempt {attempt.attempt}.")
    back_off = min(2 ** min(attempt.attempt - 1, 10), LONGEST_BACK_OFF, left)
    return _retry(error, now, seconds=max(back_off, retry_after))


def _retry(error: str, now: datetime, seconds: float) -> Changes:
    return {"status": Status.QUEUED, "look_at": now + timedelta(seconds=seconds), "error": error}


def ending(status: Execution.Status, now: datetime, **changes: Any) -> Changes:
    return {"status": status, "finished_at": now, "look_at": None, **changes}


def posts_of(ended: Execution, now: datetime) -> list[Post]:
    """Its reply, or a notice of its failure. A wake-up reports its own failures, once a streak."""
    if ended.status == Status.FAILED and not ended.wakeup_id:
        text = f"{ended.agent} could not answer. {ended.error}"
        return [notice(ended.conversation_id, ended.thread_id, text, now)]
    if not ended.reply:
        return []
    reply = new_message(
        conversation_id=ended.conversation_id,
        thread_id=ended.thread_id,
        author_id=ended.agent_id,
        text=ended.reply,
        origin=Message.REPLY,
        created_at=now,
    )
    is_the_result = ended.wakeup_id and (ended.coordinates or not ended.team)
    post = agent_post(reply, ended.lineage)
    return [replace(post, notify=ended.requester_id if is_the_result else None)]

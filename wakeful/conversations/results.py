"""What becomes of an execution, given what came of one attempt at it."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from typing import Any

from django.conf import settings
from django.db import transaction
from django.db.models import QuerySet

from wakeful.conversations.discussions import agent_post, lock_for
from wakeful.conversations.models import Execution, Message
from wakeful.conversations.posting import Post, notice, publish
from wakeful.conversations.signals import executions_ended
from wakeful.conversations.texts import storable
from wakeful.db import bulk
from wakeful.db.compiled import compiled
from wakeful.db.drafts import draft, redraft
from wakeful.runners.outcomes import Deferred, Failed, Lost, Outcome, Reply, Unreachable

logger = logging.getLogger(__name__)

Status = Execution.Status
Changes = dict[str, Any]

SETTLED = (
    *("id", "status", "look_at", "deferred", "losses", "finished_at", "reply", "error"),
    *("cost_usd", "input_tokens", "output_tokens"),
)
LONGEST_BACK_OFF = 60


def settle(attempt: Execution, outcome: Outcome, now: datetime) -> bool:
    """False if this attempt no longer holds the lease."""
    return bool(settle_all([(attempt, outcome)], now))


@transaction.atomic
def settle_all(results: Sequence[tuple[Execution, Outcome]], now: datetime) -> list[Execution]:
    """Record and post the outcomes of those attempts that still hold their leases."""
    # Copies: if the transaction fails, the attempts are settled again from where they stood.
    settled = [redraft(attempt, _changes(attempt, outcome, now)) for attempt, outcome in results]
    lock_for((each.conversation_id, each.reply) for each in settled)
    held = attempts_held(settled, lock=True)
    settled = [each for each in settled if (each.pk, each.attempt) in held]
    bulk.update(Execution, [{name: vars(each)[name] for name in SETTLED} for each in settled])
    for each in settled:
        _log(each)
    if ended := [each for each in settled if each.finished_at]:
        executions_ended.send(Execution, executions=ended)
        publish([post for each in ended if "@" not in each.reply for post in _posts(each, now)])
        # One by one, since each may use up a reply that the discussion allows.
        for each in ended:
            if "@" in each.reply:
                publish(_posts(each, now))
    return settled


def attempts_held(attempts: Sequence[Execution], *, lock: bool = False) -> set[tuple[str, int]]:
    """The id and number of those that have been neither stopped nor given up for lost."""
    rows = _standing([each.pk for each in attempts], lock=lock)
    return {(id, attempt) for id, attempt, status in rows if status == Status.RUNNING}


@compiled
def _standing(ids: list[str], *, lock: bool) -> QuerySet[Any, Any]:
    rows = (
        Execution.objects.filter(pk__in=ids).order_by("id").values_list("id", "attempt", "status")
    )
    return rows.select_for_update(no_key=True) if lock else rows


def _log(attempt: Execution) -> None:
    ids = {"execution": attempt.id, "attempt": attempt.attempt, "wakeup": attempt.wakeup_id}
    facts = {"agent": attempt.agent.name, "status": attempt.status, "error": attempt.error}
    level = logging.WARNING if attempt.error else logging.DEBUG
    logger.log(level, "Attempt ended", extra={"ids": ids | facts})


def _changes(attempt: Execution, outcome: Outcome, now: datetime) -> Changes:
    match outcome:
        case Reply(text, usage):
            return ending(Status.SUCCEEDED, now, reply=storable(text), error="", **vars(usage))
        case Failed(error, usage):
            return ending(Status.FAILED, now, error=storable(error), **vars(usage))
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


def _posts(ended: Execution, now: datetime) -> list[Post]:
    # A wake-up tells of its own failures, and knows which are news.
    if ended.status == Status.FAILED and not ended.wakeup_id:
        text = f"{ended.agent} could not answer. {ended.error}"
        return [notice(ended.conversation_id, ended.thread_id, text, now)]
    if not ended.reply:
        return []
    reply = draft(
        Message,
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

"""What becomes of an execution, given what came of one attempt at it."""

import logging
from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Any

from django.conf import settings
from django.db.models import F

from wakeful.conversations.chat.texts import storable
from wakeful.conversations.executions import queries
from wakeful.conversations.models import Execution
from wakeful.conversations.signals import dispatchers
from wakeful.runners.outcomes import (
    Deferred,
    Failed,
    Limited,
    Lost,
    Outcome,
    Reply,
    Unreachable,
)
from wakeful.timing import find_zone
from wakeful.words import in_words

logger = logging.getLogger(__name__)

Status = Execution.Status
Changes = dict[str, Any]

SETTLED = (
    *("status", "look_at", "deferred", "losses", "finished_at", "reply", "error"),
    *("cost_usd", "input_tokens", "output_tokens"),
    *("failures", "limited", "first_tried_at", "session", "notes"),
)
LONGEST_BACK_OFF = 60
RETRY_SECONDS = 5, 600
"""The first wait after the agent's own error, which then doubles, and the longest."""
MOST_NOTES = 10

UNKNOWN_WAIT = timedelta(minutes=15)
"""For a usage limit that names no reset, or one that can't be true."""
LONGEST_WAIT = timedelta(days=32)


def with_outcome(attempt: Execution, outcome: Outcome, now: datetime) -> Execution:
    """A changed copy: if the transaction fails, the attempt is settled again from where it was."""
    return queries.changed(attempt, _reported(attempt, outcome) | _changes(attempt, outcome, now))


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
        case Reply(text):
            return ending(Status.SUCCEEDED, now, reply=storable(text), error="")
        case Failed(error, is_final=False) if _has_retries_left(attempt):
            first, longest = RETRY_SECONDS
            again = _retry(error, now, seconds=min(first * 2**attempt.failures, longest))
            return again | {"failures": attempt.failures + 1, "first_tried_at": None}
        case Failed(error):
            return ending(Status.FAILED, now, error=storable(error))
        case Limited():
            return _wait_for_reset(attempt, outcome, now)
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


def _reported(attempt: Execution, outcome: Outcome) -> Changes:
    """What an execution used and noted before it was tried again still counts."""
    changes: Changes = {"limited": isinstance(outcome, Limited)}
    for name, used in vars(outcome.usage).items():
        if used is not None:
            changes[name] = round((getattr(attempt, name) or 0) + used, 9)
    if outcome.session:
        changes["session"] = outcome.session.id
    if outcome.notes:
        notes = dict.fromkeys([*(attempt.notes or ()), *map(storable, outcome.notes)])
        changes["notes"] = list(notes)[-MOST_NOTES:]
    return changes


def _has_retries_left(attempt: Execution) -> bool:
    return attempt.failures < attempt.retries and attempt.agent.max_attempts > 1


def end_of_wait(limit: Limited, now: datetime) -> datetime:
    if not limit.resets_at or limit.resets_at > now + LONGEST_WAIT:
        return now + UNKNOWN_WAIT
    return limit.resets_at if limit.resets_at > now else now + timedelta(minutes=1)


def is_given_up(attempt: Execution, limit: Limited) -> bool:
    return limit.has_begun and attempt.agent.max_attempts == 1


def _wait_for_reset(attempt: Execution, limit: Limited, now: datetime) -> Changes:
    until = end_of_wait(limit, now)
    time = in_words(until, find_zone(attempt.timezone))
    if is_given_up(attempt, limit):
        error = (
            "It reached a usage limit midway, and is not repeated: max_attempts is 1. "
            f"The agent's other work waits until {time}."
        )
        return ending(Status.FAILED, now, error=error)
    error = f"It waits for a usage limit until {time}."
    return {"status": Status.QUEUED, "look_at": until, "error": error, "first_tried_at": None}


def _back_off(attempt: Execution, error: str, retry_after: float, now: datetime) -> Changes:
    tried_for = (now - (attempt.first_tried_at or now)).total_seconds()
    left = settings.WAKEFUL_UNREACHABLE_SECONDS - tried_for
    if left <= max(retry_after, 0):
        return ending(Status.FAILED, now, error=f"{error} Gave up at attempt {attempt.attempt}.")
    back_off = min(2 ** min(attempt.attempt - 1, 10), LONGEST_BACK_OFF, left)
    return _retry(error, now, seconds=max(back_off, retry_after))


def _retry(error: str, now: datetime, seconds: float) -> Changes:
    look_at = now + timedelta(seconds=seconds)
    return {"status": Status.QUEUED, "look_at": look_at, "error": storable(error)}


def ending(status: Execution.Status, now: datetime, **changes: Any) -> Changes:
    return {"status": status, "finished_at": now, "look_at": None, **changes}

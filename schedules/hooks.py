"""The operator's hooks before and after a schedule's run, and the receipts of silent runs."""

import asyncio
import hashlib
import json
import logging
import os
import re
import tempfile
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import fields, replace
from datetime import datetime
from pathlib import Path

from django.conf import settings
from rest_framework.serializers import BooleanField, ValidationError

from schedules.models import Schedule
from wakeful.auth.keyed import remove_workspace_if_erased
from wakeful.bridges.base import service_of
from wakeful.bridges.outbox import ids_of
from wakeful.conversations.models import Execution, Message
from wakeful.db import clock
from wakeful.db.connections import in_thread
from wakeful.runners.outcomes import Attempt, Failed, Outcome, Reply
from wakeful.runners.probes import Broken, Probe
from wakeful.runners.questions import Question
from wakeful.runs.hooks import RunHooks, findings_in, says_unchanged, without_markers
from wakeful.timing import rfc3339
from wakeful.wakeups.due_times import DueTime
from wakeful.wakeups.firing.gates import Gate, GateResult
from wakeful.wakeups.firing.guards import Fail, Skip

HOOK_SECONDS = 10
WITHHELD = "The response hook has withheld the question."

FOLDER = Path(".mindroom", "scheduled_runs")
"""The folder in which readers of version 1 receipts expect them."""
NAME = re.compile(r"[0-9a-f]{64}\.json|\.[0-9a-f]{64}\.\w+")
"""The name of a receipt, or of a temporary one that a crash has left."""

logger = logging.getLogger(__name__)


async def ask_hook(target: list[str], event: dict[str, object], text: str) -> str | None:
    """Return the text as the hook rewrites it, or None if it suppresses it. May raise Broken."""
    is_url = target[0].lower().startswith(("http://", "https://"))
    command, url = ((), target[0]) if is_url else (tuple(target), "")
    probe = Probe(command, url, settings.WAKEFUL_HOME, HOOK_SECONDS)
    succeeded, output = await probe.ask(json.dumps(event | {"text": text}))
    if not succeeded:
        raise Broken("it reported a failure.")
    try:
        answer = json.loads(output.strip() or "{}")
    except (ValueError, RecursionError):
        answer = None
    if not isinstance(answer, dict):
        raise Broken("its answer is not a JSON object.")
    try:
        if BooleanField().to_internal_value(answer.get("suppress") or False):
            return None
    except ValidationError:
        raise Broken("its `suppress` is neither true nor false.") from None
    new = answer.get("text", text)
    if new != text and not _is_valid(new):
        raise Broken("its text is empty, too long, or not a valid string.")
    return str(new)


def response_event(execution: Execution) -> dict[str, object]:
    return {
        "event": "schedule:response",
        "correlation_id": execution.id,
        "schedule": execution.wakeup_id,
        "conversation": execution.conversation_id,
        "thread": execution.thread_id,
        "agent": execution.agent.name,
        "silent": execution.silent,
    }


def _is_valid(text: object) -> bool:
    if not isinstance(text, str) or not 0 < len(text.strip()) <= len(text) < Message.LONGEST // 2:
        return False
    return "\0" not in text and text.encode(errors="replace").decode() == text


class FiredHook(Gate):
    rank = 30
    seconds = HOOK_SECONDS

    def applies(self, due: DueTime) -> bool:
        return due.wakeup.kind == Schedule.KIND and bool(settings.WAKEFUL_HOOK_FIRED)

    async def ask(self, due: DueTime, so_far: GateResult) -> GateResult:
        schedule, due_at = due.wakeup, rfc3339(due.due_at)
        event: dict[str, object] = {
            "event": "schedule:fired",
            "correlation_id": f"{schedule.id}:{due.cause}:{due_at}",
            "schedule": schedule.id,
            "conversation": schedule.conversation_id,
            "thread": schedule.thread_id,
            "scheduled_for": due_at,
            "silent": schedule.silent,
        }
        try:
            text = await ask_hook(settings.WAKEFUL_HOOK_FIRED, event, so_far.text)
        except Broken as error:
            return replace(so_far, verdict=Fail(f"The schedule:fired hook failed: {error}"))
        if text is None:
            return replace(so_far, verdict=Skip("The schedule:fired hook suppressed it."))
        return replace(so_far, text=text)


class ScheduleRunHooks(RunHooks):
    async def before(self, execution: Execution) -> None:
        await _leave_receipt(execution)

    async def after(self, execution: Execution, reply: Reply) -> Outcome:
        reply = without_markers(execution, reply)
        text: str | None = reply.text
        is_a_marker = execution.silent and says_unchanged(reply.text)
        hook = settings.WAKEFUL_HOOK_RESPONSE
        if hook and text and not is_a_marker:
            try:
                text = await ask_hook(hook, response_event(execution), text)
            except Broken as error:
                # The hook may exist to remove secrets, so the reply is not posted without it.
                failed = Failed(f"The response hook failed: {error}", is_final=True)
                return replace(failed, **{e.name: getattr(reply, e.name) for e in fields(Attempt)})
        if text is None:
            result = "suppressed"
        else:
            text = findings_in(text)
            result = "reported" if text else "no_report"
        await _leave_receipt(execution, result, text or "")
        is_all_clear = reply.is_all_clear or bool(reply.text and result == "no_report")
        return replace(reply, text=text or "", is_all_clear=is_all_clear)

    async def before_asking(self, execution: Execution, question: Question) -> Question:
        """Pass a question's text through the response hook. A call to approve is never changed."""
        hook = settings.WAKEFUL_HOOK_RESPONSE
        if not (hook and question.text):
            return question
        try:
            text = await ask_hook(hook, response_event(execution), question.text)
        except Broken as error:
            return replace(question, text=f"{WITHHELD} It failed: {error}", options=[])
        if not text:
            return replace(question, text=WITHHELD, options=[])
        return replace(question, text=text)


async def _leave_receipt(
    execution: Execution, result: str | None = None, text: str | None = None
) -> None:
    if execution.silent:
        ids = None
        if service_of(execution.conversation_id):
            ids = await in_thread(lambda: ids_of(execution, may_wait=bool(result)))
        try:
            await asyncio.to_thread(write_receipt, execution, clock.now(), result, text, ids)
        except OSError as error:
            logger.error("The receipt of %s could not be written: %s", execution, error)
        if execution.conversation_key:
            await in_thread(lambda: remove_workspace_if_erased(execution.conversation_id))


def write_receipt(
    execution: Execution,
    now: datetime,
    result: str | None = None,
    text: str | None = None,
    in_a_service: Mapping[str, object] | None = None,
) -> None:
    """Write the run's receipt atomically: `completed` if there is a result, or else `started`."""
    name = hashlib.sha256(execution.message_id.encode()).hexdigest()
    path = execution.workspace / FOLDER / f"{name}.json"
    receipt = {
        "schema_version": 1,
        "source_event_id": execution.message_id,
        "entity_name": execution.team or execution.agent.name,
        "agent_name": execution.agent.name,
        "room_id": execution.conversation_id,
        "thread_id": execution.thread_id,
        "prompt": execution.message.text,
        "status": "completed" if result else "started",
        "result": result,
        "response_text": text,
        "started_at": _first_started(path) or rfc3339(now),
        "completed_at": rfc3339(now) if result else None,
        **(in_a_service or {}),
    }
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.NamedTemporaryFile(
        "w", dir=path.parent, prefix=f".{name}.", delete=False
    ) as file:
        json.dump(receipt, file, indent=2)
        file.flush()
        os.fsync(file.fileno())
    Path(file.name).replace(path)


def prune_receipts(cutoff: datetime, **signal: object) -> None:
    """Delete old receipts from each agent's workspace, and from those of its people and users."""
    for depth in ("*", "*/*"):
        for path in (settings.WAKEFUL_HOME / "workspaces").glob(f"{depth}/{FOLDER}/*"):
            with suppress(OSError):
                if NAME.fullmatch(path.name) and path.stat().st_mtime < cutoff.timestamp():
                    path.unlink()


def _first_started(path: Path) -> str | None:
    """Return the start time from an earlier attempt's receipt, if that is valid."""
    try:
        started_at = json.loads(path.read_text())["started_at"]
        datetime.fromisoformat(started_at)  # This raises unless it is a timestamp.
    except (OSError, ValueError, LookupError, TypeError):
        return None
    return str(started_at) if started_at.endswith("Z") else None

"""The operator's programs or addresses, which may rewrite or suppress a text."""

import json
from dataclasses import replace

from django.conf import settings

from schedules.models import Schedule
from wakeful.conversations.models import Execution, Message
from wakeful.runners.probes import Broken, Probe
from wakeful.timing import rfc3339
from wakeful.wakeups.due_times import DueTime
from wakeful.wakeups.firing.gates import Gate, GateResult
from wakeful.wakeups.firing.guards import Fail, Skip

HOOK_SECONDS = 10


async def ask_hook(target: list[str], event: dict[str, object], text: str) -> str | None:
    """The text as the hook wants it, or None if it is suppressed. Raises Broken."""
    is_url = target[0].lower().startswith(("http://", "https://"))
    command, url = ((), target[0]) if is_url else (tuple(target), "")
    probe = Probe(command, url, settings.WAKEFUL_HOME, HOOK_SECONDS)
    succeeded, output = await probe.ask(json.dumps(event | {"text": text}))
    if not succeeded:
        raise Broken("it reported a failure.")
    try:
        answer = dict(json.loads(output.strip() or "{}"))
    except (ValueError, TypeError, RecursionError):
        raise Broken("its answer is not a JSON object.") from None
    if answer.get("suppress") is True:
        return None
    if (new := answer.get("text", text)) != text and not _is_valid(new):
        raise Broken("its text is empty, too long, or no text that can be stored.")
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

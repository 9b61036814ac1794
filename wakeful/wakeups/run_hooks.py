"""What the run of any wake-up is told besides its message, and what its answer may say."""

from dataclasses import replace
from typing import Any

from wakeful.conversations.executions.hooks import RunHooks
from wakeful.conversations.executions.silence import findings_in, without_done
from wakeful.conversations.models import Execution
from wakeful.events.models import Event
from wakeful.runners.brief import Happening
from wakeful.runners.outcomes import Outcome, Reply


class WakeupRunHooks(RunHooks):
    def background(self, execution: Execution) -> dict[str, Any]:
        return {
            "event": _event_of(execution) if execution.event_id else None,
            "previous_reply": _previous_reply(execution) if execution.previous_message_id else None,
            "loop": execution.in_loop,
        }

    async def after(self, execution: Execution, reply: Reply) -> Outcome:
        return without_markers(execution, reply)


def without_markers(execution: Execution, reply: Reply) -> Reply:
    text = findings_in(reply.text)
    if execution.in_loop and (rest := without_done(text)) is not None:
        return replace(reply, text=findings_in(rest), done=True)
    return replace(reply, text=text)


def _event_of(execution: Execution) -> Happening:
    """One that waited for longer than events are kept has lost its name and its data."""
    event = Event.objects.filter(pk=execution.event_id).only("name", "body").first()
    name, data = (event.name, event.data) if event else ("", None)
    return {"name": name, "data": data, "count": execution.event_count or 1}


def _previous_reply(execution: Execution) -> str | None:
    answered = Execution.objects.filter(
        message=execution.previous_message_id,
        agent=execution.agent_id,
        status=Execution.Status.SUCCEEDED,
    )
    return answered.values_list("reply", flat=True).first()

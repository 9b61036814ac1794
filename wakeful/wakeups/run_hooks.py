"""What the run of any wake-up is told besides its message, and what its answer may say."""

import json
from dataclasses import replace
from typing import Any

from wakeful.conversations.executions.hooks import RunHooks
from wakeful.conversations.executions.queries import reply_to
from wakeful.conversations.executions.silence import findings_in, without_done
from wakeful.conversations.models import Execution
from wakeful.events.queries import name_and_body
from wakeful.runners.brief import Happening
from wakeful.runners.outcomes import Outcome, Reply


class WakeupRunHooks(RunHooks):
    def background(self, execution: Execution) -> dict[str, Any]:
        event, previous = execution.event_id, execution.previous_message_id
        replies = reply_to(previous, execution.agent_id) if previous else []
        return {
            "event": _event(event, execution.event_count or 1) if event else None,
            "previous_reply": replies[0][0] if replies else None,
            "loop": execution.in_loop,
        }

    async def after(self, execution: Execution, reply: Reply) -> Outcome:
        return without_markers(execution, reply)


def without_markers(execution: Execution, reply: Reply) -> Reply:
    text = findings_in(reply.text)
    if execution.in_loop and (rest := without_done(text)) is not None:
        return replace(reply, text=findings_in(rest), done=True)
    return replace(reply, text=text)


def _event(event_id: str, count: int) -> Happening:
    """One that waited for longer than events are kept has lost its name and its data."""
    name, body = next(iter(name_and_body(event_id)), ("", "null"))
    return {"name": name, "data": json.loads(body), "count": count}

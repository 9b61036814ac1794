"""What a kind of wake-up does before and after each of its runs, outside any transaction."""

from typing import Any

from wakeful.conversations.models import Execution, Message
from wakeful.runners.outcomes import Outcome, Reply


class RunHooks:
    """Its coroutines reach the database only through `in_thread`."""

    def background(self, execution: Execution) -> dict[str, Any]:
        """Further fields of its brief. This is asked on a thread that may make queries."""
        return {}

    async def before(self, execution: Execution) -> None:
        """At each attempt, just before the agent is called."""

    async def after(self, execution: Execution, reply: Reply) -> Outcome:
        """What is recorded and posted in place of this reply."""
        return reply


RUN_HOOKS: dict[str, RunHooks] = {Message.CHAT: RunHooks()}
"""By what triggered the execution. Each kind of wake-up adds its own."""


def hooks_of(execution: Execution) -> RunHooks:
    return RUN_HOOKS[execution.triggered_by]

"""What a kind of wake-up does round each of its runs, outside any transaction."""

from wakeful.conversations.models import Execution, Message
from wakeful.runners.outcomes import Outcome, Reply


class Attendant:
    """Its coroutines reach the database only through `in_thread`."""

    async def before(self, execution: Execution) -> None:
        """At each attempt, just before the agent is called."""

    async def after(self, execution: Execution, reply: Reply) -> Outcome:
        """What is recorded and posted in place of this reply."""
        return reply


ATTENDANTS: dict[str, Attendant] = {Message.CHAT: Attendant()}
"""For all that can trigger an execution. Each kind of wake-up adds its own."""


def attendant_of(execution: Execution) -> Attendant:
    return ATTENDANTS[execution.triggered_by]

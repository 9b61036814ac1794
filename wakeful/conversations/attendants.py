"""What a kind of wake-up does round each of its runs, outside any transaction."""

from wakeful.conversations.models import Execution
from wakeful.runners.outcomes import Outcome, Reply


class Attendant:
    """Its coroutines reach the database only through `in_thread`."""

    async def before(self, execution: Execution) -> None:
        """At each attempt, just before the agent is called."""

    async def after(self, execution: Execution, reply: Reply) -> Outcome:
        """What is recorded and posted in place of this reply."""
        return reply


ATTENDANTS: dict[str, Attendant] = {}
"""By what triggered the execution."""


def attendant_of(execution: Execution) -> Attendant:
    return ATTENDANTS.get(execution.triggered_by) or Attendant()

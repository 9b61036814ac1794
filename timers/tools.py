"""The tools with which an agent manages timers."""

from timers.models import Timer
from timers.operations import create_timer
from timers.serializers import TimerChanges, TimerInput
from wakeful.accounts.models import ToolGroup
from wakeful.api.inputs import Input, Text, Values
from wakeful.auth.callers import Caller
from wakeful.tools.registry import Result, tool
from wakeful.wakeups.access import find_among, visible_to
from wakeful.wakeups.interfaces.tools import ConversationListing, in_conversation, many, one
from wakeful.wakeups.operations.edit import edit
from wakeful.wakeups.operations.verbs import VERBS


class Which(Input):
    timer_id = Text()


class Editing(Which, TimerChanges):
    pass


@tool(ToolGroup.TASK_COLLABORATION, TimerInput)
def timer_create(caller: Caller, arguments: Values) -> Result:
    """Post a message in this conversation later, in the person's name, once or by cron. Use it
    when a person wants a reminder, or wants other agents set to work at a time. Send one of
    after_seconds, at and cron. To wake only yourself, use set_reminder.
    """
    return one(create_timer(caller, arguments))


@tool(ToolGroup.TASK_COLLABORATION, Editing, described=("request",))
def timer_edit(caller: Caller, arguments: Values) -> Result:
    """Change a timer that you set. Send only what is to change; the rest stays."""
    return one(edit(caller, _find(caller, arguments), arguments))


@tool(ToolGroup.TASK_COLLABORATION, ConversationListing, read_only=True)
def timer_list(caller: Caller, arguments: Values) -> Result:
    """List this conversation's timers, soonest first."""
    timers = in_conversation(caller, visible_to(caller, Timer), arguments)
    return many(timers, arguments)


@tool(ToolGroup.TASK_COLLABORATION, Which)
def timer_cancel(caller: Caller, arguments: Values) -> Result:
    """Cancel a timer that you set."""
    return one(VERBS["cancel"](caller, _find(caller, arguments)))


def _find(caller: Caller, arguments: Values) -> Timer:
    return find_among(caller, visible_to(caller, Timer), arguments.pop("timer_id"))

from timers.operations import TimerInput, create_timer
from timers.policy import policy
from wakeful.accounts.models import ToolGroup
from wakeful.api.inputs import Input, Text, Values
from wakeful.conversations.callers import Caller
from wakeful.tools.registry import Result, tool
from wakeful.wakeups import lifecycle
from wakeful.wakeups.tool_results import ConversationListing, in_conversation, many, one


class Cancelling(Input):
    timer_id = Text()


@tool(ToolGroup.TASK_COLLABORATION, TimerInput)
def timer_create(caller: Caller, arguments: Values) -> Result:
    """Post a message in this conversation later, in the person's name, once or by cron. Use it
    when a person wants a reminder, or wants other agents set to work at a time. Send one of
    after_seconds, at and cron. To wake only yourself, use set_reminder.
    """
    created = create_timer(caller, arguments)
    return one(created.wakeup, created.notes)


@tool(ToolGroup.TASK_COLLABORATION, ConversationListing, read_only=True)
def timer_list(caller: Caller, arguments: Values) -> Result:
    """List this conversation's timers, soonest first."""
    timers = in_conversation(caller, policy.visible_to(caller), arguments)
    return many(timers, arguments.get("status"))


@tool(ToolGroup.TASK_COLLABORATION, Cancelling)
def timer_cancel(caller: Caller, arguments: Values) -> Result:
    """Cancel a timer that you set."""
    timer = policy.find(policy.visible_to(caller), arguments["timer_id"])
    return one(lifecycle.cancel(caller, timer))

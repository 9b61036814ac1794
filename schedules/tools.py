from schedules import editing, operations
from schedules.inputs import ScheduleChanges, ScheduleInput
from schedules.policy import policy
from wakeful.accounts.models import ToolGroup
from wakeful.api.inputs import Input, Text, Values
from wakeful.conversations.callers import Caller
from wakeful.tools.registry import Result, tool
from wakeful.wakeups import lifecycle
from wakeful.wakeups.tool_results import ConversationListing, in_conversation, many, one


class Which(Input):
    schedule_id = Text()


class Editing(Which, ScheduleChanges):
    pass


@tool(ToolGroup.SCHEDULER, ScheduleInput)
def schedule(caller: Caller, arguments: Values) -> Result:
    """Have agents do a task here, usually again and again. Send `request` in plain words, with the
    time and any @agent: "every weekday at 9 @ops quietly check the backups". Use it for routines
    and for watching a condition. To follow up once on your own work, use set_reminder.
    """
    created = operations.create_schedule(caller, arguments)
    return one(created.wakeup, created.notes)


@tool(ToolGroup.SCHEDULER, Editing)
def edit_schedule(caller: Caller, arguments: Values) -> Result:
    """Change a schedule. Send only what is to change, such as request: "at 10am" or "make this
    schedule silent"; the rest stays. One-time can't become recurring, nor the reverse.
    """
    found = policy.find(policy.visible_to(caller), arguments.pop("schedule_id"))
    edited = editing.edit_schedule(caller, found, arguments)
    return one(edited.wakeup, edited.notes)


@tool(ToolGroup.SCHEDULER, ConversationListing, read_only=True)
def list_schedules(caller: Caller, arguments: Values) -> Result:
    """List this conversation's schedules, soonest first."""
    schedules = in_conversation(caller, policy.visible_to(caller), arguments)
    return many(schedules, arguments.get("status"))


@tool(ToolGroup.SCHEDULER, Which)
def cancel_schedule(caller: Caller, arguments: Values) -> Result:
    """Cancel one of this conversation's schedules."""
    found = policy.find(policy.visible_to(caller), arguments["schedule_id"])
    return one(lifecycle.cancel(caller, found))

"""The tools with which an agent manages schedules."""

from schedules import operations
from schedules.models import Schedule
from schedules.serializers import ScheduleChanges, ScheduleInput
from wakeful.accounts.models import ToolGroup
from wakeful.api.inputs import Input, Text, Values
from wakeful.auth.callers import Caller
from wakeful.tools.registry import Result, tool
from wakeful.wakeups.access import find_among, visible_to
from wakeful.wakeups.interfaces.tools import ConversationListing, in_conversation, many, one
from wakeful.wakeups.operations.edit import edit
from wakeful.wakeups.operations.verbs import VERBS


class Which(Input):
    schedule_id = Text()


class Editing(Which, ScheduleChanges):
    pass


@tool(ToolGroup.SCHEDULER, ScheduleInput)
def schedule(caller: Caller, arguments: Values) -> Result:
    """Have agents do a task here, usually again and again. Send `request` in English, with the
    time first, then a colon and the task in any language: "every weekday at 9am, quietly: @ops
    check the backups". Use it for routines and for watching a condition. To follow up once on your
    own work, use set_reminder.
    """
    return one(operations.create_schedule(caller, arguments))


@tool(ToolGroup.SCHEDULER, Editing, described=("request",))
def edit_schedule(caller: Caller, arguments: Values) -> Result:
    """Change a schedule. Send only what is to change, such as request: "at 10am" or "make this
    schedule silent"; the rest stays. One-time can't become recurring, nor the reverse.
    """
    return one(edit(caller, _find(caller, arguments), arguments))


@tool(ToolGroup.SCHEDULER, ConversationListing, read_only=True)
def list_schedules(caller: Caller, arguments: Values) -> Result:
    """List this conversation's schedules, soonest first."""
    schedules = in_conversation(caller, visible_to(caller, Schedule), arguments)
    return many(schedules, arguments)


@tool(ToolGroup.SCHEDULER, Which)
def cancel_schedule(caller: Caller, arguments: Values) -> Result:
    """Cancel one of this conversation's schedules."""
    return one(VERBS["cancel"](caller, _find(caller, arguments)))


def _find(caller: Caller, arguments: Values) -> Schedule:
    return find_among(caller, visible_to(caller, Schedule), arguments.pop("schedule_id"))

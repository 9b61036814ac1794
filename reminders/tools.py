from reminders import operations
from reminders.models import Reminder
from reminders.policy import policy
from wakeful.accounts.models import ToolGroup
from wakeful.api.inputs import Input, Name, Text, Values
from wakeful.conversations.callers import Caller
from wakeful.tools.registry import Result, tool
from wakeful.wakeups import lifecycle
from wakeful.wakeups.models import WakeupQuerySet
from wakeful.wakeups.tool_results import Listing, many, one


class Whose(Input):
    agent_name = Name(required=False, help_text="Leave out: it is you.")


class Setting(operations.ReminderInput, Whose):
    pass


class WhoseListing(Listing, Whose):
    pass


class Cancelling(Whose):
    reminder_id = Text()


@tool(ToolGroup.REMINDERS, Setting)
def set_reminder(caller: Caller, arguments: Values) -> Result:
    """Wake yourself once, later, with a message. Use it to follow up on your own work ("check the
    PR in two hours") or to remind someone of something. Send either delay_seconds or fire_at.
    For anything that repeats, use a timer or a schedule.
    """
    created = operations.set_reminder(caller, arguments.pop("agent_name", None), arguments)
    return one(created.wakeup, created.notes)


@tool(ToolGroup.REMINDERS, WhoseListing, read_only=True)
def list_reminders(caller: Caller, arguments: Values) -> Result:
    """List your reminders, soonest first."""
    return many(_reminders(caller, arguments), arguments.get("status"))


@tool(ToolGroup.REMINDERS, Cancelling)
def cancel_reminder(caller: Caller, arguments: Values) -> Result:
    """Cancel one of your reminders that has not fired yet."""
    reminder = policy.find(_reminders(caller, arguments), arguments["reminder_id"])
    return one(lifecycle.cancel(caller, reminder))


def _reminders(caller: Caller, arguments: Values) -> WakeupQuerySet[Reminder]:
    """An operator who names no agent means all."""
    visible, name = policy.visible_to(caller), arguments.get("agent_name")
    if caller.is_operator and not name:
        return visible
    return visible.filter(agent=operations.own_agent(caller, name))

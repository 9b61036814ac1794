"""The tools with which an agent manages its reminders."""

from reminders import operations
from reminders.models import Reminder
from reminders.serializers import ReminderChanges, ReminderInput
from wakeful.accounts.models import ToolGroup
from wakeful.api.inputs import Input, Name, Text, Values
from wakeful.auth.callers import Caller
from wakeful.tools.registry import Result, tool
from wakeful.wakeups.access import find_among
from wakeful.wakeups.interfaces.tools import Listing, many, one
from wakeful.wakeups.operations.edit import edit
from wakeful.wakeups.operations.verbs import VERBS


class Whose(Input):
    agent_name = Name(required=False, help_text="Omit; defaults to you.")


class Setting(ReminderInput, Whose):
    pass


class WhoseListing(Listing, Whose):
    pass


class Which(Whose):
    reminder_id = Text()


class Editing(Which, ReminderChanges):
    pass


@tool(ToolGroup.REMINDERS, Setting)
def set_reminder(caller: Caller, arguments: Values) -> Result:
    """Wake yourself once, later, with a message. Use it to follow up on your own work ("check the
    PR in two hours") or to remind someone of something. Send either delay_seconds or fire_at.
    For anything that repeats, use a timer or a schedule.
    """
    return one(operations.set_reminder(caller, arguments.pop("agent_name", None), arguments))


@tool(ToolGroup.REMINDERS, Editing, described=("request",))
def edit_reminder(caller: Caller, arguments: Values) -> Result:
    """Change one of your reminders that has not fired yet. Send only what is to change."""
    return one(edit(caller, _find(caller, arguments), arguments))


@tool(ToolGroup.REMINDERS, WhoseListing, read_only=True)
def list_reminders(caller: Caller, arguments: Values) -> Result:
    """List your reminders, soonest first."""
    reminders = operations.reminders_of(caller, arguments.get("agent_name"))
    return many(reminders, arguments)


@tool(ToolGroup.REMINDERS, Which)
def cancel_reminder(caller: Caller, arguments: Values) -> Result:
    """Cancel one of your reminders that has not fired yet."""
    return one(VERBS["cancel"](caller, _find(caller, arguments)))


def _find(caller: Caller, arguments: Values) -> Reminder:
    reminders = operations.reminders_of(caller, arguments.pop("agent_name", None))
    return find_among(caller, reminders, arguments.pop("reminder_id"))

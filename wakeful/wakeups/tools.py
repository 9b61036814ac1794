"""One tool steers every kind, which keeps the list short enough for a model to choose well."""

from dataclasses import asdict

from django.utils import timezone
from rest_framework import serializers

from wakeful.accounts.models import ToolGroup
from wakeful.api.inputs import Choice, Input, Text, Values
from wakeful.conversations.callers import Caller
from wakeful.tools.registry import Result, tool
from wakeful.wakeups.policy import find_wakeup
from wakeful.wakeups.tool_results import one
from wakeful.wakeups.verbs import VERBS
from wakeful.wakeups.why import why


class Steering(Input):
    wakeup_id = Text(help_text="Of a reminder, a timer or a schedule.")
    action = Choice(["pause", "resume", "run", "snooze", "done", "why"])
    seconds = serializers.IntegerField(required=False, min_value=1, help_text="For snooze.")


@tool(ToolGroup.REMINDERS, Steering)
def steer_wakeup(caller: Caller, arguments: Values) -> Result:
    """Act on an existing reminder, timer or schedule: pause or resume it, run it now, snooze it
    (it fires once more, later), mark it done (its nagging stops), or ask why it did not fire.
    """
    wakeup, action = find_wakeup(caller, arguments["wakeup_id"]), arguments["action"]
    if action == "why":
        return {"why": asdict(why(wakeup, timezone.now()))}
    data = {"seconds": arguments.get("seconds")} if action == "snooze" else None
    wakeup = VERBS[action].operation(caller, wakeup, data)
    return one(wakeup, VERBS[action].notes(wakeup))

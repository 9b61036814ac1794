"""The tools that steer a wake-up and emit an event, and what the kinds' own tools share."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any

from rest_framework import serializers

from wakeful.accounts.models import ToolGroup
from wakeful.api.inputs import Choice, Input, Moment, Text, Values
from wakeful.auth.callers import Caller
from wakeful.db import clock
from wakeful.tools.registry import Result, tool
from wakeful.wakeups.access import find_wakeup, own_list
from wakeful.wakeups.explain.why import why
from wakeful.wakeups.interfaces.serializers import shown, shown_event
from wakeful.wakeups.models import ACTIVE, ALL, Status, WakeupQuerySet
from wakeful.wakeups.operations import emit
from wakeful.wakeups.operations.changes import Confirmation
from wakeful.wakeups.operations.verbs import VERBS
from wakeful.wakeups.policy import POLICIES, W
from wakeful.words import in_words

MOST_LISTED = 100


class Listing(Input):
    status = Choice([*Status.values, ALL], required=False, help_text="Default: all active.")
    name = Text(required=False, help_text="Filter by name.")


class ConversationListing(Listing):
    conversation = Text(required=False, help_text="Id or name. Default: the current one.")


class Steering(Input):
    wakeup_id = Text(help_text="Id of a reminder, timer or schedule.")
    action = Choice(["pause", "resume", "run", "postpone", "skip", "snooze", "done", "why"])
    seconds = serializers.IntegerField(
        required=False, min_value=1, help_text="Postpone by this much, or snooze for this long."
    )
    at = Moment(required=False, help_text="Or postpone to this time. ISO 8601.")
    until = Moment(required=False, help_text="Pause until this time. ISO 8601.")
    reason = Text(required=False, max_length=500, help_text="A note for its history.")


# One tool for all verbs keeps the list short enough for a model to choose well.
@tool(ToolGroup.REMINDERS, Steering)
def steer_wakeup(caller: Caller, arguments: Values) -> Result:
    """Act on an existing reminder, timer or schedule: pause or resume it, run it now, postpone or
    skip its next time, snooze one that has fired (it fires once more, later), mark it done (its
    nagging or its loop stops), or ask why it did not fire.
    """
    wakeup, action = find_wakeup(caller, arguments.pop("wakeup_id")), arguments.pop("action")
    if action == "why":
        return {"why": asdict(why(wakeup, clock.now(), for_a_model=True))}
    return one(VERBS[action](caller, wakeup, arguments))


@tool(ToolGroup.REMINDERS, emit.EventInput)
def emit_event(caller: Caller, arguments: Values) -> Result:
    """Say that something has happened. What waits here with that on_event fires."""
    return {"event": shown_event(caller, emit.emit(caller, arguments).event)}


def one(done: Confirmation) -> Result:
    """Build a tool's result for one wake-up."""
    wakeup, data = done.wakeup, shown(done)
    result = {wakeup.kind: data, "local_time": in_words(wakeup.due_at, wakeup.zone)}
    return _with_warnings(result, data["warnings"])


def many(wakeups: WakeupQuerySet[W], arguments: Values) -> Result:
    """Build a listing tool's result, filtered by the arguments' status and name."""
    status = arguments.get("status")
    wakeups = wakeups.named(arguments["name"]) if "name" in arguments else wakeups
    chosen = wakeups.with_status(status) if status else wakeups.active()
    # When the list includes ended wake-ups, keep the latest if it has to be cut.
    latest_first = status is not None and status not in ACTIVE
    rows = list((chosen.reverse() if latest_first else chosen).with_names()[: MOST_LISTED + 1])
    cut = [f"Only {MOST_LISTED} are shown."] if len(rows) > MOST_LISTED else []
    rows = sorted(rows[:MOST_LISTED], key=lambda row: row.due_at)
    serializer = POLICIES[wakeups.model.KIND].serializer
    data = [_brief(each) for each in serializer(rows, many=True).data]
    warnings = dict.fromkeys(warning for each in data for warning in each.get("warnings", ()))
    return _with_warnings({f"{wakeups.model.KIND}s": data}, [*cut, *list(warnings)[:5]])


def in_conversation(
    caller: Caller, wakeups: WakeupQuerySet[W], arguments: Values
) -> WakeupQuerySet[W]:
    """Filter to the conversation that the caller acts in. A person who names none gets all."""
    if caller.agent or "conversation" in arguments:
        conversation = caller.conversation_to_act_in(arguments.get("conversation"))
        return wakeups.filter(conversation=conversation)
    return own_list(caller, wakeups)


def _with_warnings(result: Result, warnings: Sequence[str]) -> Result:
    """Put the warnings first in the result, since they may say that the wake-up will not fire."""
    return ({"warning": " ".join(warnings)} if warnings else {}) | result


def _brief(shown: Mapping[str, Any]) -> dict[str, Any]:
    """Drop the unset fields, since a long list uses up a model's context."""
    return {name: value for name, value in shown.items() if value is not None and value != ""}

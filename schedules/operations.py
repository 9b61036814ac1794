"""Creating, previewing and cancelling schedules."""

from dataclasses import replace
from typing import Any

from django.db import transaction

from schedules.models import Schedule
from schedules.requests import understand
from schedules.serializers import PreviewInput, ScheduleInput
from wakeful.api.inputs import Data
from wakeful.auth.callers import Caller
from wakeful.conversations.mentions import names_in
from wakeful.conversations.models import Conversation
from wakeful.conversations.queries import lock_conversation
from wakeful.db import clock
from wakeful.errors import about
from wakeful.timing import find_zone, parse_instant
from wakeful.wakeups.access import visible_to
from wakeful.wakeups.explain.forecast import coming_times, outlook_for
from wakeful.wakeups.explain.warnings import description_of, holiday_doubts
from wakeful.wakeups.operations.changes import Confirmation
from wakeful.wakeups.operations.create import Request, create, draft, started, zone_for
from wakeful.wakeups.operations.departures import lock_unfinished
from wakeful.wakeups.operations.idempotency import repeat_of
from wakeful.wakeups.operations.verbs import VERBS
from wakeful.wakeups.policy import POLICIES


def create_schedule(
    caller: Caller, data: Data, key: str | None = None, *, may_ask_a_model: bool = True
) -> Confirmation:
    policy = POLICIES[Schedule.KIND]
    caller.require(policy.rights.create)
    asked, now = ScheduleInput.read(data), clock.now()
    conversation = caller.conversation_to_act_in(asked.pop("conversation", None))
    key, where = asked.pop("idempotency_key", key), (Schedule.KIND, conversation.id)
    # Parsing may call a model, so it precedes the transaction, and a repeated request skips it.
    if repeat := repeat_of(caller, key, [where, asked]):
        return repeat
    zone = zone_for(caller, conversation, asked)
    when, values = understand(asked, zone, caller.asked_at or now, may_ask_a_model)
    # Count from now, so that no time from before the schedule existed is missed.
    if when.timetable.rule.recurring:
        when = replace(when, now=now)
    schedule = draft(policy, conversation, values)
    return create(Request(caller, schedule, when, values), key, [where, asked])


@transaction.atomic
def cancel_all(caller: Caller, conversation: Conversation) -> list[Confirmation]:
    """Cancel the schedules of the whole conversation, whatever their threads."""
    lock_unfinished([lock_conversation(conversation.id)])
    active = visible_to(caller, Schedule).active().filter(conversation=conversation)
    return [VERBS["cancel"](caller, schedule) for schedule in active.locked()]


def preview(caller: Caller, data: Data, may_ask_a_model: bool = True) -> dict[str, Any]:
    asked, now = PreviewInput.read(data), clock.now()
    zone = find_zone(asked.get("timezone", caller.zone_name))
    if "now" in asked:
        with about("now"):
            now = parse_instant(asked["now"], zone, now).instant
    when, values = understand(asked, zone, now, may_ask_a_model)
    # Build an unsaved schedule, so that the preview matches what creating it would give.
    schedule = started(Schedule(kind=Schedule.KIND), when, values).result
    times = coming_times(schedule, now, asked["count"], outlook_for([], now, pauses=[]))
    shown = {
        "next": times,
        "recurring": schedule.recurring,
        "description": description_of(schedule),
        "timezone": schedule.timezone,
        "runs_per_day": schedule.runs_per_day,
        "warnings": [*when.notes, *schedule.rule.warnings(), *holiday_doubts(schedule, times)],
    }
    if when.field != "request":
        return shown
    text = values.get("text", "")
    return shown | {
        "text": text,
        "mentions": names_in(text),
        "silent": schedule.silent,
        "history_limit": schedule.history_limit,
        "options": {name: values[name] for name in values if name not in (*asked, "text")},
    }

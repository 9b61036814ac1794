"""Creating a schedule, and cancelling all of a conversation's schedules."""

from dataclasses import replace

from django.db import transaction

from schedules.models import Schedule
from schedules.requests import understand
from schedules.serializers import ScheduleInput
from wakeful.api.inputs import Data
from wakeful.auth.callers import Caller
from wakeful.conversations.models import Conversation
from wakeful.conversations.queries import lock_conversation
from wakeful.db import clock
from wakeful.wakeups.access import visible_to
from wakeful.wakeups.operations.changes import Confirmation
from wakeful.wakeups.operations.create import Request, create, draft, zone_for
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

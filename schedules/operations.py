from django.conf import settings
from django.db import transaction
from django.utils import timezone

from schedules.inputs import ScheduleInput
from schedules.models import Schedule
from schedules.policy import policy
from schedules.requests import understand
from wakeful.accounts.models import ToolGroup
from wakeful.api.inputs import Data, Values
from wakeful.conversations.callers import Caller
from wakeful.conversations.chat import find_thread
from wakeful.conversations.mentions import check_addressee, read_mentions
from wakeful.conversations.models import Conversation
from wakeful.errors import Invalid, NotFound
from wakeful.timing import find_zone
from wakeful.wakeups import lifecycle
from wakeful.wakeups.creating import Created, create, repeat_of, store
from wakeful.wakeups.models import Overlap
from wakeful.wakeups.rule_input import When


def create_schedule(
    caller: Caller, data: Data, key: str | None = None, *, may_ask_a_model: bool = True
) -> Created:
    caller.must_have(ToolGroup.SCHEDULER)
    asked, now = ScheduleInput.read(data), timezone.now()
    conversation = caller.conversation_to_act_in(asked.pop("conversation", None))
    key, where = asked.pop("idempotency_key", key), (Schedule.KIND, conversation.id)
    # Reading comes before the transaction, since it may ask a model; a repeat needs none.
    if repeat := repeat_of(caller, key, where, asked):
        return repeat
    zone = find_zone(asked.get("timezone", caller.zone_name))
    when, values = understand(asked, zone, now, may_ask_a_model)
    when.check_gap(settings.WAKEFUL_SCHEDULE_MIN_GAP_SECONDS)
    if "text" not in values:
        raise Invalid(
            "Say what is to be done, as well as when.", "request" if "request" in asked else "text"
        )
    return create(caller, key, where, asked, lambda: _make(caller, conversation, when, values))


@transaction.atomic
def cancel_all(caller: Caller, conversation: Conversation) -> list[Schedule]:
    """In the whole conversation, whatever their threads."""
    active = policy.visible_to(caller).active().filter(conversation=conversation)
    return [lifecycle.cancel(caller, schedule) for schedule in active.locked()]


def _make(caller: Caller, conversation: Conversation, when: When, values: Values) -> Created:
    conversation = Conversation.objects.lock(conversation.id)
    roster, mentions = read_mentions(conversation.id, values["text"], values.get("mentions", []))
    if caller.principal.name not in roster:
        raise NotFound("You are not a member of this conversation.")
    check_addressee(values["text"], roster)
    schedule = Schedule(
        text=values["text"],
        conversation=conversation,
        thread_id=find_thread(conversation, values.get("thread")) or caller.thread_id,
        author=caller.principal,
        mentions=mentions,
        overlap=Overlap.SKIP,
    )
    return store(caller, schedule, when, values, roster)

from datetime import datetime

from django.conf import settings
from django.utils import timezone
from rest_framework import serializers

from timers.models import Timer
from wakeful.accounts.models import ToolGroup
from wakeful.api.inputs import Data, Moment, Name, Several, Text, Values, Zone
from wakeful.conversations.callers import Caller
from wakeful.conversations.mentions import read_mentions
from wakeful.conversations.models import Conversation
from wakeful.errors import Invalid
from wakeful.timing import find_zone
from wakeful.wakeups.creating import Created, CreationInput, create, store
from wakeful.wakeups.options import RepeatingInput
from wakeful.wakeups.rule_input import read_when


class TimerInput(RepeatingInput, CreationInput):
    """Exactly one of `after_seconds`, `at` and `cron`."""

    conversation = Text(required=False, help_text="Its id or name. An agent's own by default.")
    text = Text(max_length=settings.WAKEFUL_TEXT_MAX_LENGTH, help_text="The message to post.")
    after_seconds = serializers.IntegerField(required=False, help_text="Seconds from now.")
    at = Moment(required=False, help_text="ISO 8601; local time if it has no offset.")
    cron = Text(required=False, help_text="Five fields, such as `0 9 * * 1-5`; L, W, # allowed.")
    timezone = Zone(required=False, help_text="An IANA name, if not the usual zone.")
    mentions = Several(
        child=Name(), required=False, max_length=100, help_text="Who must answer; else the lead."
    )
    discussion_seconds = serializers.IntegerField(
        required=False,
        min_value=60,
        max_value=7 * 86_400,
        help_text="How long agents may then go on waking each other, for a long job.",
    )


def create_timer(caller: Caller, data: Data, key: str | None = None) -> Created:
    caller.must_have(ToolGroup.TASK_COLLABORATION)
    values, now = TimerInput.read(data), timezone.now()
    conversation = caller.conversation_to_act_in(values.pop("conversation", None))
    where = Timer.KIND, conversation.id
    return create(caller, key, where, values, lambda: _make(caller, conversation, values, now))


def _make(caller: Caller, conversation: Conversation, values: Values, now: datetime) -> Created:
    zone = find_zone(values.get("timezone", caller.zone_name))
    when = read_when(values, ("after_seconds", "at", "cron"), zone, now)
    when.check_ahead(settings.WAKEFUL_TIMER_MIN_SECONDS, settings.WAKEFUL_TIMER_MAX_SECONDS)
    when.check_gap(settings.WAKEFUL_TIMER_MIN_GAP_SECONDS)

    conversation = Conversation.objects.lock(conversation.id)
    roster, mentions = read_mentions(conversation.id, values["text"], values.get("mentions", []))
    if len(mentions) > (cap := settings.WAKEFUL_TIMER_MAX_MENTIONS):
        raise Invalid(f"A timer mentions at most {cap} members, not {len(mentions)}.", "mentions")
    timer = Timer(
        text=values["text"],
        conversation=conversation,
        thread_id=caller.thread_id,
        author_id=caller.person_in(roster).id,
        mentions=mentions,
    )
    return store(caller, timer, when, values, roster)

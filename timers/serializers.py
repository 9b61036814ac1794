"""The input and output fields of timers."""

from rest_framework import serializers

from timers.models import Timer
from wakeful.api.inputs import Input, Moment, Name, Several, Text, Zone
from wakeful.api.outputs import name_of, strings
from wakeful.wakeups.interfaces.serializers import WakeupSerializer, fields_of
from wakeful.wakeups.operations.when import CreationInput, EditInput, start_field, text_field
from wakeful.wakeups.options import with_options

LONGEST = 4000


@with_options(Timer.KIND)
class TimerFields(Input):
    after_seconds = serializers.IntegerField(required=False, help_text="Seconds from now.")
    at = Moment(required=False, help_text="ISO 8601; local time if it has no offset.")
    cron = Text(required=False, help_text="Five-field cron: `0 9 * * 1-5`. L, W, # allowed.")
    timezone = Zone(required=False, help_text="IANA time zone, if not the default.")
    mentions = Several(
        child=Name(),
        required=False,
        max_length=100,
        help_text="The agents to wake. Default: the lead.",
    )


class TimerInput(TimerFields, CreationInput):
    """Exactly one of `after_seconds`, `at` and `cron`."""

    conversation = Text(required=False, help_text="Id or name. Default: the agent's current one.")
    text = text_field("The message to post.", required=True, longest=LONGEST)
    thread = Text(required=False, help_text="Id of a message to post under.")
    starts_at = start_field()


class TimerChanges(TimerFields, EditInput):
    """Omitted fields are unchanged. Null clears an option."""

    text = text_field("The message to post.", required=False, longest=LONGEST)


class TimerSerializer(WakeupSerializer):
    """A message that is posted later, as its `author`."""

    author = name_of()
    cron = serializers.CharField(read_only=True, allow_null=True)
    starts_at = serializers.DateTimeField(source="start", allow_null=True)
    mentions = strings()

    class Meta(WakeupSerializer.Meta):
        fields = fields_of(Timer.KIND, "text", "author", "cron", "starts_at", "mentions")

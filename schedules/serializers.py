"""The input and output fields of schedules and of their previews."""

from typing import Any

from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from schedules.models import Schedule
from wakeful.api.inputs import Input, Moment, Name, Several, Text, Zone
from wakeful.api.outputs import instants, strings
from wakeful.wakeups.interfaces.serializers import FiringSerializer, WakeupSerializer, fields_of
from wakeful.wakeups.models import Firing, Wakeup
from wakeful.wakeups.operations.when import CreationInput, request_field, start_field, text_field
from wakeful.wakeups.options import with_options

RULE_FIELDS = ("at", "cron", "every_seconds", "rrule")


class WhenInput(Input):
    request = request_field(
        "When and what, in plain English: `every weekday at 9am: @ops check the backups`. "
        "After the colon, the task may be in any language."
    )
    at = Moment(required=False, help_text="ISO 8601; local time if it has no offset.")
    cron = Text(required=False, help_text="Five-field cron; L, W and # are allowed.")
    every_seconds = serializers.IntegerField(
        required=False, help_text="Fixed interval, counted from now."
    )
    rrule = Text(required=False, help_text="RFC 5545: RRULE lines, perhaps DTSTART and EXDATE.")
    timezone = Zone(required=False, help_text="IANA time zone, if not the default.")


@with_options(Schedule.KIND, "until", "max_runs", "quiet_hours", "quiet_mode")
@with_options(Schedule.KIND, "holidays")
class PreviewInput(WhenInput):
    """Exactly one of `request`, `cron`, `at`, `every_seconds` and `rrule`."""

    now = Moment(required=False, help_text="Preview as of this time. Default: now.")
    count = serializers.IntegerField(default=5, min_value=1, max_value=1000)


@with_options(Schedule.KIND)
class ScheduleChanges(WhenInput):
    """Omitted fields are unchanged. Null clears an option."""

    text = text_field("The task, if you send no `request`.", required=False)
    mentions = Several(
        child=Name(), required=False, max_length=100, help_text="The agents or teams to wake."
    )


class ScheduleInput(ScheduleChanges, CreationInput):
    """Send `request`, or `text` with one of `at`, `cron`, `every_seconds` and `rrule`."""

    conversation = Text(required=False, help_text="Id or name. Default: the agent's current one.")
    starts_at = start_field()
    thread = Text(required=False, help_text="Root message id. Default: the agent's current thread.")


class ScheduleSerializer(WakeupSerializer):
    """A task that is posted for the conversation's agents."""

    recurring = serializers.BooleanField()
    cron = serializers.CharField(read_only=True, allow_null=True)
    rrule = serializers.CharField(read_only=True, allow_null=True)
    every_seconds = serializers.IntegerField(read_only=True, allow_null=True)
    starts_at = serializers.DateTimeField(source="start", allow_null=True)
    mentions = strings()
    last_skipped = serializers.SerializerMethodField(
        help_text="The latest firing that was not posted. Null in lists."
    )

    class Meta(WakeupSerializer.Meta):
        fields = fields_of(
            Schedule.KIND,
            *("text", "recurring", "cron", "rrule", "every_seconds", "starts_at"),
            *("mentions", "last_skipped"),
        )

    @extend_schema_field(FiringSerializer(allow_null=True))
    def get_last_skipped(self, schedule: Wakeup) -> Any:
        if self.parent is not None:
            return None
        firing = schedule.firings.exclude(outcome=Firing.Outcome.POSTED).first()
        return firing and FiringSerializer(firing).data


class PreviewSerializer(serializers.Serializer[Any]):
    next = instants()
    recurring = serializers.BooleanField()
    description = serializers.CharField()
    timezone = serializers.CharField()
    runs_per_day = serializers.FloatField(help_text="Average runs per day; 0 for a one-time rule.")
    warnings = strings()
    text = serializers.CharField(required=False, help_text="The task, if a `request` was sent.")
    mentions = strings(required=False)
    silent = serializers.BooleanField(required=False)
    history_limit = serializers.IntegerField(required=False, allow_null=True)
    options = serializers.DictField(
        required=False, help_text="The options parsed from `request`, by field name."
    )

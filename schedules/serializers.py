from typing import Any

from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from schedules.models import Schedule
from wakeful.api.outputs import instants, strings
from wakeful.wakeups.interfaces.serializers import FiringSerializer, WakeupSerializer, fields_of
from wakeful.wakeups.models import Firing, Wakeup


class ScheduleSerializer(WakeupSerializer):
    """A task that is posted for the conversation's agents."""

    recurring = serializers.BooleanField()
    cron = serializers.CharField(read_only=True, allow_null=True)
    rrule = serializers.CharField(read_only=True, allow_null=True)
    every_seconds = serializers.IntegerField(read_only=True, allow_null=True)
    starts_at = serializers.DateTimeField(source="start", allow_null=True)
    mentions = strings()
    last_skipped = serializers.SerializerMethodField(
        help_text="Its latest time that was not posted. Null in lists."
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
    runs_per_day = serializers.FloatField(help_text="On average; 0 for a single time.")
    warnings = strings()
    text = serializers.CharField(required=False, help_text="This and the rest: for a `request`.")
    mentions = strings(required=False)
    silent = serializers.BooleanField(required=False)
    history_limit = serializers.IntegerField(required=False, allow_null=True)
    options = serializers.DictField(required=False, help_text="All that the words set, by field.")

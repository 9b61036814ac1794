from typing import Any

from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from wakeful.api.outputs import instants, strings
from wakeful.timing import Cron, Interval, Recurrence
from wakeful.wakeups.models import Firing, Wakeup
from wakeful.wakeups.serializers import FiringSerializer, WakeupSerializer


class ScheduleSerializer(WakeupSerializer):
    """A task that is posted for the conversation's agents."""

    recurring = serializers.BooleanField()
    cron = serializers.SerializerMethodField()
    rrule = serializers.SerializerMethodField()
    every_seconds = serializers.SerializerMethodField()
    mentions = strings()
    last_skipped = serializers.SerializerMethodField(
        help_text="Its latest time that was not posted. Null in lists."
    )

    class Meta(WakeupSerializer.Meta):
        fields = [
            *WakeupSerializer.Meta.fields,
            *WakeupSerializer.REPEATING,
            *("text", "recurring", "cron", "rrule", "every_seconds", "mentions", "new_thread"),
            *("silent", "history_limit", "model", "catch_up_seconds", "last_skipped"),
        ]

    def get_cron(self, schedule: Wakeup) -> str | None:
        return schedule.rule_spec if schedule.rule_type == Cron.type else None

    def get_rrule(self, schedule: Wakeup) -> str | None:
        return schedule.rule_spec if schedule.rule_type == Recurrence.type else None

    def get_every_seconds(self, schedule: Wakeup) -> int | None:
        seconds = schedule.rule_spec.rpartition("/")[2]
        return int(seconds) if schedule.rule_type == Interval.type and seconds.isdigit() else None

    @extend_schema_field(FiringSerializer(allow_null=True))
    def get_last_skipped(self, schedule: Wakeup) -> Any:
        skipped = schedule.firings.exclude(outcome=Firing.Outcome.POSTED)
        firing = skipped.first() if self.parent is None else None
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

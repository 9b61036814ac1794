from datetime import datetime
from functools import cached_property
from typing import Any

from django.utils import timezone
from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from wakeful.api.outputs import instants, name_of, strings
from wakeful.timing import rfc3339
from wakeful.wakeups import confirmations
from wakeful.wakeups.models import Change, Firing, Heartbeat, Wakeup


class WakeupSerializer(serializers.ModelSerializer[Any]):
    """What every kind shows. The context's `notes` are added to the warnings."""

    fire_at = serializers.DateTimeField(source="due_at", help_text="Its next time, or its last.")
    local_time = serializers.SerializerMethodField(help_text="`fire_at` in its own zone.")
    description = serializers.SerializerMethodField()
    next = serializers.SerializerMethodField()
    warnings = serializers.SerializerMethodField()
    thread = serializers.CharField(source="thread_id", allow_null=True)
    created_by = name_of()

    class Meta:
        model = Wakeup
        fields = [
            *("id", "kind", "status", "fire_at", "local_time", "timezone"),
            *("description", "next", "warnings"),
            *("reason", "conversation", "thread", "created_by", "created_at"),
        ]

    @cached_property
    def now(self) -> datetime:
        return timezone.now()

    @cached_property
    def cluster_is_alive(self) -> bool:
        return Heartbeat.objects.alive(self.now).exists()

    def get_local_time(self, wakeup: Wakeup) -> str:
        return wakeup.due_at.astimezone(wakeup.zone).isoformat(timespec="seconds")

    def get_description(self, wakeup: Wakeup) -> str:
        return confirmations.description_of(wakeup)

    @extend_schema_field(instants())
    def get_next(self, wakeup: Wakeup) -> list[str]:
        return [rfc3339(time) for time in confirmations.coming_times(wakeup, self.now)]

    def get_warnings(self, wakeup: Wakeup) -> list[str]:
        standing = confirmations.standing_warnings(wakeup, self.cluster_is_alive)
        return [*standing, *self.context.get("notes", [])]


class FiringSerializer(serializers.ModelSerializer[Firing]):
    message = serializers.CharField(source="message_id", allow_null=True)

    class Meta:
        model = Firing
        fields = ["due_at", "fired_at", "outcome", "reason", "late", "count", "message"]


class ChangeSerializer(serializers.ModelSerializer[Change]):
    actor = name_of(null=True)

    class Meta:
        model = Change
        fields = ["at", "actor", "action", "note"]


class PreviewSerializer(serializers.Serializer[Any]):
    next = instants()
    recurring = serializers.BooleanField()
    description = serializers.CharField()
    timezone = serializers.CharField()
    runs_per_day = serializers.FloatField(help_text="On average; 0 for a single time.")
    warnings = strings()

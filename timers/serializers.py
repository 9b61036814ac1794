from rest_framework import serializers

from timers.models import Timer
from wakeful.api.outputs import name_of, strings
from wakeful.wakeups.interfaces.serializers import WakeupSerializer, fields_of


class TimerSerializer(WakeupSerializer):
    """A message that is posted later, as its `author`."""

    author = name_of()
    cron = serializers.CharField(read_only=True, allow_null=True)
    starts_at = serializers.DateTimeField(source="start", allow_null=True)
    mentions = strings()

    class Meta(WakeupSerializer.Meta):
        fields = fields_of(Timer.KIND, "text", "author", "cron", "starts_at", "mentions")

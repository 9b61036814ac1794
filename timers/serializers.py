from rest_framework import serializers

from wakeful.api.outputs import name_of, strings
from wakeful.timing import Cron
from wakeful.wakeups.models import Wakeup
from wakeful.wakeups.serializers import WakeupSerializer


class TimerSerializer(WakeupSerializer):
    """A message that is posted later, as its `author`."""

    author = name_of()
    cron = serializers.SerializerMethodField()
    mentions = strings()

    class Meta(WakeupSerializer.Meta):
        fields = [
            *WakeupSerializer.Meta.fields,
            *WakeupSerializer.REPEATING,
            *("text", "author", "cron", "mentions", "discussion_seconds"),
        ]

    def get_cron(self, timer: Wakeup) -> str | None:
        return timer.rule_spec if timer.rule_type == Cron.type else None

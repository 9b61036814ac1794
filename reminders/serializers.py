from rest_framework import serializers

from wakeful.api.outputs import name_of, strings
from wakeful.wakeups.guards import AUTONOMY_IS_OFF
from wakeful.wakeups.models import Wakeup
from wakeful.wakeups.serializers import WakeupSerializer


class ReminderSerializer(WakeupSerializer):
    """An agent's message to its later self."""

    agent = name_of()
    message = serializers.CharField(source="text")
    allowed_tools = strings(allow_null=True)
    autonomy_hold = serializers.SerializerMethodField(
        help_text="It will not fire until its agent's autonomy is on."
    )

    class Meta(WakeupSerializer.Meta):
        fields = [
            *WakeupSerializer.Meta.fields,
            *("agent", "message", "autonomy_hold", "model", "timeout_seconds", "allowed_tools"),
        ]

    def get_autonomy_hold(self, reminder: Wakeup) -> bool:
        return reminder.hold == AUTONOMY_IS_OFF

from rest_framework import serializers

from reminders.models import Reminder
from wakeful.api.outputs import name_of
from wakeful.wakeups.interfaces.serializers import WakeupSerializer, fields_of
from wakeful.wakeups.models import Hold, Wakeup


class ReminderSerializer(WakeupSerializer):
    """An agent's message to its later self."""

    agent = name_of()
    message = serializers.CharField(source="text")
    autonomy_hold = serializers.SerializerMethodField(
        help_text="It will not fire until its agent's autonomy is on."
    )

    class Meta(WakeupSerializer.Meta):
        fields = fields_of(Reminder.KIND, "agent", "message", "autonomy_hold")

    def get_autonomy_hold(self, reminder: Wakeup) -> bool:
        return reminder.hold == Hold.AUTONOMY

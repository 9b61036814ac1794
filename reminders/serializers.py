"""The input and output fields of reminders."""

from rest_framework import serializers

from reminders.models import Reminder
from wakeful.api.inputs import Input, Moment, Zone
from wakeful.api.outputs import name_of
from wakeful.wakeups.interfaces.serializers import WakeupSerializer, fields_of
from wakeful.wakeups.models import Hold, Wakeup
from wakeful.wakeups.operations.when import CreationInput, EditInput, text_field
from wakeful.wakeups.options import with_options

MESSAGE = "What to do on waking, with all the context needed."


@with_options(Reminder.KIND)
class ReminderFields(Input):
    delay_seconds = serializers.IntegerField(required=False, help_text="Seconds from now.")
    fire_at = Moment(required=False, help_text="ISO 8601; local time if it has no offset.")
    timezone = Zone(required=False, help_text="IANA time zone, if not the default.")


class ReminderInput(ReminderFields, CreationInput):
    """Exactly one of `delay_seconds` and `fire_at`."""

    message = text_field(MESSAGE, required=True)


class ReminderChanges(ReminderFields, EditInput):
    """Omitted fields are unchanged. Null clears an option."""

    message = text_field(MESSAGE, required=False)


class ReminderSerializer(WakeupSerializer):
    """An agent's message to its later self."""

    agent = name_of()
    message = serializers.CharField(source="text")
    autonomy_hold = serializers.SerializerMethodField(
        help_text="True if the reminder is held because its agent's autonomy is off."
    )

    class Meta(WakeupSerializer.Meta):
        fields = fields_of(Reminder.KIND, "agent", "message", "autonomy_hold")

    def get_autonomy_hold(self, reminder: Wakeup) -> bool:
        return reminder.hold == Hold.AUTONOMY

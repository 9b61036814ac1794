"""The fields with which a reminder is set and edited."""

from rest_framework import serializers

from reminders.models import Reminder
from wakeful.api.inputs import Input, Moment, Zone
from wakeful.wakeups.operations.inputs import CreationInput, EditInput, text_field
from wakeful.wakeups.options import with_options

MESSAGE = "What to do on waking, with all that is needed to do it."


@with_options(Reminder.KIND)
class ReminderFields(Input):
    delay_seconds = serializers.IntegerField(required=False, help_text="Seconds from now.")
    fire_at = Moment(required=False, help_text="ISO 8601; local time if it has no offset.")
    timezone = Zone(required=False, help_text="An IANA name, if not the usual zone.")


class ReminderInput(ReminderFields, CreationInput):
    """Exactly one of `delay_seconds` and `fire_at`."""

    message = text_field(MESSAGE, required=True)


class ReminderChanges(ReminderFields, EditInput):
    """What is left out stays as it is. Null clears an option."""

    message = text_field(MESSAGE, required=False)

"""The fields with which a schedule is previewed, created and edited."""

from django.conf import settings
from rest_framework import serializers

from wakeful.api.inputs import Input, Moment, Name, Several, Text, Zone
from wakeful.wakeups.creating import CreationInput
from wakeful.wakeups.options import EndingInput, QuietInput, RepeatingInput, count
from wakeful.wakeups.run_options import Word

RULE_FIELDS = ("at", "cron", "every_seconds", "rrule")


class WhenInput(Input):
    request = Text(
        required=False,
        max_length=settings.WAKEFUL_TEXT_MAX_LENGTH,
        help_text="When and what, in plain words: `every weekday at 9 @ops check the backups`.",
    )
    at = Moment(required=False, help_text="ISO 8601; local time if it has no offset.")
    cron = Text(required=False, help_text="Five fields; L, W and # are allowed.")
    every_seconds = serializers.IntegerField(required=False, help_text="Elapsed time, from now.")
    rrule = Text(required=False, help_text="RFC 5545: RRULE lines, perhaps DTSTART and EXDATE.")
    timezone = Zone(required=False, help_text="An IANA name, if not the usual zone.")


class PreviewInput(WhenInput, EndingInput, QuietInput):
    """Exactly one of `request`, `cron`, `at`, `every_seconds` and `rrule`."""

    now = Moment(required=False, help_text="By default the present.")
    count = serializers.IntegerField(default=5, min_value=1, max_value=1000)


class ScheduleChanges(WhenInput, RepeatingInput):
    """What is left out stays as it is. Null clears an option."""

    text = Text(
        required=False,
        max_length=settings.WAKEFUL_TEXT_MAX_LENGTH,
        help_text="The task, where there is no `request`.",
    )
    mentions = Several(child=Name(), required=False, max_length=100, help_text="Who must answer.")
    new_thread = serializers.BooleanField(required=False, help_text="A fresh thread each time.")
    silent = serializers.BooleanField(required=False, help_text="Post only findings and failures.")
    history_limit = count("Earlier messages that a run sees; 0 is none.", least=0, most=1000)
    model = Word(required=False, allow_blank=True, help_text="For its runs. Empty: the usual one.")
    catch_up_seconds = count("How late it may still run after downtime.", 0, 366 * 86_400)


class ScheduleInput(ScheduleChanges, CreationInput):
    """`request`, or else `text` with one of `at`, `cron`, `every_seconds` and `rrule`."""

    conversation = Text(required=False, help_text="Its id or name. An agent's own by default.")
    thread = Text(required=False, help_text="A message to post under. An agent's own by default.")

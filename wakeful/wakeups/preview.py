"""When a rule would fire. Nothing is stored, and no kind's bounds apply."""

from dataclasses import dataclass
from datetime import datetime

from django.utils import timezone
from rest_framework import serializers

from wakeful.api.inputs import Data, Input, Moment, Text, Zone
from wakeful.conversations.callers import Caller
from wakeful.errors import about
from wakeful.timing import find_zone, parse_instant
from wakeful.wakeups.rule_input import read_when


class PreviewInput(Input):
    """Exactly one of `cron`, `at`, `every_seconds` and `rrule`."""

    cron = Text(required=False, help_text="Five fields; L, W and # are allowed.")
    at = Moment(required=False, help_text="ISO 8601; local to `timezone` without an offset.")
    every_seconds = serializers.IntegerField(required=False, help_text="Elapsed time from `now`.")
    rrule = Text(required=False, help_text="RFC 5545: RRULE lines, perhaps DTSTART and EXDATE.")
    timezone = Zone(required=False, help_text="By default yours, else the workspace's.")
    now = Moment(required=False, help_text="By default the present.")
    count = serializers.IntegerField(default=5, min_value=1, max_value=1000)


@dataclass(frozen=True)
class Preview:
    next: list[datetime]
    recurring: bool
    description: str
    timezone: str
    runs_per_day: float
    warnings: list[str]


def preview(caller: Caller, data: Data) -> Preview:
    values, now = PreviewInput.read(data), timezone.now()
    zone = find_zone(values.get("timezone", caller.zone_name))
    if "now" in values:
        with about("now"):
            now = parse_instant(values["now"], zone, now).instant
    when = read_when(values, ("cron", "at", "every_seconds", "rrule"), zone, now)
    return Preview(
        next=when.rule.upcoming(now, values["count"]),
        recurring=when.rule.recurring,
        description=when.rule.describe(),
        timezone=str(when.rule.zone),
        runs_per_day=round(when.rule.runs_per_day(now), 3),
        warnings=[*when.notes, *when.rule.warnings()],
    )

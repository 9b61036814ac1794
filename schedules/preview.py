"""Previewing when a rule would fire. Nothing is stored, and no kind's bounds apply."""

from typing import Any

from schedules.models import Schedule
from schedules.requests import understand
from schedules.serializers import PreviewInput
from wakeful.api.inputs import Data
from wakeful.auth.callers import Caller
from wakeful.conversations.mentions import names_in
from wakeful.db import clock
from wakeful.errors import about
from wakeful.timing import find_zone, parse_instant
from wakeful.wakeups.explain.forecast import coming_times
from wakeful.wakeups.explain.warnings import description_of, holiday_doubts
from wakeful.wakeups.operations.create import started


def preview(caller: Caller, data: Data, may_ask_a_model: bool = True) -> dict[str, Any]:
    asked, now = PreviewInput.read(data), clock.now()
    zone = find_zone(asked.get("timezone", caller.zone_name))
    if "now" in asked:
        with about("now"):
            now = parse_instant(asked["now"], zone, now).instant
    when, values = understand(asked, zone, now, may_ask_a_model)
    # Build an unsaved schedule, so that the preview matches what creating it would give.
    schedule = started(Schedule(kind=Schedule.KIND), when, values).result
    times = coming_times(schedule, now, asked["count"], pauses=())
    shown = {
        "next": times,
        "recurring": schedule.recurring,
        "description": description_of(schedule),
        "timezone": schedule.timezone,
        "runs_per_day": schedule.runs_per_day,
        "warnings": [*when.notes, *schedule.rule.warnings(), *holiday_doubts(schedule, times)],
    }
    if when.field != "request":
        return shown
    text = values.get("text", "")
    return shown | {
        "text": text,
        "mentions": names_in(text),
        "silent": schedule.silent,
        "history_limit": schedule.history_limit,
        "options": {name: values[name] for name in values if name not in (*asked, "text")},
    }

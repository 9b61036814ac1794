"""A `request` in plain words becomes the fields that it stands for."""

from datetime import datetime, tzinfo

from schedules.inputs import RULE_FIELDS
from schedules.interpreter import interpret
from schedules.models import Schedule
from wakeful import language
from wakeful.api.inputs import Values, exactly_one
from wakeful.errors import about
from wakeful.timing import find_zone
from wakeful.wakeups.models import Wakeup
from wakeful.wakeups.operations.when import When, from_words, present_of, read_new, with_words
from wakeful.wakeups.policy import POLICIES


def understand(
    values: Values, zone: tzinfo, now: datetime, may_ask_a_model: bool = True
) -> tuple[When, Values]:
    """The time, and the values with the request's text and options among them."""
    policy = POLICIES[Schedule.KIND]
    try:
        return read_new(values, policy, zone, now)
    except language.NotUnderstood as refusal:
        if not may_ask_a_model:
            raise
        with about("request"):
            reading, _ = interpret(values["request"], zone, now, refusal)
    return from_words(reading, values, policy, now)


def understand_edit(schedule: Wakeup, values: Values, now: datetime) -> tuple[Values, list[str]]:
    """A request that the grammar can't read is replaced by the fields that a model reads in it."""
    if "request" not in values or exactly_one(values, "request", *RULE_FIELDS) != "request":
        return values, []
    zone = find_zone(values.get("timezone", schedule.timezone))
    with about("request"):
        try:
            language.read_edit(
                values["request"], present_of(schedule, schedule.timetable.in_zone(zone)), now
            )
        except language.NotUnderstood as refusal:
            reading, time = interpret(values["request"], zone, now, refusal)
        else:
            return values, []
    others = {name: value for name, value in values.items() if name != "request"}
    return with_words(others, reading, POLICIES[Schedule.KIND]) | time, list(reading.notes)

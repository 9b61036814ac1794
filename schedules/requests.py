"""A `request` in plain words becomes the fields that it stands for."""

from datetime import datetime, tzinfo

from schedules.inputs import RULE_FIELDS, ScheduleChanges
from schedules.interpreter import interpret
from schedules.language import NotUnderstood, Reading, read_edit, read_request
from wakeful.api.inputs import Values, exactly_one
from wakeful.errors import Invalid, about
from wakeful.timing import Rule
from wakeful.wakeups.rule_input import When, read_when, when_of


def understand(
    values: Values, zone: tzinfo, now: datetime, may_ask_a_model: bool = True
) -> tuple[When, Values]:
    """The time, and the values with the request's text and options among them."""
    if exactly_one(values, "request", *RULE_FIELDS) != "request":
        return read_when(values, RULE_FIELDS, zone, now), values
    with about("request"):
        try:
            reading = read_request(values["request"], zone, now)
        except NotUnderstood as refusal:
            if not may_ask_a_model:
                raise
            reading = interpret(values["request"], zone, now, refusal)
    assert reading.rule
    return _when(reading, reading.rule, now), _merged(values, reading)


def understand_edit(values: Values, rule: Rule, now: datetime) -> tuple[When | None, Values]:
    """No time, if it keeps the one that it has."""
    has_a_time = any(values.get(name) for name in ("request", *RULE_FIELDS))
    if not has_a_time and "every_seconds" not in values:
        return None, values
    if exactly_one(values, "request", *RULE_FIELDS) != "request":
        return read_when(values, RULE_FIELDS, rule.zone, now), values
    with about("request"):
        try:
            reading = read_edit(values["request"], rule, now)
        except NotUnderstood as refusal:
            reading = interpret(values["request"], rule.zone, now, refusal)
    return _when(reading, reading.rule, now) if reading.rule else None, _merged(values, reading)


def _when(reading: Reading, rule: Rule, now: datetime) -> When:
    return when_of("request", rule, now, reading.notes, reading.after)


def _merged(values: Values, reading: Reading) -> Values:
    """What the words say is checked like any input. A field that is false or null says nothing."""
    said = ScheduleChanges.read({"text": reading.text, **reading.options})
    for name, value in said.items():
        if values.get(name) is not None and values[name] is not False and values[name] != value:
            raise Invalid(f"The request and {name} disagree. Keep one of the two.", "request", name)
    return values | said

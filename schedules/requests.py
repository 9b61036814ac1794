"""Parsing a schedule's request with the grammar or, if that fails, with a model."""

from datetime import datetime, tzinfo

from schedules.models import Schedule
from schedules.serializers import RULE_FIELDS, ScheduleChanges
from wakeful import language
from wakeful.accounts.aliases import default_alias
from wakeful.api.inputs import Values, exactly_one
from wakeful.conversations.mentions import names_in
from wakeful.errors import Invalid, about
from wakeful.masking import passwords_in, with_passwords, without_passwords
from wakeful.runners.completions import NoAnswer
from wakeful.timing import find_zone
from wakeful.wakeups.models import Wakeup
from wakeful.wakeups.operations.when import (
    When,
    from_words,
    present_of,
    read_new,
    read_when,
    with_words,
)
from wakeful.wakeups.policy import POLICIES
from wakeful.words import in_words

TASK = (
    "Read a scheduling request, in any language. It is now {now}. Give the task as `text`: its "
    "@mentions, and then one unbroken piece of the request, copied exactly, without the time. Give "
    "the time in exactly one of: `at` (local ISO 8601, once), `cron` (five fields), "
    "`every_seconds`, `rrule` (RFC 5545); the others are null. If it has no time, or a vague one, "
    "or two, leave all four null. `timezone` is an IANA name, only if it names one. `silent` only "
    "if it asks to run quietly."
)
ANSWER = {
    "text": {"type": "string"},
    **{name: {"type": ["string", "null"]} for name in ("at", "cron", "rrule", "timezone")},
    "every_seconds": {"type": ["integer", "null"]},
    "silent": {"type": "boolean"},
}


def interpret(
    request: str, zone: tzinfo, now: datetime, refusal: Invalid
) -> tuple["language.Reading", Values]:
    """Ask the default model to read a request. Return the reading and the fields of its time.

    Raise the grammar's refusal if there is no default model, or if the model fails too.
    """
    alias = default_alias()
    if not alias:
        raise refusal
    try:
        task = TASK.format(now=in_words(now, zone))
        answer = alias.as_endpoint().ask(task, without_passwords(request), ANSWER)
        values = ScheduleChanges.read({name: answer.get(name) for name in ANSWER})
        when = read_when(values, RULE_FIELDS, find_zone(values.get("timezone", str(zone))), now)
        when.first_after(now)
        if set(names_in(values.get("text", ""))) != set(names_in(request)):
            raise NoAnswer("It changed the mentions.")
        if not language.is_a_piece_of(without_passwords(request), values.get("text", "")):
            raise NoAnswer("It changed the task's words.")
    except (NoAnswer, Invalid) as error:
        raise Invalid(
            f"{refusal.detail} The model {alias} could not read it either: {error}"
        ) from None
    note = f"A model ({alias}) read this request, not the grammar. Check the times."
    options = {"silent": True} if values.get("silent") else {}
    time = {name: values[name] for name in (when.field, "timezone") if name in values}
    text = with_passwords(values.get("text", ""), passwords_in(request))
    return language.Reading(text, when.timetable, options, (note, *when.notes)), time


def understand(
    values: Values, zone: tzinfo, now: datetime, may_ask_a_model: bool = True
) -> tuple[When, Values]:
    """Parse a new schedule. Return its time, and `values` with the request's text and options."""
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
    """Replace an edit's request that the grammar can't read with the fields that a model reads."""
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

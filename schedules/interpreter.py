"""A model reads what the grammar can't. Its answer is checked like anyone's input."""

from datetime import datetime, tzinfo

from schedules.inputs import RULE_FIELDS, ScheduleChanges
from wakeful import language
from wakeful.accounts.aliases import default_alias
from wakeful.api.inputs import Values
from wakeful.conversations.mentions import names_in
from wakeful.errors import Invalid
from wakeful.masking import passwords_in, with_passwords, without_passwords
from wakeful.runners.endpoints import NoAnswer
from wakeful.timing import find_zone
from wakeful.wakeups.operations.when import read_when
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
    """The reading, and the fields that gave its time.

    Where there is no default model, or it does no better, the grammar's refusal stands.
    """
    if not (alias := default_alias()):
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

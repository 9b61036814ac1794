"""An edit keeps whatever it omits, and goes on from a future time."""

import re
from datetime import datetime

from django.conf import settings
from django.db import transaction
from django.db.models import Max
from django.utils import timezone

from schedules.inputs import ScheduleChanges
from schedules.models import Schedule
from schedules.requests import understand_edit
from wakeful.api.inputs import Data, Values
from wakeful.conversations.callers import Caller
from wakeful.conversations.mentions import MENTION, check_addressee, names_in, read_mentions
from wakeful.conversations.rosters import Roster, roster_of
from wakeful.errors import Conflict, Invalid, quote
from wakeful.timing import Rule, find_zone, load_rule
from wakeful.timing.words import listed
from wakeful.wakeups import approval, chains, lifecycle
from wakeful.wakeups.advancing import passed_by
from wakeful.wakeups.confirmations import creation_notes
from wakeful.wakeups.creating import Created, check_whole
from wakeful.wakeups.models import ACTIVE, BrokenRule, Cause, Status
from wakeful.wakeups.options import set_options
from wakeful.wakeups.rule_input import When, when_of
from wakeful.wakeups.snapshots import snapshot
from wakeful.wakeups.steps import Step, as_it_stands, onward


def edit_schedule(caller: Caller, schedule: Schedule, data: Data) -> Created:
    asked, now = ScheduleChanges.read(data), timezone.now()
    _check_is_active(schedule)
    rule = _rule_of(schedule, asked.get("timezone"))
    when, values = understand_edit(asked, rule, now)
    if when is None and str(rule.zone) != schedule.timezone:
        when = when_of("timezone", rule, now, ())
    if when:
        _check_time(schedule, when)
    with transaction.atomic():
        schedule, notes = _change(caller, lifecycle.to_change(caller, schedule), when, values, now)
    return Created(approval.have_reviewed(caller, schedule), notes)


def _change(
    caller: Caller, schedule: Schedule, when: When | None, values: Values, now: datetime
) -> tuple[Schedule, list[str]]:
    _check_is_active(schedule)
    changes, firings = passed_by(schedule, "before it was edited", now)
    vars(schedule).update(changes)
    before = snapshot(schedule)
    roster = _set_text(schedule, values)
    if (schedule.text, schedule.mentions) != (before["text"], before["mentions"]):
        # Nobody's words are posted in another's name, or run in another's workspace.
        schedule.author = caller.principal
        schedule.requester_id = chains.lineage_of(caller)["requester_id"]
    if when:
        schedule.set_rule(when.rule, _first_unused(schedule, when))
    elif schedule.recurring and not schedule.rule_at:
        schedule.rule_at = _first_unused(schedule, when_of("until", schedule.rule, now, ()))
    set_options(schedule, values, now)
    check_whole(schedule, roster, now)
    changed = [name for name, value in snapshot(schedule).items() if value != before[name]]
    _await_approval_if_needed(caller, schedule, before, now)
    schedule.save()
    notes = [*(when.notes if when else ()), *creation_notes(schedule, roster)]
    if "text" in changed and "request" in values:
        notes.append(f"This replaced its task, which was {quote(before['text'], 300)}.")
    note = f"Changed {listed(_fields(changed))}." if _fields(changed) else ""
    step = Step(as_it_stands(schedule), firings)
    return lifecycle.apply(schedule, step, caller.principal, "edited", note), notes


def _await_approval_if_needed(
    caller: Caller, schedule: Schedule, before: Values, now: datetime
) -> None:
    was_waiting = schedule.status == Status.AWAITING_APPROVAL
    if not was_waiting:
        vars(schedule).update(onward(schedule))
    approval.submit(caller, schedule, now)
    if schedule.status == Status.AWAITING_APPROVAL and not was_waiting:
        schedule.replaced = before


def _set_text(schedule: Schedule, values: Values) -> Roster:
    """A new text that mentions nobody is for the same agents; mentions alone keep the task."""
    if not values.keys() & {"text", "mentions"}:
        return roster_of(schedule.conversation_id, schedule.mentions)
    text = values.get("text", schedule.text)
    if not MENTION.sub(_unless_a_name, text).strip(" ,") and names_in(text):
        text = f"{text} {MENTION.sub(_unless_a_name, schedule.text).strip(' ,')}"
    roster, mentions = read_mentions(schedule.conversation_id, text, values.get("mentions", []))
    if "text" in values:
        check_addressee(text, roster)
    schedule.text = text
    if mentions or "mentions" in values:
        schedule.mentions = mentions
        return roster
    return roster_of(schedule.conversation_id, schedule.mentions)


def _unless_a_name(found: re.Match[str]) -> str:
    return "" if found[1] else found[0]


def _rule_of(schedule: Schedule, zone: str | None) -> Rule:
    try:
        rule = schedule.rule
    except BrokenRule as error:
        raise Conflict(f"{error} Cancel it, and set another.") from None
    return load_rule(rule.type, rule.spec, str(find_zone(zone))) if zone else rule


def _first_unused(schedule: Schedule, when: When) -> datetime:
    """If the clock was set back, a time to come may have been fired already."""
    last = schedule.firings.filter(cause=Cause.RULE).aggregate(last=Max("due_at"))["last"]
    if last and last >= when.first:
        return when_of(when.field, when.rule, last, ()).first
    return when.first


def _check_time(schedule: Schedule, when: When) -> None:
    if when.rule.recurring != schedule.recurring:
        kinds = ("recurring", "one-time") if schedule.recurring else ("one-time", "recurring")
        raise Invalid(
            "A {} schedule can't be made {}. Cancel it and set another.".format(*kinds), when.field
        )
    when.check_gap(settings.WAKEFUL_SCHEDULE_MIN_GAP_SECONDS)


def _check_is_active(schedule: Schedule) -> None:
    if schedule.status not in ACTIVE:
        raise Conflict(f"This schedule is {schedule.status}, so it can't be edited.")


def _fields(columns: list[str]) -> list[str]:
    """As people know them."""
    names = {"rule_spec": "the time", "precheck_id": "check"}
    derived = ("rule_type", "rule_at", "due_at", "runs_per_day", "check_digest")
    whose = ("author_id", "requester_id")
    return [names.get(column, column) for column in columns if column not in derived + whose]

"""Setting a wake-up under a name that is taken: an edit that names every field."""

from dataclasses import replace
from datetime import datetime, tzinfo

from wakeful.api.inputs import Values
from wakeful.auth.callers import Caller
from wakeful.conversations.threads import is_for_a_job
from wakeful.db import clock
from wakeful.errors import Conflict, Forbidden, Invalid, quote
from wakeful.wakeups.models import BrokenRule, Wakeup
from wakeful.wakeups.operations.changes import Confirmation
from wakeful.wakeups.operations.edit import change, check_may_edit
from wakeful.wakeups.operations.following import with_leader
from wakeful.wakeups.operations.when import MAKE_IT_DUE, When, read_new
from wakeful.wakeups.options import options_of, set_options, usual_options
from wakeful.wakeups.policy import policy_of

SAY_WHEN = "request", "starts_at", "notify_only", "holidays", "nag_seconds"
"""Besides the rule's own fields, those on which the reading of a time depends."""


def replace_in_place(
    caller: Caller, old: Wakeup, new: Wakeup, when: When, values: Values
) -> Confirmation:
    """`new` is unsaved, with its text and its place. What `values` leave out is reset."""
    policy, now = policy_of(new), clock.now()
    _check_may_replace(caller, old, new, when)
    if old.recurring and (again := as_first_read(old, values, when.timetable.rule.zone, now)):
        when, values = again
    if not values.get("thread") and is_for_a_job(old.thread_id):
        new.thread_id = old.thread_id
    new.set_timetable(when.timetable)
    set_options(new, usual_options(new) | with_leader(caller, old, values), when.now)
    whole = {name: option.get(new) for name, option in options_of(new.kind).items()}
    whole |= {policy.text_field: new.whole_text, "mentions": new.mentions, "thread": new.thread_id}
    whole |= {"timezone": new.timezone, "is_whole": True}
    if not _has_its_times(old, when, now):
        whole |= {"timetable": when.timetable.as_json(), "timetable_field": when.field}
    done = change(caller, old, whole, now)
    return replace(done, notes=[*when.notes, *done.notes])


def _check_may_replace(caller: Caller, old: Wakeup, new: Wakeup, when: When) -> None:
    taken, remedy = f"{quote(old.name or old.id)} is the name of", "Cancel that, or choose another."
    if old.locked and caller.is_a_user:
        raise Forbidden(f"{taken} a locked {old.kind} here. Choose another.")
    if old.kind != new.kind:
        raise Conflict(f"{taken} a {old.kind} here, which a {new.kind} can't replace. {remedy}")
    if old.agent_id != new.agent_id:
        raise Conflict(f"{taken} another agent's {old.kind} here. Choose another.")
    try:
        # Replacing one's own wake-up needs only the right to create, and another's that to edit.
        if old.created_by_id != caller.principal.pk:
            check_may_edit(caller, old)
    except Forbidden as refusal:
        raise Conflict(f"{taken} a {old.kind} here. {refusal.detail}") from None
    if old.recurring != when.timetable.rule.recurring:
        was, asked = ("recurring", "one-time") if old.recurring else ("one-time", "recurring")
        raise Conflict(f"{taken} a {was} {old.kind}, which can't be made {asked}. {remedy}")


def as_first_read(
    old: Wakeup, values: Values, zone: tzinfo, now: datetime
) -> tuple[When, Values] | None:
    """The values read at the moment when its rule was, if they then give the times that it has.
    So "every 3 days" counts from when it was first said, and not from each repeat.
    """
    fields = (*SAY_WHEN, *MAKE_IT_DUE, *policy_of(old).when_fields)
    its_time = {name: values[name] for name in fields if name in values}
    try:
        when, said = read_new(its_time, policy_of(old), zone, old.rule_read_at or old.created_at)
    except Invalid:
        return None
    said = {name: value for name, value in said.items() if name not in its_time}
    return (when, values | said) if _has_its_times(old, when, now) else None


def _has_its_times(old: Wakeup, when: When, now: datetime) -> bool:
    try:
        return old.timetable.in_zone(when.timetable.rule.zone).has_the_times_of(when.timetable, now)
    except BrokenRule:
        return False

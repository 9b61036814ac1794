"""Setting a wake-up under a name that is taken: an edit that names every field."""

from contextlib import suppress
from dataclasses import replace
from datetime import datetime

from django.utils import timezone

from wakeful.api.inputs import Values
from wakeful.conversations.auth.callers import Caller
from wakeful.errors import Conflict, Forbidden, Invalid, quote
from wakeful.timing import Interval, Recurrence
from wakeful.timing.clock_changes import instant_of
from wakeful.timing.timetable import Timetable
from wakeful.wakeups.models import BrokenRule, Wakeup
from wakeful.wakeups.operations.changes import Confirmation
from wakeful.wakeups.operations.edit import change
from wakeful.wakeups.operations.when import When, read_new
from wakeful.wakeups.options import options_of, set_options
from wakeful.wakeups.policy import policy_of


def replace_in_place(
    caller: Caller, old: Wakeup, new: Wakeup, when: When, values: Values
) -> Confirmation:
    """`new` is unsaved, with its text and its place. What `values` leave out is reset."""
    policy, now = policy_of(new), timezone.now()
    _check_may_replace(caller, old, new, when)
    new.set_timetable(when.timetable)
    set_options(new, values, when.now)
    whole = {name: option.get(new) for name, option in options_of(new.kind).items()}
    whole |= {policy.text_field: new.text, "mentions": new.mentions, "thread": new.thread_id}
    whole |= {"timezone": new.timezone, "is_whole": True}
    if not _keeps_its_times(old, when, values, now):
        whole |= {"timetable": when.timetable.as_json(), "timetable_field": when.field}
    done = change(caller, old, whole, now)
    return replace(done, notes=[*when.notes, *done.notes])


def _check_may_replace(caller: Caller, old: Wakeup, new: Wakeup, when: When) -> None:
    taken, remedy = f"{quote(old.name or old.id)} is the name of", "Cancel that, or choose another."
    if old.kind != new.kind:
        raise Conflict(f"{taken} a {old.kind} here, which a {new.kind} can't replace. {remedy}")
    if old.agent_id != new.agent_id:
        raise Conflict(f"{taken} another agent's {old.kind} here. Choose another.")
    try:
        policy_of(old).check_may_change(caller, old)
    except Forbidden as refusal:
        raise Conflict(f"{taken} a {old.kind} here. {refusal.detail}") from None
    if old.recurring != when.timetable.rule.recurring:
        was, asked = ("recurring", "one-time") if old.recurring else ("one-time", "recurring")
        raise Conflict(f"{taken} a {was} {old.kind}, which can't be made {asked}. {remedy}")


def _keeps_its_times(old: Wakeup, when: When, values: Values, now: datetime) -> bool:
    """A rule such as "every 2 hours" counts from when it was first set, not from each repeat."""
    try:
        present = old.timetable.in_zone(when.timetable.rule.zone)
    except BrokenRule:
        return False
    if present.has_the_times_of(when.timetable, now):
        return True
    if origin := _origin_of(present):
        fields = ("request", "starts_at", *policy_of(old).when_fields)
        its_time = {name: values[name] for name in fields if name in values}
        with suppress(Invalid):
            then, _ = read_new(its_time, policy_of(old), present.rule.zone, origin)
            return present.has_the_times_of(then.timetable, now)
    return False


def _origin_of(timetable: Timetable) -> datetime | None:
    """A moment at which a rule that names no start would have been read as this one."""
    match rule := timetable.rule:
        case Interval():
            return rule.first - rule.every
        case Recurrence():
            return instant_of(rule.patterns[0].start, rule.zone)
    return None

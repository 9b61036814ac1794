"""Editing a wake-up, at once or as a proposal. Replacing one by name is an edit too."""

import re
from contextlib import suppress
from copy import deepcopy
from dataclasses import replace
from datetime import datetime, tzinfo

from django.db import transaction

from wakeful.api.inputs import Data, Values
from wakeful.auth.callers import Caller
from wakeful.conversations.mentions import announce_mentions
from wakeful.conversations.rosters import roster_of
from wakeful.conversations.threads import is_for_a_job
from wakeful.db import clock
from wakeful.errors import Conflict, Forbidden, Invalid, OverLimit, Refusal, quote
from wakeful.timing import rfc3339
from wakeful.wakeups import transitions
from wakeful.wakeups.explain.warnings import creation_notes, twin_notes
from wakeful.wakeups.models import BrokenRule, Changed, Edit, Ending, Proposal, Status, Wakeup
from wakeful.wakeups.operations import approve, chains
from wakeful.wakeups.operations.chains import with_leader
from wakeful.wakeups.operations.changes import Confirmation, apply, lock
from wakeful.wakeups.operations.revise import revise
from wakeful.wakeups.operations.validation import check_grants, check_is_open_to, check_users_limits
from wakeful.wakeups.operations.verbs import refusal
from wakeful.wakeups.operations.when import MAKE_IT_DUE, When, names_a_time, read_new
from wakeful.wakeups.options import options_of, set_options, usual_options
from wakeful.wakeups.policy import policy_of
from wakeful.wakeups.transitions import Step
from wakeful.words import listed

MOST_PROPOSED = 20
NAMES_AN_OPTION = re.compile(r"([\w-]+)(?:\s*[=:]\s*|\s+(?:to\s+)?)(\S+)", re.IGNORECASE)
RENAMES = re.compile(r"(?:name\s*[=:]|rename(?: it| this)? (?:to|as))\s*(.+)", re.IGNORECASE)
ALSO_WORDS = {"after", "until", "check", "nag_seconds", "quiet_hours", "silent", "data"}
"""Option names that may also begin an edit in plain words, and so are not read as `NAME VALUE`."""

SAY_WHEN = "request", "starts_at", "notify_only", "holidays", "nag_seconds"
"""The fields that affect how a time is parsed, besides the rule's own."""


def edit(caller: Caller, wakeup: Wakeup, data: Data) -> Confirmation:
    """Edit a wake-up. Fields that are left out stay, as do the parts of its rule not named."""
    policy, now = policy_of(wakeup), clock.now()
    check_may_edit(caller, wakeup)
    asked = _with_named_option(policy.changes.read(data), wakeup)
    _check_can_be_edited(caller, wakeup)
    # Interpret the edit before the transaction, since that may call a model.
    values, notes = policy.interpret(wakeup, asked, caller.asked_at or now)
    if not wakeup.agent_id:
        text = values.get("request") or values.get("text", "")
        announce_mentions(caller.principal, wakeup.conversation, text, values.get("mentions") or ())
    if names_a_time(values, policy) and not wakeup.recurring:
        chains.check_depth(caller)
    edited = change(caller, wakeup, with_leader(caller, wakeup, values), now)
    edited = replace(edited, notes=[*notes, *edited.notes])
    return edited if edited.is_repeat else approve.have_reviewed(caller, edited)


def check_may_edit(caller: Caller, wakeup: Wakeup) -> None:
    caller.require(policy_of(wakeup).rights.edit)
    policy_of(wakeup).check_may_change(caller, wakeup)
    check_is_open_to(caller, wakeup)


@transaction.atomic
def change(caller: Caller, wakeup: Wakeup, values: Values, now: datetime) -> Confirmation:
    """Apply or propose validated values. The caller's right to edit must already be checked."""
    wakeup = lock(caller, wakeup)
    _check_can_be_edited(caller, wakeup)
    check_is_open_to(caller, wakeup)
    check_grants(caller, wakeup, values)
    check_users_limits(caller, values, wakeup.daily_budget_usd)
    is_approved_itself = wakeup.status != Status.AWAITING_APPROVAL or wakeup.proposal
    proposes = approve.needs_approval(caller, wakeup) and is_approved_itself
    edit = _build_edit(caller, wakeup, values, now)
    return (_propose if proposes else _apply)(caller, wakeup, edit, now)


def _with_named_option(asked: Values, wakeup: Wakeup) -> Values:
    """Turn a request such as "retries 2" into that option. It would otherwise become the task."""
    if found := RENAMES.fullmatch(asked.get("request", "")):
        word, value = "name", found[1]
    elif found := NAMES_AN_OPTION.fullmatch(asked.get("request", "")):
        word, value = found[1].lower().replace("-", "_").replace("rename", "name"), found[2]
    else:
        return asked
    for name in {word, f"{word}_seconds"} & options_of(wakeup.kind).keys() - ALSO_WORDS:
        option = policy_of(wakeup).changes.read({name: value})
        return {field: given for field, given in asked.items() if field != "request"} | option
    return asked


def _build_edit(caller: Caller, wakeup: Wakeup, values: Values, now: datetime) -> Edit:
    lineage, roster = chains.lineage_of(caller), roster_of(wakeup.conversation_id)
    return Edit(
        values=values,
        asked_at=rfc3339(caller.asked_at or now),
        editor=caller.principal.pk,
        author=policy_of(wakeup).author_of(caller, wakeup, roster),
        requester=lineage.requester_id,
        depth=lineage.depth,
        tools=caller.allowed_tools,
        by_operator=caller.is_operator,
        from_outside=caller.from_outside,
    )


def _apply(caller: Caller, wakeup: Wakeup, edit: Edit, now: datetime) -> Confirmation:
    revision = revise(wakeup, [edit], now)
    if not revision.changed:
        return _unchanged(wakeup)
    revision.save(now)
    step = revision.step
    if wakeup.offered_to:  # Withdraw the offer, so that nobody accepts a text they haven't seen.
        step = step.then(
            transitions.reject, Ending.WITHDRAWN, f"an edit of {caller.principal}", now
        )
    step = approve.submit(caller, _with_proposal_renewed(step, revision.changed, now), None, now)
    note = f"Changed {listed(revision.changed)}."
    apply(step, caller.principal, "edited", now, note, revision.changed)
    return Confirmation(step.wakeup, [*revision.notes, *_notes(step.wakeup)], revision.changed)


def _propose(caller: Caller, wakeup: Wakeup, edit: Edit, now: datetime) -> Confirmation:
    if wakeup.offered_to:
        raise Conflict(f"This {wakeup.kind} is being handed over. Edit it once that is decided.")
    waiting = wakeup.proposal or Proposal(edits=[], fields={})
    edits = [edit] if edit["values"].get("is_whole") else [*waiting["edits"], edit]
    revision = revise(wakeup, edits, now)
    if revision.changed == waiting["fields"]:
        return _unchanged(wakeup)
    if not revision.changed:
        step = transitions.reject(wakeup, Ending.WITHDRAWN, str(caller.principal), now)
        apply(step, caller.principal, "withdrew", now)
        return Confirmation(wakeup, ["The edit that awaited approval is withdrawn."], changed={})
    if len(edits) > MOST_PROPOSED:
        raise OverLimit(f"{MOST_PROPOSED} edits of it await approval, the most allowed.")
    proposal = Proposal(edits=edits, fields=revision.changed)
    step = approve.submit(caller, Step(wakeup, wakeup.progress), proposal, now)
    apply(step, caller.principal, "proposed", now, fields=revision.changed)
    return Confirmation(wakeup, [*revision.notes, *_notes(revision.step.result)], changed={})


def _with_proposal_renewed(step: Step, changed: Changed, now: datetime) -> Step:
    """Recompute what a waiting proposal would change, now that this edit has been made.

    A replacement names every option, but must not undo an edit of one that it left as it was.
    """
    waiting = step.progress.proposal
    if not waiting:
        return step
    renewed = deepcopy(waiting)
    for name in changed.keys() & options_of(step.wakeup.kind).keys() - waiting["fields"].keys():
        for each in renewed["edits"]:
            each["values"].pop(name, None)
    with suppress(Refusal):  # If the proposal no longer fits, approving it will say why.
        renewed["fields"] = revise(step.result, renewed["edits"], now).changed
    return step.then(transitions.amend_proposal, renewed)


def _unchanged(wakeup: Wakeup) -> Confirmation:
    return Confirmation(wakeup, changed={}, is_repeat=True)


def _notes(wakeup: Wakeup) -> list[str]:
    roster = roster_of(wakeup.conversation_id, wakeup.mentions)
    return [*creation_notes(wakeup, roster), *twin_notes([wakeup])[wakeup.id]]


def _check_can_be_edited(caller: Caller, wakeup: Wakeup) -> None:
    if not wakeup.is_active:
        raise refusal(caller, wakeup, "edited")
    try:
        wakeup.rule  # noqa: B018
    except BrokenRule as error:
        raise Conflict(f"{error} Cancel it, and set another.") from None


def replace_in_place(
    caller: Caller, old: Wakeup, new: Wakeup, when: When, values: Values
) -> Confirmation:
    """Edit `old` to match the unsaved draft `new`. Options that `values` leave out are reset."""
    policy, now = policy_of(new), clock.now()
    _check_may_replace(caller, old, new, when)
    again = as_first_read(old, values, when.timetable.rule.zone, now) if old.recurring else None
    if again:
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
        # The right to create is enough to replace one's own wake-up, but not someone else's.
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
    """Parse the values as of when `old` got its rule. Return None unless that gives its times.

    So "every 3 days" counts from when it was first sent, and not from each repeat.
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

"""What each verb does. `verbs.py` first locks the wake-up and checks that the verb applies.

The docstring of each verb is published as the description of its REST route.
"""

from datetime import datetime, time, timedelta

from rest_framework import serializers

from wakeful import language
from wakeful.api.inputs import Input, Moment, Reason, Values, exactly_one
from wakeful.auth.callers import Caller
from wakeful.conversations.models import Execution
from wakeful.conversations.rosters import Roster, roster_of
from wakeful.errors import Conflict, Forbidden, Invalid, about, quote
from wakeful.timing import rfc3339
from wakeful.tools.registry import is_within
from wakeful.wakeups import transitions
from wakeful.wakeups.firing.batch import fire_locked
from wakeful.wakeups.firing.record import commit, stop_runs, unused
from wakeful.wakeups.models import Cause, Changed, Ending, Firing, Pause, Status, Wakeup
from wakeful.wakeups.notices import closing_notices
from wakeful.wakeups.operations import chains
from wakeful.wakeups.operations.approve import needs_approval
from wakeful.wakeups.operations.changes import Confirmation, apply, recheck
from wakeful.wakeups.operations.departures import tell_of_losses
from wakeful.wakeups.operations.revise import is_same_time
from wakeful.wakeups.operations.validation import check_caps
from wakeful.wakeups.policy import policy_of
from wakeful.wakeups.transitions import Step
from wakeful.words import counted, duration_in_words, in_words, listed, sentences

USUAL_SNOOZE = 600
AGENTS_LEAST_SNOOZE = 60


class NoteInput(Input):
    reason = Reason("A note for the wake-up's history.")


class PauseInput(NoteInput):
    until = Moment(
        required=False,
        help_text="Resume automatically at this time. A date alone means the start of that day.",
    )


class SnoozeInput(NoteInput):
    seconds = serializers.IntegerField(
        default=USUAL_SNOOZE,
        min_value=1,
        max_value=30 * 86_400,
        help_text="Fire again this many seconds from now.",
    )


class PostponeInput(NoteInput):
    """Exactly one of `seconds` and `at`."""

    seconds = serializers.IntegerField(
        required=False,
        min_value=1,
        max_value=3660 * 86_400,
        help_text="How long to delay the next due time.",
    )
    at = Moment(required=False, help_text="ISO 8601; local time if it has no offset.")


def cancel(caller: Caller, wakeup: Wakeup, values: Values, now: datetime) -> Confirmation:
    """End the wake-up and drop its queued runs. Cancelling twice is not an error."""
    runs = _unfinished_runs(wakeup)
    if wakeup.status != Status.CANCELLED:
        step = transitions.cancel(wakeup, str(caller.principal), now)
        apply(step, caller.principal, "cancelled", now)
        if wakeup.requester_id and caller.principal.pk != wakeup.created_by_id:
            tell_of_losses([(wakeup.requester_id, wakeup)], caller.principal, "a cancel")
    return _stopped(wakeup, runs, now)


def pause(caller: Caller, wakeup: Wakeup, values: Values, now: datetime) -> Confirmation:
    """Pause the wake-up until it is resumed, or until `until`. Its queued runs don't start."""
    note, runs, until = values.get("reason", ""), _unfinished_runs(wakeup), None
    if "until" in values:
        until = _read_time(values, "until", wakeup, time(), now)
        _check_pause_may_end(caller, wakeup)
    code, who = (
        (Pause.BY_USER, "its user") if caller.is_a_user else (Pause.BY_HAND, caller.principal)
    )
    # A backend's pause replaces the user's own pause, since the user could lift that one.
    is_paused = wakeup.status == Status.PAUSED and wakeup.pause not in (
        {Pause.FAILING, Pause.BY_USER} - {code}
    )
    if not is_paused or until != wakeup.resume_at or wakeup.run_at:
        ends = f" until {in_words(until, wakeup.zone)}" if until else ""
        step = transitions.pause(wakeup, code, f"{who}{ends}. {note}".strip(), until, now)
        fields = _moved("paused_until", wakeup.resume_at, until)
        apply(step, caller.principal, "paused", now, note, fields)
    return _stopped(wakeup, runs, now)


def resume(caller: Caller, wakeup: Wakeup, values: Values, now: datetime) -> Confirmation:
    """End the pause. Recurring times in the pause are skipped; a one-time wake-up fires late."""
    if wakeup.status == Status.PENDING:
        return Confirmation(wakeup)
    _check_is_no_wider(caller, wakeup)
    roster = roster_of(wakeup.conversation_id)
    if _author_has_left(wakeup, roster):
        wakeup.author_id = policy_of(wakeup).author_of(caller, wakeup, roster)
        wakeup.save(update_fields=["author"])
    _check_may_fire_again(wakeup)
    if wakeup.ending == Ending.UNDELIVERABLE:
        step = transitions.revive(wakeup, unused(wakeup, Cause.RESUME, now), now)
    else:
        step = transitions.resume(wakeup, now)
    apply(step, caller.principal, "resumed", now, values.get("reason", ""))
    return Confirmation(wakeup)


def run_now(caller: Caller, wakeup: Wakeup, values: Values, now: datetime) -> Confirmation:
    """Fire once more, now, subject to autonomy and budgets. The regular times are unchanged."""
    if wakeup.run_at:
        raise Conflict("It is being run already.")
    _check_may_fire_again(wakeup)
    at, depth = unused(wakeup, Cause.MANUAL, now), chains.lineage_of(caller).depth
    step = transitions.run_now(wakeup, at, depth, caller.allowed_tools)
    before, its_firing = wakeup.progress, wakeup.firings.filter(cause=Cause.MANUAL, due_at=at)
    commit([step], now)
    fire_locked([wakeup], at)
    wakeup.refresh_from_db()
    refusals = [each.reason for each in its_firing.exclude(outcome=Firing.Outcome.POSTED)]
    # If a guard refused to run an ended wake-up, restore its state so that it can be run later.
    step = Step(wakeup, before if refusals and before.ending else wakeup.progress)
    action, note = "tried to run" if refusals else "ran", values.get("reason", "")
    apply(step, caller.principal, action, now, sentences(*refusals, note) if refusals else note)
    recheck([wakeup])
    if not refusals:
        wakeup.firings.filter(needs_a_look=True).update(needs_a_look=False)
    return Confirmation(wakeup, [f"It was not run. {reason}" for reason in refusals])


def snooze(caller: Caller, wakeup: Wakeup, values: Values, now: datetime) -> Confirmation:
    """Fire once more after a delay. This replaces an earlier snooze, or the next nag."""
    if caller.agent and values["seconds"] < AGENTS_LEAST_SNOOZE:
        raise Invalid(f"Snooze for {duration_in_words(AGENTS_LEAST_SNOOZE)} or more.", "seconds")
    _check_may_fire_again(wakeup)
    at = unused(wakeup, Cause.SNOOZE, now + timedelta(seconds=values["seconds"]))
    step = transitions.snooze(
        wakeup, at, chains.lineage_of(caller).depth, caller.allowed_tools, now
    )
    note = sentences(f"Until {in_words(at, wakeup.zone)}.", values.get("reason", ""))
    apply(step, caller.principal, "snoozed", now, note)
    own = wakeup.postponed_to or wakeup.rule_at
    if not own or (wakeup.last_message_id and own > at):
        return Confirmation(wakeup)
    note = (
        f"It will still fire at its own time, {in_words(own, wakeup.zone)}: a snooze only adds a "
        "firing. To move its next time, use postpone."
    )
    return Confirmation(wakeup, [note])


def postpone(caller: Caller, wakeup: Wakeup, values: Values, now: datetime) -> Confirmation:
    """Delay the next due time. Nothing fires before the new time, and later times are unchanged."""
    field, was = exactly_one(values, "seconds", "at"), wakeup.due_at
    if field == "seconds":
        at = max(was, now) + timedelta(seconds=values[field])
    else:
        at = _read_time(values, field, wakeup, was.astimezone(wakeup.zone).time(), now)
    if is_same_time(at, was):
        return Confirmation(wakeup, changed={})
    with about(field):
        _check_postponement(wakeup, at, now)
    at = unused(wakeup, Cause.SNOOZE, at)
    changed = _moved("fire_at", was, at)
    step = transitions.postpone(wakeup, at, now)
    apply(step, caller.principal, "postponed", now, values.get("reason", ""), changed)
    is_open = wakeup.listens and not wakeup.heard
    note = "Only its own time has moved: an event still makes it fire. To stop that too, pause it."
    return Confirmation(wakeup, [note] if is_open else [], changed)


def skip(caller: Caller, wakeup: Wakeup, values: Values, now: datetime) -> Confirmation:
    """Skip the next due time. If that was the last one, the wake-up ends."""
    notes = []
    if wakeup.is_active:
        if (
            wakeup.paces_itself
            and not wakeup.postponed_to
            and Execution.objects.unfinished_of([wakeup.id]).exists()
        ):
            raise Conflict("Its next time is only set when its run ends. Use postpone or pause.")
        note, skipped = values.get("reason", ""), in_words(wakeup.due_at, wakeup.zone)
        step = transitions.skip(wakeup, f"Skipped by {caller.principal}. {note}".strip(), now)
        apply(step, caller.principal, "skipped", now, f"It was due {skipped}. {note}".strip())
        notes.append(f"It will not fire on {skipped}.")
    if not wakeup.is_active:
        notes.append("It has no time left, so it has ended.")
    return Confirmation(wakeup, notes)


def mark_done(caller: Caller, wakeup: Wakeup, values: Values, now: datetime) -> Confirmation:
    """End the wake-up. If it is recurring, and nags or is snoozed, end only this round."""
    if not (wakeup.is_active or (wakeup.is_loop and wakeup.status == Status.FIRING)):
        return Confirmation(wakeup)
    runs, step = _unfinished_runs(wakeup), transitions.mark_done(wakeup, str(caller.principal), now)
    if step.progress.ending and _round_was_just_done(wakeup):
        return Confirmation(wakeup, ["This round is done already. To end the series, cancel it."])
    is_its_agent = caller.loop_id == wakeup.id
    if is_its_agent:
        step = step.saying(*closing_notices(wakeup, step.progress, now, is_told=not wakeup.silent))
    status = {"status": {"from": wakeup.status, "to": step.progress.status}}
    fields = status if step.progress.ending else None
    apply(step, caller.principal, "marked done", now, values.get("reason", ""), fields)
    if wakeup.is_active or is_its_agent:
        return Confirmation(wakeup)
    ended = ["Its series has ended: it will not fire again."] if wakeup.recurring else []
    return Confirmation(wakeup, [*ended, *_stopped(wakeup, runs, now).notes])


def check_needs_no_approval(caller: Caller, wakeup: Wakeup) -> None:
    if needs_approval(caller, wakeup):
        raise Forbidden(
            f"This agent needs approval, so it cannot run, resume, snooze or postpone this "
            f"{wakeup.kind}. Ask a person, or propose an edit."
        )


def _round_was_just_done(wakeup: Wakeup) -> bool:
    """Return whether the last change was `done`, with no firing since.

    A second `done`, from a double click or a second person, must not end the series.
    """
    last = wakeup.changes.first()
    if not last or last.action != "marked done":
        return False
    return not wakeup.firings.filter(fired_at__gt=last.at).exists()


def _unfinished_runs(wakeup: Wakeup) -> list[str]:
    runs = Execution.objects.unfinished_of([wakeup.id]).order_by("id").values_list("id", flat=True)
    return list(runs) if wakeup.last_message_id else []


def _stopped(wakeup: Wakeup, runs: list[str], now: datetime) -> Confirmation:
    """Stop the unfinished runs, even on a repeated verb, and report what became of them."""
    if not runs:
        return Confirmation(wakeup)
    stop_runs([Step(wakeup, wakeup.progress)], now)
    running = _unfinished_runs(wakeup)
    dropped = len(runs) - len(running)
    notes = [f"{counted(dropped, 'queued run')} will not start."] if dropped else []
    notes += [f"Its run {id} has begun, and may finish. {how_to_cancel(id)}" for id in running[:5]]
    return Confirmation(wakeup, notes)


def how_to_cancel(run_id: str) -> str:
    return f"To stop it, say `!cancel_run {run_id}`, or POST /api/executions/{run_id}/cancel."


def _author_has_left(wakeup: Wakeup, roster: Roster) -> bool:
    return wakeup.is_active and wakeup.author_id not in (None, *roster.by_id)


def _check_may_fire_again(wakeup: Wakeup) -> None:
    """Refuse to restart a paused or ended wake-up that can no longer fire.

    A member that it needs may have left. An ended one also needs its name, and room under the caps.
    """
    if wakeup.is_active and not wakeup.pause:
        return
    policy, roster = policy_of(wakeup), roster_of(wakeup.conversation_id, wakeup.mentions)
    refused = f"This {wakeup.kind} can't fire again"
    if wakeup.conversation.dissolved_at:
        raise Conflict(f"{refused}: its conversation has ended.")
    if _author_has_left(wakeup, roster):
        raise Conflict(f"{refused} in a former member's name. Resume it, or edit its text, first.")
    if any(id and id not in roster.by_id for id in policy.depends_on(wakeup)):
        raise Conflict(f"{refused}: whoever set it has left the conversation. Set a new one.")
    missing = [name for name in wakeup.mentions if name not in roster]
    has_nobody = not wakeup.is_active and not roster.agents(wakeup.mentions)
    if missing and not wakeup.notify_only and (wakeup.pause == Pause.AGENT_LEFT or has_nobody):
        mend = "Edit whom it mentions" if wakeup.is_active else "Set a new one"
        raise Conflict(f"{refused} while {listed(missing)} is not in the conversation. {mend}.")
    if not wakeup.is_active:
        if other := wakeup.namesake(wakeup.name):
            raise Conflict(f"{refused}: a newer {other.kind} has its name, {quote(other.name)}.")
        check_caps(wakeup, roster)


def _check_pause_may_end(caller: Caller, wakeup: Wakeup) -> None:
    """Make the checks of a resume, since a pause with an end resumes the wake-up later."""
    check_needs_no_approval(caller, wakeup)
    if wakeup.status == Status.PAUSED:
        _check_is_no_wider(caller, wakeup)
    _check_may_fire_again(wakeup)


def _check_is_no_wider(caller: Caller, wakeup: Wakeup) -> None:
    """Forbid a run with limited tools to resume a wake-up that has more tools than it has."""
    if not is_within(wakeup.allowed_tools, caller.allowed_tools):
        raise Forbidden(
            f"This {wakeup.kind} has tools that this run lacks, so this run can't resume it. "
            "Ask a person."
        )


def _check_postponement(wakeup: Wakeup, at: datetime, now: datetime) -> None:
    asked, zone = in_words(at, wakeup.zone), wakeup.zone
    if at < wakeup.due_at:
        raise Invalid(
            f"{asked} is before its next time, {in_words(wakeup.due_at, zone)}. "
            "To have it sooner, edit it or use run."
        )
    if wakeup.rule_at and wakeup.until and at > wakeup.until:
        raise Invalid(
            f"{asked} is after its end, {in_words(wakeup.until, zone)}. Edit until first."
        )
    ahead = policy_of(wakeup).bounds().ahead
    if ahead and (at - now).total_seconds() > ahead[1]:
        raise Invalid(f"A {wakeup.kind} can be at most {duration_in_words(ahead[1])} ahead.")


def _read_time(
    values: Values, field: str, wakeup: Wakeup, default: time, now: datetime
) -> datetime:
    with about(field):
        at = language.read_moment(values[field], wakeup.zone, now, default).instant
        if at <= now:
            past, present = in_words(at, wakeup.zone), in_words(now, wakeup.zone)
            raise Invalid(f"{past} is in the past. It is now {present}.")
    return at


def _moved(field: str, old: datetime | None, new: datetime | None) -> Changed:
    values = {"from": old and rfc3339(old), "to": new and rfc3339(new)}
    return {field: values} if old != new else {}

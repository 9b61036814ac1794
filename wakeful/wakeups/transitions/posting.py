"""Transitions at a due time, which is posted, passed over or held."""

from datetime import datetime, timedelta

from django.conf import settings

from wakeful.conversations.posting import Post
from wakeful.wakeups import due_times
from wakeful.wakeups.due_times import DueTime, Outcome
from wakeful.wakeups.models import ACTIVE, Cause, Ending, Hold, Progress, Status, Wakeup
from wakeful.wakeups.notices import ending_notice, last_notices
from wakeful.wakeups.policy import policy_of
from wakeful.wakeups.transitions.events import as_one
from wakeful.wakeups.transitions.results import count_failure, recover
from wakeful.wakeups.transitions.step import (
    CANCELLED,
    FAILED,
    FIRED,
    FIRING,
    PAUSED,
    PENDING,
    Step,
    ended,
    excused,
    past_rule_time,
    reschedule,
    starts_from,
    with_due_at,
)

HOLD_RECHECK = timedelta(hours=6)
"""When to recheck a hold that has no end. It is a fallback: lifting a hold takes effect at once."""


@starts_from(PENDING, PAUSED)
def post(wakeup: Wakeup, due: DueTime, posting: Post, lateness: str, digest: str | None) -> Step:
    """Post the due time. The check's digest is saved only here, once its output has been posted."""
    message_id = posting.message.id
    progress = _past_due_time(due, was_posted=True)._replace(
        last_message_id=message_id, check_digest=digest or wakeup.check_digest
    )
    progress = reschedule(wakeup, progress)
    awaits_run = wakeup.is_loop or policy_of(wakeup).awaits_execution
    if progress.status == FIRED and posting.executions and awaits_run:
        progress = progress._replace(status=FIRING)
    details = {"late": bool(lateness), "message_id": message_id}
    firings = due_times.firings_of(due, Outcome.POSTED, lateness, **details)
    step = Step(wakeup, progress, firings, [posting, *last_notices(due, progress)])
    return _without_late_events(step, due.now) if progress.heard else step


@starts_from(PENDING, PAUSED)
def foresee_post(wakeup: Wakeup, due: DueTime) -> Step:
    """Advance the wake-up as `post` would, but build no message. Forecasts use this."""
    posted = due_times.firing(wakeup, due.cause, due.due_at, Outcome.POSTED, "", due.now)
    step = Step(wakeup, reschedule(wakeup, _past_due_time(due, was_posted=True)), [posted])
    return _without_late_events(step, due.now)._replace(firings=[posted]) if wakeup.heard else step


@starts_from(PENDING, PAUSED)
def pass_over(wakeup: Wakeup, due: DueTime, outcome: str, reason: str) -> Step:
    """Record the due time as skipped, missed or failed. If it was the only one, end the wake-up."""
    progress = reschedule(wakeup, _past_due_time(due, was_posted=False))
    if outcome == Outcome.MISSED and due.cause == Cause.RULE:
        firings = due_times.all_missed(due, reason)
    else:
        firings = due_times.firings_of(due, outcome, reason)
    if progress.status == FIRED and not wakeup.runs:
        status = CANCELLED if outcome == Outcome.SKIPPED else FAILED
        progress = progress._replace(status=status, ending=Ending.NOT_POSTED, detail=reason)
        is_told_later = any(each.untold for each in firings)
        posts = [] if is_told_later else [ending_notice(wakeup, progress, due.now)]
        return Step(wakeup, progress, firings, posts)
    step = Step(wakeup, progress, firings, last_notices(due, progress))
    return step.then(count_failure, reason, due.now) if outcome == Outcome.FAILED else step


@starts_from(PENDING)
def sit_out(wakeup: Wakeup, through: datetime, now: datetime) -> Step:
    """Skip the repeats up to `through`, which fell in a general pause. No alert is sent."""
    firings, following = due_times.overdue_times(
        wakeup, through, "while everything was paused.", now
    )
    return Step(wakeup, reschedule(wakeup, past_rule_time(wakeup.progress, following)), firings)


@starts_from(PENDING)
def hold(wakeup: Wakeup, due: DueTime, code: Hold, until: datetime | None) -> Step:
    """Hold the due time. The poller looks again at `until`, or when another due time comes."""
    ends_at = until or due.now + HOLD_RECHECK
    others = filter(
        None, (wakeup.postponed_to or wakeup.rule_at, wakeup.extra_at, wakeup.listens_until)
    )
    look_at = min([ends_at, *(time for time in others if time > due.now)])
    progress = wakeup.progress._replace(
        hold=code, hold_until=look_at, gated=False, gate_until=None, retry_at=None
    )
    if due.heard:
        progress = progress._replace(heard=[as_one(wakeup.heard)])
    # A hold doesn't count as lateness, unless a repeat is waiting indefinitely for its agent.
    is_on_purpose = until or code == Hold.GENERAL_PAUSE or not wakeup.recurring
    is_excused = due.cause in (Cause.RULE, Cause.EVENT) and is_on_purpose
    return Step(wakeup, excused(progress, ends_at) if is_excused else progress)


@starts_from(PENDING, PAUSED)
def await_gates(wakeup: Wakeup, until: datetime, is_taken: bool = False) -> Step:
    """Wait for a worker to take the wake-up or, if `is_taken`, for that worker's result."""
    return Step(wakeup, wakeup.progress._replace(gated=not is_taken, gate_until=until))


@starts_from(*Status.values)
def gates_answered(wakeup: Wakeup, now: datetime) -> Step:
    """End the failure streak if only gates had failed, since they have now answered."""
    if wakeup.streak and not wakeup.failed_message_id:
        return recover(wakeup, now)
    return Step(wakeup, wakeup.progress)


@starts_from(PENDING, PAUSED)
def look_later(wakeup: Wakeup) -> Step:
    """Reschedule a wake-up that turned out not to be due, as when the clock is set back."""
    return Step(wakeup, reschedule(wakeup, wakeup.progress))


@starts_from(*ACTIVE)
def fail_to_post(wakeup: Wakeup, error: str, now: datetime) -> Step:
    """Retry the same due time after a delay, and give up after too many attempts."""
    failures = wakeup.failures + 1
    reason = f"Delivery {failures} failed with {error}"
    if failures >= settings.WAKEFUL_DELIVERY_ATTEMPTS:
        return _give_up(wakeup, policy_of(wakeup).gives_up_as, Ending.UNDELIVERABLE, reason, now)
    progress = wakeup.progress._replace(
        failures=failures,
        retry_at=now + timedelta(seconds=settings.WAKEFUL_DELIVERY_RETRY_SECONDS),
        detail=wakeup.detail if wakeup.pause else reason,
        gated=False,
        gate_until=None,
    )
    return Step(wakeup, progress)


@starts_from(*ACTIVE)
def break_down(wakeup: Wakeup, error: str, now: datetime) -> Step:
    """Fail a wake-up whose stored rule can't be read. A retry would not help."""
    return _give_up(wakeup, FAILED, Ending.BROKEN_RULE, error, now)


def _past_due_time(due: DueTime, *, was_posted: bool) -> Progress:
    """Return the progress after this due time, with the next nag set if there is one."""
    wakeup, cause, progress = due.wakeup, due.cause, due.wakeup.progress
    if cause == Cause.MANUAL:
        return progress._replace(run_at=None)
    if cause == Cause.EVENT:
        progress = progress._replace(heard=wakeup.heard[1:] or None)
        if not was_posted:
            return progress
    if cause in (Cause.RULE, Cause.EVENT):
        progress = progress._replace(runs=wakeup.runs + was_posted, nags=0)
        if progress.runs == wakeup.most_runs or (cause == Cause.EVENT and not wakeup.recurring):
            progress = past_rule_time(progress, None)._replace(listens_until=None)
        elif cause == Cause.RULE:
            progress = past_rule_time(progress, due.backlog.next)
        if not (wakeup.extra_at or wakeup.nag_seconds):
            return progress
        if wakeup.extra_at and wakeup.extra_cause != Cause.NAG:
            return progress  # A snooze is kept, and the nagging begins after it.
        # The nags that follow an event are limited to the same tools as the event's own run.
        progress = progress._replace(extra_tools=due.heard.get("tools") if due.heard else None)
    progress = progress._replace(extra_at=None, nags=progress.nags + (cause == Cause.NAG))
    has_nags_left = progress.nags < (wakeup.max_nags or settings.WAKEFUL_MAX_NAGS)
    if wakeup.nag_seconds and has_nags_left and (was_posted or cause == Cause.NAG):
        nag_at = due.now + timedelta(seconds=wakeup.nag_seconds)
        return progress._replace(extra_at=nag_at, extra_cause=Cause.NAG)
    return progress


def _without_late_events(step: Step, now: datetime) -> Step:
    """Skip the events that are still waiting, if the wake-up has just had its last run."""
    wakeup, progress = step.wakeup, step.progress
    if progress.runs != wakeup.most_runs and (wakeup.recurring or progress.rule_at):
        return step
    reason = "The wake-up had already fired for the last time."
    skipped = due_times.unfired_events(wakeup, progress.heard, reason, now, Outcome.SKIPPED)
    progress = with_due_at(wakeup, progress._replace(heard=None))
    return step._replace(progress=progress, firings=[*step.firings, *skipped])


def _give_up(wakeup: Wakeup, status: Status, ending: Ending, error: str, now: datetime) -> Step:
    step = ended(wakeup, status, ending, error, now, Outcome.FAILED)
    return step.saying(ending_notice(wakeup, step.progress, now))

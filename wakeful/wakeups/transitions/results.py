"""Transitions after posting: a run ends or is retried, or a bridge gives up."""

from datetime import datetime, timedelta

from django.conf import settings

from wakeful.conversations.models import Execution
from wakeful.conversations.posting import Severity
from wakeful.runners.outcomes import Reply
from wakeful.wakeups import due_times
from wakeful.wakeups.models import ACTIVE, Ending, Finding, Firing, Pause, Status, Wakeup
from wakeful.wakeups.notices import alert, closing_notices, ending_notice
from wakeful.wakeups.policy import policy_of
from wakeful.wakeups.transitions.step import (
    CANCELLED,
    FAILED,
    FIRED,
    FIRING,
    PENDING,
    Step,
    ended,
    past_rule_time,
    paused,
    reschedule,
    starts_from,
)
from wakeful.words import counted

LONGEST_AGAIN_SECONDS = 366 * 86_400


@starts_from(*ACTIVE, FIRING, FIRED)
def fail_to_deliver(wakeup: Wakeup, reason: str, now: datetime) -> Step:
    """Record that a bridge gave up on the wake-up's message.

    The check's digest is cleared, because nobody has seen that output.
    """
    step = Step(wakeup, wakeup.progress._replace(check_digest=""))
    if policy_of(wakeup).gives_up_as != CANCELLED:
        return step.then(count_failure, reason, now)
    step = step.then(ended, CANCELLED, Ending.UNDELIVERABLE, reason, now)
    return step.saying(ending_notice(wakeup, step.progress, now))


@starts_from(*Status.values)
def finish_run(wakeup: Wakeup, run: Execution, all_succeeded: bool, now: datetime) -> Step:
    """Record a run's end. The runs of one message count as one firing, which fails if any does."""
    progress, has_failed = wakeup.progress, run.status == Execution.Status.FAILED
    if run.message_id == wakeup.last_message_id and (
        wakeup.status == FIRING or wakeup.ending == Ending.RUN_FAILED
    ):
        ending = Ending.RUN_FAILED if has_failed else Ending.RUN_CANCELLED if run.error else ""
        status = FAILED if has_failed else FIRED
        progress = progress._replace(status=status, ending=ending, detail=run.error)
    last_failed = wakeup.failed_message_id or ""
    if has_failed and run.message_id > last_failed:
        step = Step(wakeup, progress._replace(failed_message_id=run.message_id))
        if run.put_off_for and wakeup.streak:
            # A run that was given up while it waited may start a streak, but never extends one.
            return step
        error = f"{run.agent} could not answer. {run.error}"
        return step.then(count_failure, error, now, run.id, may_pause=not run.put_off_for)
    if wakeup.streak and all_succeeded and run.message_id >= last_failed:
        return Step(wakeup, progress).then(recover, now, run)
    return Step(wakeup, progress)


@starts_from(*Status.values)
def follow_loop(
    wakeup: Wakeup,
    run: Execution,
    said: Reply | None,
    others_go_on: bool,
    ahead: Firing | None,
    now: datetime,
) -> Step:
    """Advance a loop after a run, whose agent may have said that it is done, or when to go on.

    `ahead` is a firing that is already recorded for a future time: the time was skipped, or was
    posted before the clock was set back. The rule must never come to that time again.
    """
    is_its_last = run.message_id == wakeup.last_message_id
    has_run_out = is_its_last and wakeup.status in (FIRED, FAILED) and wakeup.ending != Ending.DONE
    is_done = said and said.done and wakeup.ends_on_done
    if is_done and (wakeup.is_active or wakeup.status == FIRING or has_run_out):
        step = ended(wakeup, FIRED, Ending.DONE, run.agent.name, now)
        return step.saying(*closing_notices(wakeup, step.progress, now, is_told=bool(run.reply)))
    if has_run_out and wakeup.ending != Ending.NOT_DONE and not others_go_on:
        return _out_of_runs(wakeup, now)
    again = said.again_in_seconds if said else None
    # A manual run does not start a loop before its first time.
    if not (
        is_its_last and wakeup.runs and wakeup.is_active and (wakeup.rule_at or wakeup.listens)
    ):
        return Step(wakeup, wakeup.progress)
    if wakeup.until and wakeup.until < now and wakeup.paces_itself:
        firings, _ = due_times.overdue_times(wakeup, now, "while its last run went on.", now)
        progress = reschedule(wakeup, past_rule_time(wakeup.progress, None))
        return Step(wakeup, progress, firings).then(_out_of_runs, now)
    if wakeup.until and wakeup.until < now:
        return Step(wakeup, wakeup.progress)
    if again is not None:
        bounds = policy_of(wakeup).bounds()
        longest = bounds.ahead[1] if bounds.ahead else LONGEST_AGAIN_SECONDS
        at = now + timedelta(seconds=min(max(again, bounds.least_pace), longest))
    elif wakeup.paces_itself and not wakeup.postponed_to:
        at = now + due_times.pace_of(wakeup)
    else:
        return Step(wakeup, wakeup.progress)
    if wakeup.postponed_to and at <= wakeup.postponed_to:
        return Step(wakeup, wakeup.progress)
    at = min(at, wakeup.until or at)
    if ahead and at <= ahead.due_at:
        if ahead.outcome == Firing.Outcome.SKIPPED and ahead.due_at > now:
            # A person's skip overrides the time that the agent asked for, as a postponement does.
            return Step(wakeup, reschedule(wakeup, wakeup.progress))
        at = ahead.due_at + timedelta.resolution
    # The rule continues from `at`. The times before that never come due, so they get no firings.
    return Step(wakeup, reschedule(wakeup, past_rule_time(wakeup.progress, at)))


@starts_from(*Status.values)
def note_findings(wakeup: Wakeup, findings: dict[str, Finding], now: datetime) -> Step:
    """Store a silent wake-up's open findings, and the time at which it checked."""
    return Step(wakeup, wakeup.progress._replace(findings=findings or None, checked_at=now))


@starts_from(*ACTIVE, FIRING, FIRED, FAILED)
def retry_run(wakeup: Wakeup, run: Execution) -> Step:
    """Return the wake-up to `firing` if it ended because this run failed or was cancelled."""
    ended_with_run = wakeup.ending in (Ending.RUN_FAILED, Ending.RUN_CANCELLED)
    if ended_with_run and run.message_id == wakeup.last_message_id:
        return Step(wakeup, wakeup.progress._replace(status=FIRING, ending="", detail=""))
    return Step(wakeup, wakeup.progress)


def count_failure(
    wakeup: Wakeup, error: str, now: datetime, run_id: str | None = None, may_pause: bool = True
) -> Step:
    """Alert at the first failure of a streak, and pause a recurring wake-up after too many."""
    streak, goes_on = wakeup.streak + 1, wakeup.status == PENDING and wakeup.recurring
    step = Step(wakeup, wakeup.progress._replace(streak=streak))
    if streak == 1:
        more = " Further failures are in its history only, until it recovers." if goes_on else ""
        step = step.saying(
            alert(wakeup, f"has failed. {error}{more}", now, Severity.FAILURE, run_id)
        )
    if may_pause and goes_on and streak % settings.WAKEFUL_PAUSE_AFTER_FAILURES == 0:
        reason = f"It failed {counted(streak, 'time')} in a row. Last: {error}"
        news = f"is paused. {reason} `!resume {wakeup.id}` resumes it."
        step = step.then(paused, Pause.FAILING, reason, now)
        step = step.saying(alert(wakeup, news, now, Severity.FAILURE, run_id))
    return step


def recover(wakeup: Wakeup, now: datetime, run: Execution | None = None) -> Step:
    words, severity = f"has recovered, after {counted(wakeup.streak, 'failure')}.", Severity.SUCCESS
    # While a finding is open, the alert must not suggest that all is well.
    if wakeup.open_findings or (run and run.silent and run.reply):
        words, severity = f"{words} It has a finding.", Severity.WARNING
    news = alert(wakeup, words, now, severity, run.id if run else None)
    return Step(wakeup, wakeup.progress._replace(streak=0, failed_message_id=None), posts=[news])


def _out_of_runs(wakeup: Wakeup, now: datetime) -> Step:
    progress = wakeup.progress
    if wakeup.until_done and wakeup.status == FIRED:
        progress = progress._replace(ending=Ending.NOT_DONE, detail=counted(wakeup.runs, "run"))
    return Step(wakeup, progress, posts=closing_notices(wakeup, progress, now))

"""Which transition a due wake-up takes. Pure: nothing here reads or writes the database."""

from datetime import datetime, timedelta

from wakeful.timing import Backlog
from wakeful.wakeups import transitions
from wakeful.wakeups.due_times import BatchContext, DueTime, Outcome, next_due, rule_backlog
from wakeful.wakeups.firing.gates import GateResult, gates_of
from wakeful.wakeups.firing.guards import GUARDS, End, Fail, Miss, Only, Skip, Stop, Wait
from wakeful.wakeups.firing.messages import lateness_of, post_of
from wakeful.wakeups.models import HELD_WHILE, Cause, Change, Ending, Wakeup
from wakeful.wakeups.policy import policy_of
from wakeful.wakeups.transitions import Step

GATE_WAIT = timedelta(seconds=60)
"""If no worker has taken a gated wake-up by then, the poller decides on it again."""

OUTCOMES = {Skip: Outcome.SKIPPED, Miss: Outcome.MISSED, Fail: Outcome.FAILED}


def decide(
    wakeup: Wakeup, context: BatchContext, now: datetime, gates: GateResult | None = None
) -> Step:
    if wakeup.approve_by:
        return _with_holds(transitions.reject(wakeup, Ending.UNDECIDED, "", now), context, now)
    if wakeup.pause and not wakeup.run_at:
        return _end_of_pause(wakeup, context, now)
    if wakeup.listens_until and wakeup.listens_until <= now and not wakeup.pause:
        return transitions.stop_listening(wakeup, now)
    # After the gates have run, decide on the due time that they checked, not a later one.
    due = due_time_of(wakeup, context, gates.as_of if gates else now)
    if due.due_at > due.now or (due.cause == Cause.RULE and not wakeup.rule_at):
        return _with_holds(transitions.look_later(wakeup), context, now)
    if through := _paused_through(due):
        return _with_holds(transitions.sit_out(wakeup, through, now), context, now)
    due, verdict = ask_guards(due)
    if gates:
        due, verdict = due._replace(now=now), verdict or gates.verdict
    elif not (verdict or context.is_a_forecast) and gates_of(due):
        return transitions.await_gates(wakeup, now + GATE_WAIT)
    step = _stop(due, verdict) if verdict else _post(due, gates)
    if gates and not isinstance(verdict, Fail | Wait | End):
        return step.then(transitions.gates_answered, now)
    return step


def due_time_of(wakeup: Wakeup, context: BatchContext, now: datetime) -> DueTime:
    """Build the wake-up's next due time. The rule's overdue times are merged into the latest."""
    cause, at = next_due(wakeup, now)
    backlog = rule_backlog(wakeup, at, now) if cause == Cause.RULE else Backlog(at, 0, None)
    responders = policy_of(wakeup).responders(wakeup, context.rosters[wakeup.conversation_id])
    return DueTime(wakeup, cause, backlog, responders, context, now)


def ask_guards(due: DueTime) -> tuple[DueTime, Stop | None]:
    """Ask each guard in turn until one stops the due time.

    A guard may also narrow the responders.
    """
    for guard in GUARDS:
        verdict = guard(due)
        if isinstance(verdict, Only):
            due = due._replace(responders=verdict.responders)
        elif verdict:
            return due, verdict
    return due, None


def _paused_through(due: DueTime) -> datetime | None:
    """Return the instant up to which a general pause skips the rule's repeats, or None.

    The pause after a restore skips nothing, since the operator has yet to decide what to skip.
    """
    first, pauses = due.wakeup.rule_at, due.pauses
    if not (first and due.cause == Cause.RULE and due.is_a_repeat) or due.was_asked_for:
        return None
    if any(pause.snapshot_at and pause.lasts_beyond(due.now) for pause in pauses):
        return None
    for pause in (each for each in pauses if not each.snapshot_at):
        if pause.began_at <= due.due_at and pause.lasts_beyond(due.due_at):
            return due.now
        if pause.until and pause.began_at <= first < pause.until <= due.due_at:
            return pause.until - timedelta.resolution
    return None


def _post(due: DueTime, gates: GateResult | None) -> Step:
    text, digest = (gates.text, gates.check_digest) if gates else (due.wakeup.text, None)
    if due.context.is_a_forecast:
        return transitions.foresee_post(due.wakeup, due)
    lateness = lateness_of(due)
    return transitions.post(due.wakeup, due, post_of(due, text, lateness), lateness, digest)


def _stop(due: DueTime, verdict: Stop) -> Step:
    match verdict:
        case End(who):
            return transitions.end(due.wakeup, Ending.MEMBER_LEFT, who, due.now)
        case Wait(hold) if due.cause == Cause.MANUAL:  # A manual run is never held.
            reason = f"Wake-ups are held while {HELD_WHILE[hold]}."
            return transitions.pass_over(due.wakeup, due, Outcome.SKIPPED, reason)
        case Wait(hold, until):
            return transitions.hold(due.wakeup, due, hold, until)
    return transitions.pass_over(due.wakeup, due, OUTCOMES[type(verdict)], verdict.reason)


def _end_of_pause(wakeup: Wakeup, context: BatchContext, now: datetime) -> Step:
    if not wakeup.resume_at or wakeup.resume_at > now:
        return transitions.look_later(wakeup)
    change = Change(wakeup=wakeup, action="resumed", note="Its pause was over.", at=now)
    return _with_holds(transitions.resume(wakeup, now)._replace(changes=[change]), context, now)


def _with_holds(step: Step, context: BatchContext, now: datetime) -> Step:
    wakeup = step.wakeup
    is_held = policy_of(wakeup).lacks_autonomy(wakeup, context.rosters[wakeup.conversation_id])
    return step.then(transitions.follow_agents, is_held and not context.is_a_forecast, now)

"""What to do about one due wake-up. Pure: nothing here reads or writes the database."""

from dataclasses import replace
from datetime import datetime, timedelta

from wakeful.wakeups.endings import end_by_itself, lapsed
from wakeful.wakeups.gates import Clearance, gates_of
from wakeful.wakeups.messages import fire
from wakeful.wakeups.models import Cause, Firing, Status, Wakeup
from wakeful.wakeups.occasions import Occasion, Surroundings, backlog_of, turn_of
from wakeful.wakeups.passing import pass_over
from wakeful.wakeups.policy import policy_of
from wakeful.wakeups.steps import Step, as_it_stands, onward
from wakeful.wakeups.verdicts import End, Hold, Only, Skip, Stop

HOLD_RECHECK = timedelta(hours=6)
"""Only a safety net: whatever lifts a hold also releases the wake-up."""

GATE_WAIT = timedelta(seconds=60)
"""If no worker has taken it by then, it is decided anew."""


def decide(
    wakeup: Wakeup, around: Surroundings, now: datetime, clearance: Clearance | None = None
) -> Step:
    """With a clearance, it is about the time that the gates were asked about."""
    if wakeup.status == Status.AWAITING_APPROVAL:
        return lapsed(wakeup, "Nobody approved it in time.", now)
    occasion = occasion_of(wakeup, around, clearance.as_of if clearance else now)
    if occasion.due_at > occasion.now:
        return Step(onward(wakeup))
    occasion, verdict = ask_guards(occasion)
    if clearance:
        occasion, verdict = replace(occasion, now=now), verdict or clearance.verdict
    if verdict:
        return _stop(occasion, verdict, clearance)
    if not clearance and gates_of(occasion):
        return Step(as_it_stands(wakeup, gated=True, look_at=now + GATE_WAIT))
    return fire(occasion, clearance)


def occasion_of(wakeup: Wakeup, around: Surroundings, now: datetime) -> Occasion:
    cause, due_at = turn_of(wakeup, now)
    responders = policy_of(wakeup).responders(wakeup, around.rosters[wakeup.conversation_id])
    return Occasion(wakeup, cause, backlog_of(wakeup, cause, due_at, now), responders, around, now)


def ask_guards(occasion: Occasion) -> tuple[Occasion, Stop | None]:
    """The first that stops it has the last word."""
    for guard in policy_of(occasion.wakeup).guards:
        if isinstance(verdict := guard(occasion), Only):
            if len(verdict.responders) < len(occasion.responders):
                occasion = replace(occasion, responders=verdict.responders)
        elif verdict:
            return occasion, verdict
    return occasion, None


def _stop(occasion: Occasion, verdict: Stop, clearance: Clearance | None) -> Step:
    wakeup, now = occasion.wakeup, occasion.now
    match verdict:
        case End(reason):
            return end_by_itself(wakeup, Status.CANCELLED, reason, now, Firing.Outcome.SKIPPED)
        case Hold(reason) if occasion.cause == Cause.MANUAL:  # Now, or not at all.
            return pass_over(occasion, Skip(f"Wake-ups are held while {reason}."), None)
        case Hold(reason, until):
            others = [time for time in (wakeup.rule_at, wakeup.extra_at) if time and time > now]
            look_at = min([until or now + HOLD_RECHECK, *others])
            return Step(as_it_stands(wakeup, hold=reason, look_at=look_at, gated=False))
    return pass_over(occasion, verdict, clearance)

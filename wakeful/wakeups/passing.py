"""The step for a due time that is not posted."""

from wakeful.wakeups.advancing import firings_of, times_left
from wakeful.wakeups.endings import last_words, told
from wakeful.wakeups.gates import Clearance
from wakeful.wakeups.models import Firing, Status
from wakeful.wakeups.occasions import Occasion
from wakeful.wakeups.steps import Step, firing_of, onward
from wakeful.wakeups.streaks import with_failure, with_gates_working
from wakeful.wakeups.verdicts import Fail, Miss, Skip


def pass_over(occasion: Occasion, verdict: Skip | Miss | Fail, clearance: Clearance | None) -> Step:
    wakeup, now, reason = occasion.wakeup, occasion.now, verdict.reason
    changes = clearance.changes if clearance and verdict is clearance.verdict else {}
    state = onward(wakeup, **times_left(occasion, was_posted=False) | changes)
    firings = _firings(occasion, verdict)
    if state["status"] == Status.FIRED and not wakeup.runs:
        status = Status.CANCELLED if isinstance(verdict, Skip) else Status.FAILED
        state |= {"status": status, "reason": reason}
        return Step(state, firings, [told(wakeup, status, reason, now)])
    step = Step(state, firings, last_words(occasion, state))
    if isinstance(verdict, Fail):
        return with_failure(wakeup, step, reason, now)
    return with_gates_working(wakeup, step, now) if clearance else step


def _firings(occasion: Occasion, verdict: Skip | Miss | Fail) -> list[Firing]:
    if isinstance(verdict, Miss):
        missed, count = Firing.Outcome.MISSED, occasion.backlog.earlier + 1
        return [firing_of(occasion.wakeup, missed, verdict.reason, occasion.now, count=count)]
    outcome = Firing.Outcome.FAILED if isinstance(verdict, Fail) else Firing.Outcome.SKIPPED
    return firings_of(occasion, outcome, verdict.reason)

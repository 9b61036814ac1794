"""What a transition is, and the changes to progress that several transitions share."""

from collections.abc import Callable, Collection, Sequence
from copy import copy
from datetime import datetime
from functools import wraps
from typing import Concatenate, NamedTuple, ParamSpec

from wakeful.conversations.posting import Post
from wakeful.timing.rules import END_OF_CALENDAR
from wakeful.wakeups import due_times
from wakeful.wakeups.due_times import ON_TIME_SECONDS, Outcome
from wakeful.wakeups.models import (
    ACTIVE,
    LIFTED_BY,
    Change,
    Ending,
    Firing,
    Pause,
    Progress,
    Status,
    Wakeup,
)
from wakeful.wakeups.models.states import reason_for

P = ParamSpec("P")
AWAITING, PENDING, PAUSED = ACTIVE
FIRING, FIRED, CANCELLED, FAILED = Status.FIRING, Status.FIRED, Status.CANCELLED, Status.FAILED
NEW = ""


class Step(NamedTuple):
    wakeup: Wakeup
    """With its progress as it was before the step."""
    progress: Progress
    firings: Sequence[Firing] = ()
    posts: Sequence[Post] = ()
    changes: Sequence[Change] = ()

    @property
    def result(self) -> Wakeup:
        """A copy of the wake-up, as it is after the step."""
        moved = copy(self.wakeup)
        moved.adopt(self.progress)
        return moved

    @property
    def stops_runs(self) -> bool:
        """After a cancel, a pause or a `done`, no queued run may start."""
        new = self.progress
        is_stopped = new.status in (CANCELLED, PAUSED) or new.ending == Ending.DONE
        return is_stopped and new.status != self.wakeup.status

    @property
    def is_idle(self) -> bool:
        does_more = self.firings or self.posts or self.changes
        return self.progress == self.wakeup.progress and not does_more

    def then(
        self,
        transition: "Callable[Concatenate[Wakeup, P], Step]",
        *args: P.args,
        **kwargs: P.kwargs,
    ) -> "Step":
        """This step and the next, as one."""
        _, progress, firings, posts, changes = transition(self.result, *args, **kwargs)
        both = [*self.firings, *firings], [*self.posts, *posts], [*self.changes, *changes]
        return Step(self.wakeup, progress, *both)

    def saying(self, *posts: Post) -> "Step":
        return self._replace(posts=[*self.posts, *posts])


Transition = Callable[Concatenate[Wakeup, P], Step]
STARTS_FROM: dict[Callable[..., Step], tuple[str, ...]] = {}


class IllegalTransition(Exception):
    """A bug. Operations refuse with a reason before they get this far."""


def starts_from(*statuses: str) -> Callable[[Transition[P]], Transition[P]]:
    def declare(transition: Transition[P]) -> Transition[P]:
        @wraps(transition)
        def checked(wakeup: Wakeup, /, *args: P.args, **kwargs: P.kwargs) -> Step:
            if wakeup.status not in statuses:
                raise IllegalTransition(f"{transition.__name__} from {wakeup.status}: {wakeup}")
            return transition(wakeup, *args, **kwargs)

        STARTS_FROM[checked] = statuses
        return checked

    return declare


def reschedule(wakeup: Wakeup, progress: Progress) -> Progress:
    """Its due times have changed, so whatever the old ones waited for no longer applies."""
    is_waiting = progress.hold or progress.gate_until or progress.failures
    return with_due_at(wakeup, not_waiting(progress) if is_waiting else progress)


def with_due_at(wakeup: Wakeup, progress: Progress) -> Progress:
    """It is next due at the soonest of its times. With none left, and no event to wait for, it has
    fired.
    """
    rule_at, extra_at = progress.postponed_to or progress.rule_at, progress.extra_at
    if rule_at and (wakeup.quiet_hours or wakeup.holidays) and not progress.postponed_to:
        rule_at = next(wakeup.shape.times(wakeup.cadence, rule_at), rule_at)
    if due_at := min(filter(None, (rule_at, extra_at, progress.event_at)), default=None):
        return progress._replace(due_at=due_at)
    if progress.run_at or progress.status == AWAITING or progress.listens_until:
        return progress._replace(due_at=progress.run_at or progress.due_at)
    if progress.pause or progress.hold:
        progress = not_waiting(progress._replace(pause="", resume_at=None))
    return progress._replace(status=FIRED)


def not_waiting(progress: Progress) -> Progress:
    return progress._replace(
        hold="",
        hold_until=None,
        gated=False,
        gate_until=None,
        retry_at=None,
        failures=0,
        detail=progress.detail if progress.pause else "",
    )


def excused(progress: Progress, until: datetime) -> Progress:
    return progress._replace(excused_until=max(until, progress.excused_until or until))


def lifted(wakeup: Wakeup, progress: Progress, changed: Collection[str], now: datetime) -> Progress:
    """Lift its hold if one of these changes can. The guards then decide again."""
    if LIFTED_BY.get(progress.hold, set()).isdisjoint(changed):
        return progress
    progress = progress._replace(hold="", hold_until=None)
    return progress if wakeup.recurring else excused(progress, now)


def listening(wakeup: Wakeup, progress: Progress) -> Progress:
    listens = wakeup.recurring and wakeup.takes_events and progress.runs != wakeup.most_runs
    return progress._replace(listens_until=(wakeup.until or END_OF_CALENDAR) if listens else None)


def past_rule_time(progress: Progress, following: datetime | None) -> Progress:
    return progress._replace(rule_at=following, postponed_to=None, excused_until=None)


def skip_repeats(
    wakeup: Wakeup, through: datetime, when: str, now: datetime, even_if_waiting: bool = False
) -> Step:
    """Move a recurring wake-up past `through`. A postponed or quiet-held time is not over yet."""
    progress = wakeup.progress
    if not wakeup.recurring:
        return Step(wakeup, progress)
    firings = due_times.overdue_extra(wakeup, when, through)
    progress = progress._replace(extra_at=None) if firings else progress
    waits = any(time and time > through for time in (wakeup.postponed_to, wakeup.excused_until))
    if even_if_waiting or not waits:
        skipped, following = due_times.overdue_times(wakeup, through, when, now)
        if skipped:
            progress, firings = past_rule_time(progress, following), [*firings, *skipped]
            if is_neglected(wakeup, now):
                (lost,) = skipped
                lost.untold = due_times.lost_among(wakeup, lost)
                lost.outcome = Outcome.MISSED if lost.untold else lost.outcome
                lost.reason += " Wakeful was not running then."
    return Step(wakeup, progress, firings)


def is_neglected(wakeup: Wakeup, now: datetime) -> bool:
    """It is overdue, though it waits for nothing: no poller has been running."""
    is_waiting = wakeup.hold or wakeup.gate_until or wakeup.retry_at
    is_late = (now - wakeup.due_at).total_seconds() > ON_TIME_SECONDS
    return wakeup.status == PENDING and is_late and not is_waiting


def paused(
    wakeup: Wakeup, code: Pause, detail: str, now: datetime, until: datetime | None = None
) -> Step:
    progress = not_waiting(wakeup.progress)._replace(
        status=AWAITING if wakeup.status == AWAITING else PAUSED,
        pause=code,
        detail=detail,
        resume_at=until,
        run_at=None,
    )
    dropped = due_times.waiting_run(wakeup, "before it was paused.", now)
    return Step(wakeup, with_due_at(wakeup, progress), dropped)


def ended(
    wakeup: Wakeup,
    status: Status,
    ending: Ending,
    detail: str,
    now: datetime,
    outcome: str = Outcome.SKIPPED,
) -> Step:
    """Every ending comes through here, so each accounts for the due times that are left."""
    when = f"before it ended. {reason_for(ending, detail)}"
    firings, following = due_times.overdue_times(wakeup, now, when, now, outcome)
    firings += due_times.overdue_extra(wakeup, when, now, outcome)
    firings += due_times.waiting_run(wakeup, when, now, outcome)
    firings += due_times.unfired_events(
        wakeup, wakeup.heard, f"It was waiting {when}", now, outcome
    )
    # Only a wake-up that can be resumed remembers where its rule would go on.
    rule_at = following if ending == Ending.UNDELIVERABLE else None
    progress = past_rule_time(not_waiting(wakeup.progress), rule_at)._replace(
        status=status,
        ending=ending,
        detail=detail,
        pause="",
        resume_at=None,
        approve_by=None,
        proposal=None,
        extra_at=None,
        run_at=None,
        heard=None,
        listens_until=None,
        due_at=min(wakeup.due_at, now) if wakeup.has_no_times else wakeup.due_at,
    )
    return Step(wakeup, progress, firings)

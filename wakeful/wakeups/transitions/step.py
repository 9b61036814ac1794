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
    """The wake-up, with its progress from before the step."""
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
        """True if the step cancels, pauses or marks done, after which no queued run may start."""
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
        """Apply another transition to this step's result, and return both as one step."""
        _, progress, firings, posts, changes = transition(self.result, *args, **kwargs)
        both = [*self.firings, *firings], [*self.posts, *posts], [*self.changes, *changes]
        return Step(self.wakeup, progress, *both)

    def saying(self, *posts: Post) -> "Step":
        return self._replace(posts=[*self.posts, *posts])


Transition = Callable[Concatenate[Wakeup, P], Step]
STARTS_FROM: dict[Callable[..., Step], tuple[str, ...]] = {}


class IllegalTransition(Exception):
    """A transition began from the wrong status. This is a bug: operations should refuse first."""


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
    """Recompute `due_at` after the due times changed, and drop any wait for the old ones."""
    is_waiting = progress.hold or progress.gate_until or progress.failures
    return with_due_at(wakeup, not_waiting(progress) if is_waiting else progress)


def with_due_at(wakeup: Wakeup, progress: Progress) -> Progress:
    """Set `due_at` to the soonest due time.

    A wake-up with no time left and nothing to wait for becomes `fired`.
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
    """Stop the time up to `until` from counting as lateness."""
    return progress._replace(excused_until=max(until, progress.excused_until or until))


def lifted(wakeup: Wakeup, progress: Progress, changed: Collection[str], now: datetime) -> Progress:
    """Lift the hold if one of these changes can lift it. The guards then decide again."""
    if LIFTED_BY.get(progress.hold, set()).isdisjoint(changed):
        return progress
    progress = progress._replace(hold="", hold_until=None)
    return progress if wakeup.recurring else excused(progress, now)


def listening(wakeup: Wakeup, progress: Progress) -> Progress:
    """Set `listens_until` for a series that still takes events, and clear it for any other."""
    listens = wakeup.recurring and wakeup.takes_events and progress.runs != wakeup.most_runs
    return progress._replace(listens_until=(wakeup.until or END_OF_CALENDAR) if listens else None)


def past_rule_time(progress: Progress, following: datetime | None) -> Progress:
    return progress._replace(rule_at=following, postponed_to=None, excused_until=None)


def skip_repeats(
    wakeup: Wakeup, through: datetime, when: str, now: datetime, even_if_waiting: bool = False
) -> Step:
    """Skip a recurring wake-up's due times up to `through`.

    A time that is postponed or held beyond `through` is kept, unless `even_if_waiting` is set.
    """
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
    """Return whether the wake-up is overdue with nothing to wait for, so no poller has run."""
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
    """End the wake-up, with a firing for each due time that it leaves unposted."""
    when = f"before it ended. {reason_for(ending, detail)}"
    firings, following = due_times.overdue_times(wakeup, now, when, now, outcome)
    firings += due_times.overdue_extra(wakeup, when, now, outcome)
    firings += due_times.waiting_run(wakeup, when, now, outcome)
    firings += due_times.unfired_events(
        wakeup, wakeup.heard, f"It was waiting {when}", now, outcome
    )
    # Only an undeliverable wake-up can be resumed, so only it keeps the rule's next time.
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

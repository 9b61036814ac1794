"""Which due time is next, and the firings that account for due times. All of it is pure."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from itertools import chain, groupby, islice
from typing import Any, NamedTuple

from wakeful.conversations.models import GeneralPause
from wakeful.conversations.rosters import Participant, Roster
from wakeful.timing import Backlog, Once
from wakeful.timing.rules import MOST_COUNTED
from wakeful.wakeups.models import (
    BrokenRule,
    Cause,
    Downtime,
    Firing,
    Heard,
    Hold,
    QuietMode,
    Wakeup,
)
from wakeful.wakeups.policy import policy_of
from wakeful.wakeups.queries import new_firing
from wakeful.words import counted, sentences

Outcome = Firing.Outcome

ON_TIME_SECONDS = 5
"""A firing up to this late counts as on time, so that a busy moment drops nothing."""

STOOD_FOR = "passed before it could fire; the latest one stands for them."

Account = tuple[str, date]
"""What is spent by one wake-up or one agent on one day."""


@dataclass(frozen=True, slots=True)
class BatchContext:
    """What the guards need to know, loaded once for a whole batch."""

    rosters: dict[str, Roster]
    unanswered: dict[str, set[int]]
    """The wake-ups whose last run is unfinished, or whose runs ask, with those runs' agents."""
    queued: dict[str, int]
    """How many messages of each unanswered wake-up wait for an agent."""
    stranded: set[tuple[str, int]]
    """The wake-ups that have a run waiting for a person or an agent that is down, by agent."""
    spent: dict[Account, float]
    pauses: list[GeneralPause]
    """The general pauses that had not ended when the first of the batch came due."""
    downtimes: list[Downtime]
    """The spells without a poller that had not ended by then."""
    last_posted: str = ""
    """The id that their messages must follow."""
    is_a_forecast: bool = False
    """Set if nothing will be recorded, so no member is missed, no gate asked and no text made."""


class DueTime(NamedTuple):
    """One due time of one wake-up, with all that is known about it."""

    wakeup: Wakeup
    cause: Cause
    backlog: Backlog
    responders: list[Participant]
    context: BatchContext
    now: datetime

    @property
    def roster(self) -> Roster:
        return self.context.rosters[self.wakeup.conversation_id]

    @property
    def pauses(self) -> list[GeneralPause]:
        return [each for each in self.context.pauses if each.covers(self.wakeup.conversation_id)]

    @property
    def due_at(self) -> datetime:
        return self.backlog.latest

    @property
    def is_a_repeat(self) -> bool:
        """Another time will come, so this one can be skipped rather than held."""
        if self.cause in (Cause.RULE, Cause.EVENT):
            return self.wakeup.recurring and not self.wakeup.paces_itself
        return self.cause == Cause.NAG

    @property
    def heard(self) -> Heard | None:
        return self.wakeup.heard[0] if self.cause == Cause.EVENT else None

    @property
    def was_asked_for(self) -> bool:
        """Someone chose this very time, by a verb."""
        is_postponed = self.due_at == self.wakeup.postponed_to
        return is_postponed or self.cause not in (Cause.RULE, Cause.EVENT, Cause.NAG)


def next_due(wakeup: Wakeup, now: datetime) -> tuple[Cause, datetime]:
    """A manual run goes first. A nag gives way once the rule's next time is due."""
    if wakeup.run_at:
        return Cause.MANUAL, wakeup.run_at
    rule_at, extra_at = wakeup.postponed_to or wakeup.rule_at, wakeup.extra_at
    if (event_at := wakeup.event_at) and _event_goes_first(wakeup, event_at, now):
        return Cause.EVENT, event_at
    gives_way = rule_at and wakeup.extra_cause == Cause.NAG and rule_at <= now
    if extra_at and not gives_way and extra_at <= max(now, rule_at or extra_at):
        return Cause(wakeup.extra_cause), extra_at
    return Cause.RULE, rule_at or wakeup.due_at


def _event_goes_first(wakeup: Wakeup, event_at: datetime, now: datetime) -> bool:
    """An event that came before a deadline wins, unless it lacks the autonomy that it needs."""
    rule_at = wakeup.postponed_to or wakeup.rule_at
    if rule_at and rule_at <= now and (wakeup.recurring or wakeup.hold == Hold.AUTONOMY):
        return False
    return event_at <= max(now, min(filter(None, [rule_at, wakeup.extra_at, event_at])))


def pace_of(wakeup: Wakeup) -> timedelta:
    """Between the runs of a loop that has no cadence. A single time repeats its own delay."""
    if not isinstance(rule := wakeup.rule, Once):
        return timedelta()
    return max(rule.at - (wakeup.rule_read_at or wakeup.created_at), _least_pace(wakeup))


def _least_pace(wakeup: Wakeup) -> timedelta:
    return timedelta(seconds=policy_of(wakeup).bounds().least_pace)


def rule_backlog(wakeup: Wakeup, first: datetime, through: datetime) -> Backlog:
    """The rule's times from `first` to `through`, as far as the wake-up's end allows."""
    backlog = wakeup.cadence.backlog(first, min(through, wakeup.until or through))
    if wakeup.paces_itself:  # The end of the run sets its next time. This one is in case none ends.
        backlog = Backlog(first, 0, through + max(pace_of(wakeup), _least_pace(wakeup)))
    is_over = backlog.next and wakeup.until and backlog.next > wakeup.until
    return backlog._replace(next=None) if is_over else backlog


def firings_of(due: DueTime, outcome: str, reason: str, **details: Any) -> list[Firing]:
    """A firing for the latest due time, and one that counts the overdue times before it."""
    wakeup, now, earlier = due.wakeup, due.now, due.backlog.earlier
    if heard := due.heard:
        details |= {"event_id": heard["event"], "count": heard["count"]}
    own = firing(wakeup, due.cause, due.due_at, outcome, reason, now, **details)
    own.untold = int(outcome == Outcome.MISSED and not due.roster.key)
    if due.cause != Cause.RULE or not (earlier or wakeup.postponed_to):
        return [own]
    return [*displaced(wakeup, now), *_passed(due, earlier, ""), own]


def all_missed(due: DueTime, reason: str) -> list[Firing]:
    return [*displaced(due.wakeup, due.now), *_passed(due, due.backlog.earlier + 1, reason)]


def _passed(due: DueTime, count: int, too_late: str) -> list[Firing]:
    """Account for the rule's first overdue times: a firing for each stretch that is lost, and for
    each that would not have been posted anyway. Without `too_late`, a later time stands for them.
    """
    wakeup, firings = due.wakeup, []
    first = wakeup.postponed_to or wakeup.rule_at or wakeup.due_at
    for why_not, at, times in _stretches(wakeup, first, count):
        outcome, reason = Outcome.SKIPPED, f"{due_times(times)} {why_not}"
        if not why_not:
            down = [each for each in due.context.downtimes if at < each.ended_at]
            cause = down[0].in_words(wakeup.zone) if down else ""
            stood_for = f"{due_times(times)} {STOOD_FOR}"
            outcome, reason = Outcome.MISSED, sentences(cause, too_late or stood_for)
        firings.append(firing(wakeup, Cause.RULE, at, outcome, reason, due.now, count=times))
        firings[-1].untold = 0 if why_not or due.roster.key else times
    return firings


def lost_among(wakeup: Wakeup, passed: Firing) -> int:
    stretches = _stretches(wakeup, passed.due_at, passed.count)
    return sum(times for why_not, _, times in stretches if not why_not)


def _stretches(wakeup: Wakeup, first: datetime, count: int) -> Iterator[tuple[str, datetime, int]]:
    """Group the rule's times by why they are no loss, if they are not. Each group has its first
    time and its count.
    """
    shape, zone, excused = wakeup.shape, wakeup.zone, wakeup.excused_until
    if not (wakeup.recurring and (shape.quiet or shape.holidays or excused)):
        yield from [("", first, count)] if count else []
        return

    is_quiet_skipped = wakeup.quiet_mode == QuietMode.SKIP  # Otherwise it would have been held.

    def why_not(at: datetime) -> str:
        if holiday := shape.holiday_at(at, zone):
            return f"fell on {holiday}."
        if is_quiet_skipped and shape.quiet and shape.quiet.end_of(at, zone):
            return f"fell in its quiet hours, {shape.quiet}."
        return "passed while it was held." if excused and at < excused else ""

    times = islice(chain([first], wakeup.cadence.times_after(first)), count)
    for reason, group in groupby(times, why_not):
        alike = list(group)
        yield reason, alike[0], len(alike)


def displaced(wakeup: Wakeup, now: datetime) -> list[Firing]:
    """The rule's times that a postponement passed over, apart from the one that it moved."""
    if not (wakeup.rule_at and wakeup.postponed_to):
        return []
    count = rule_backlog(wakeup, wakeup.rule_at, wakeup.postponed_to).earlier
    reason = f"{due_times(count)} passed while it was postponed."
    skipped = firing(wakeup, Cause.RULE, wakeup.rule_at, Outcome.SKIPPED, reason, now, count=count)
    return [skipped] if count else []


def overdue_times(
    wakeup: Wakeup, through: datetime, when: str, now: datetime, outcome: str = Outcome.SKIPPED
) -> tuple[list[Firing], datetime | None]:
    """One firing for all the rule's times up to `through`, and the rule's time after them.

    `when` completes "3 due times passed …".
    """
    first = wakeup.rule_at
    is_moved_on = not wakeup.recurring and (wakeup.postponed_to or through) > through
    if first is None or first > through or is_moved_on:
        return [], first
    try:
        _, earlier, following = rule_backlog(wakeup, first, through)
    except BrokenRule:
        earlier, following = 0, None
    reason = f"{due_times(earlier + 1)} passed {when}"
    return [firing(wakeup, Cause.RULE, first, outcome, reason, now, count=earlier + 1)], following


def skipped_next(
    wakeup: Wakeup, reason: str, now: datetime
) -> tuple[list[Firing], datetime | None]:
    """Firings for the rule's next posting and the times before it, and the rule's time after."""
    first = wakeup.postponed_to or wakeup.rule_at or now
    posts_at = wakeup.postponed_to or next(wakeup.shape.times(wakeup.cadence, first), first)
    latest, earlier, following = rule_backlog(wakeup, first, max(now, posts_at))
    before = [_counting(wakeup, Outcome.SKIPPED, reason, earlier, now)] if earlier else []
    own = firing(wakeup, Cause.RULE, latest, Outcome.SKIPPED, reason, now)
    return [*displaced(wakeup, now), *before, own], following


def overdue_extra(
    wakeup: Wakeup, when: str, now: datetime, outcome: str = Outcome.SKIPPED
) -> list[Firing]:
    """A firing for its snooze or nag, if that is due."""
    if not wakeup.extra_at or wakeup.extra_at > now:
        return []
    return [firing(wakeup, wakeup.extra_cause, wakeup.extra_at, outcome, f"It passed {when}", now)]


def unfired_events(
    wakeup: Wakeup, heard: list[Heard] | None, reason: str, now: datetime, outcome: str
) -> list[Firing]:
    return [
        firing(
            *(wakeup, Cause.EVENT, datetime.fromisoformat(each["since"]), outcome, reason, now),
            event_id=each["event"],
            count=each["count"],
        )
        for each in heard or ()
    ]


def waiting_run(
    wakeup: Wakeup, when: str, now: datetime, outcome: str = Outcome.SKIPPED
) -> list[Firing]:
    """A firing for a manual run that still waits for its gates."""
    if not wakeup.run_at:
        return []
    return [firing(wakeup, Cause.MANUAL, wakeup.run_at, outcome, f"It was not posted {when}", now)]


def firing(
    wakeup: Wakeup,
    cause: str,
    at: datetime,
    outcome: str,
    reason: str,
    now: datetime,
    **details: Any,
) -> Firing:
    return new_firing(
        wakeup_id=wakeup.id,
        cause=cause,
        due_at=at,
        outcome=outcome,
        reason=reason,
        fired_at=now,
        **details,
    )


def due_times(count: int) -> str:
    return counted(count, "due time") + (" or more" if count >= MOST_COUNTED else "")


def _counting(wakeup: Wakeup, outcome: str, reason: str, count: int, now: datetime) -> Firing:
    first = wakeup.postponed_to or wakeup.rule_at or wakeup.due_at
    return firing(wakeup, Cause.RULE, first, outcome, reason, now, count=count)

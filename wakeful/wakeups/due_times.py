"""Pure functions that pick the next due time, and build the firings that record due times."""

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
"""A firing up to this late counts as on time, so that a brief load causes no missed runs."""

STOOD_FOR = "passed before it could fire; the latest one stands for them."

Account = tuple[str, date]
"""The key of a daily spending total: a wake-up, an agent or a user, and a day."""


@dataclass(frozen=True, slots=True)
class BatchContext:
    """What the guards need to know, loaded once for a whole batch."""

    rosters: dict[str, Roster]
    unanswered: dict[str, set[int]]
    """Agent ids, by wake-up id, of unfinished last runs and of runs that wait for a person."""
    queued: dict[str, int]
    """How many messages of each unanswered wake-up wait for an agent."""
    stranded: set[tuple[str, int]]
    """The (wake-up id, agent id) pairs whose run waits for a person, or whose agent is down."""
    spent: dict[Account, float]
    pauses: list[GeneralPause]
    """The general pauses that had not ended when the first of the batch came due."""
    downtimes: list[Downtime]
    """The downtimes that had not ended when the first of the batch came due."""
    last_posted: str = ""
    """The id of the last message posted. The batch's messages get later ids."""
    is_a_forecast: bool = False
    """True if nothing will be recorded. A forecast ignores departures, autonomy and gates."""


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
        """True if another due time will follow, so that this one can be skipped instead of held."""
        if self.cause in (Cause.RULE, Cause.EVENT):
            return self.wakeup.recurring and not self.wakeup.paces_itself
        return self.cause == Cause.NAG

    @property
    def heard(self) -> Heard | None:
        return self.wakeup.heard[0] if self.cause == Cause.EVENT else None

    @property
    def was_asked_for(self) -> bool:
        """True if someone chose this time with a verb, such as `postpone`, `snooze` or `run`."""
        is_postponed = self.due_at == self.wakeup.postponed_to
        return is_postponed or self.cause not in (Cause.RULE, Cause.EVENT, Cause.NAG)


def next_due(wakeup: Wakeup, now: datetime) -> tuple[Cause, datetime]:
    """Return the cause and the instant of the wake-up's next due time.

    A manual run goes first. A nag gives way once the rule's next time is due.
    """
    if wakeup.run_at:
        return Cause.MANUAL, wakeup.run_at
    rule_at, extra_at = wakeup.postponed_to or wakeup.rule_at, wakeup.extra_at
    event_at = wakeup.event_at
    if event_at and _event_goes_first(wakeup, event_at, now):
        return Cause.EVENT, event_at
    gives_way = rule_at and wakeup.extra_cause == Cause.NAG and rule_at <= now
    if extra_at and not gives_way and extra_at <= max(now, rule_at or extra_at):
        return Cause(wakeup.extra_cause), extra_at
    return Cause.RULE, rule_at or wakeup.due_at


def _event_goes_first(wakeup: Wakeup, event_at: datetime, now: datetime) -> bool:
    """Return whether the waiting event fires before the wake-up's other due times.

    An event that came before a deadline beats the deadline, unless it is held for autonomy.
    """
    rule_at = wakeup.postponed_to or wakeup.rule_at
    if rule_at and rule_at <= now and (wakeup.recurring or wakeup.hold == Hold.AUTONOMY):
        return False
    return event_at <= max(now, min(filter(None, [rule_at, wakeup.extra_at, event_at])))


def pace_of(wakeup: Wakeup) -> timedelta:
    """Return the delay between the runs of a loop that has no cadence.

    A loop that was set for a single time repeats the delay with which it was set.
    """
    rule = wakeup.rule
    if not isinstance(rule, Once):
        return timedelta()
    return max(rule.at - (wakeup.rule_read_at or wakeup.created_at), _least_pace(wakeup))


def _least_pace(wakeup: Wakeup) -> timedelta:
    return timedelta(seconds=policy_of(wakeup).bounds().least_pace)


def rule_backlog(wakeup: Wakeup, first: datetime, through: datetime) -> Backlog:
    """Return the rule's times from `first` to `through`, stopping at the wake-up's `until`."""
    backlog = wakeup.cadence.backlog(first, min(through, wakeup.until or through))
    # The end of the run sets the next time. This one is a fallback, in case no run ends.
    if wakeup.paces_itself:
        backlog = Backlog(first, 0, through + max(pace_of(wakeup), _least_pace(wakeup)))
    is_over = backlog.next and wakeup.until and backlog.next > wakeup.until
    return backlog._replace(next=None) if is_over else backlog


def firings_of(due: DueTime, outcome: str, reason: str, **details: Any) -> list[Firing]:
    """Build a firing for the latest due time, after firings for the overdue times before it."""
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
    """Build firings for the rule's first `count` overdue times, one for each stretch of them.

    A stretch is skipped if it would not have been posted anyway, and otherwise missed. `too_late`
    is the reason for a miss. It is empty if a later time fires in place of the missed ones.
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
    """Count the times that a firing stands for which would otherwise have been posted."""
    stretches = _stretches(wakeup, passed.due_at, passed.count)
    return sum(times for why_not, _, times in stretches if not why_not)


def _stretches(wakeup: Wakeup, first: datetime, count: int) -> Iterator[tuple[str, datetime, int]]:
    """Group consecutive times of the rule by the reason why they would not have been posted.

    Yield each group's reason, first time and count. The reason is empty for times that were lost.
    """
    shape, zone, excused = wakeup.shape, wakeup.zone, wakeup.excused_until
    if not (wakeup.recurring and (shape.quiet or shape.holidays or excused)):
        yield from [("", first, count)] if count else []
        return

    # In hold mode, a time in quiet hours would have been posted later, so it counts as lost.
    is_quiet_skipped = wakeup.quiet_mode == QuietMode.SKIP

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
    """Build a firing for the times that a postponement passed over, except the one it moved."""
    if not (wakeup.rule_at and wakeup.postponed_to):
        return []
    count = rule_backlog(wakeup, wakeup.rule_at, wakeup.postponed_to).earlier
    reason = f"{due_times(count)} passed while it was postponed."
    skipped = firing(wakeup, Cause.RULE, wakeup.rule_at, Outcome.SKIPPED, reason, now, count=count)
    return [skipped] if count else []


def overdue_times(
    wakeup: Wakeup, through: datetime, when: str, now: datetime, outcome: str = Outcome.SKIPPED
) -> tuple[list[Firing], datetime | None]:
    """Return one firing for all the rule's times up to `through`, and the rule's next time.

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
    """Skip the rule's times up to its next posting. Return their firings, and the time after."""
    first = wakeup.postponed_to or wakeup.rule_at or now
    posts_at = wakeup.postponed_to or next(wakeup.shape.times(wakeup.cadence, first), first)
    latest, earlier, following = rule_backlog(wakeup, first, max(now, posts_at))
    before = []
    if earlier:
        since = wakeup.postponed_to or wakeup.rule_at or wakeup.due_at
        before = [firing(wakeup, Cause.RULE, since, Outcome.SKIPPED, reason, now, count=earlier)]
    own = firing(wakeup, Cause.RULE, latest, Outcome.SKIPPED, reason, now)
    return [*displaced(wakeup, now), *before, own], following


def overdue_extra(
    wakeup: Wakeup, when: str, now: datetime, outcome: str = Outcome.SKIPPED
) -> list[Firing]:
    """Build a firing for the wake-up's snooze or nag, if that is due."""
    if not wakeup.extra_at or wakeup.extra_at > now:
        return []
    return [firing(wakeup, wakeup.extra_cause, wakeup.extra_at, outcome, f"It passed {when}", now)]


def unfired_events(
    wakeup: Wakeup, heard: list[Heard] | None, reason: str, now: datetime, outcome: str
) -> list[Firing]:
    """Build a firing for each of these waiting events, none of which will be posted."""
    firings = []
    for each in heard or ():
        at = datetime.fromisoformat(each["since"])
        details = {"event_id": each["event"], "count": each["count"]}
        firings.append(firing(wakeup, Cause.EVENT, at, outcome, reason, now, **details))
    return firings


def waiting_run(
    wakeup: Wakeup, when: str, now: datetime, outcome: str = Outcome.SKIPPED
) -> list[Firing]:
    """Build a firing for a manual run that is still waiting for its gates, if there is one."""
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

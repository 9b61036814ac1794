"""Forecasting a wake-up's firings, by running `decide` on a copy of it.

The forecast assumes that the wake-up is approved, that its agents are present, have autonomy, keep
up and spend nothing more, that its check passes, and that a general pause with no end is lifted.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from copy import copy
from dataclasses import replace
from datetime import datetime
from itertools import islice, takewhile
from typing import NamedTuple

from wakeful.conversations.models import GeneralPause
from wakeful.conversations.queries import pauses_beyond
from wakeful.conversations.rosters import Roster
from wakeful.timing.timetable import TICK
from wakeful.wakeups import transitions
from wakeful.wakeups.due_times import BatchContext
from wakeful.wakeups.firing.decide import decide
from wakeful.wakeups.firing.guards import spent_by
from wakeful.wakeups.models import BrokenRule, Cause, Firing, Hold, QuietMode, Wakeup
from wakeful.wakeups.policy import rosters_for

TIMES_SHOWN = 5
MOST_STEPS = 3000


class Expected(NamedTuple):
    at: datetime
    """The due time, which may be in the past. For a held time, this is the end of the hold."""
    outcome: str
    reason: str
    cause: str


def outlook_for(
    wakeups: Sequence[Wakeup],
    now: datetime,
    pauses: list[GeneralPause] | None = None,
    rosters: dict[str, Roster] | None = None,
) -> BatchContext:
    """Load what the forecasts of these wake-ups share. Pass the parts that are loaded already."""
    pauses = pauses_beyond(now) if pauses is None else pauses
    rosters = rosters_for(wakeups) if rosters is None else rosters
    spent = spent_by(wakeups, rosters, now)
    return BatchContext(rosters, {}, {}, set(), spent, pauses, [], is_a_forecast=True)


class Forecast:
    def __init__(self, wakeup: Wakeup, now: datetime, outlook: BatchContext) -> None:
        self.wakeup, self.now = copy(wakeup), now
        self.pauses = [p for p in outlook.pauses if p.until and p.covers(wakeup.conversation_id)]
        self.context = replace(outlook, pauses=self.pauses)
        if wakeup.approve_by:
            self.wakeup.adopt(transitions.approve(wakeup, now).progress)
        if wakeup.hold in (Hold.AUTONOMY, Hold.GENERAL_PAUSE) or wakeup.gate_until:
            self.wakeup.adopt(transitions.look_later(self.wakeup).progress)

    def __iter__(self) -> Iterator[Expected]:
        with suppress(BrokenRule):
            yield from self._play()

    def skip_to(self, instant: datetime) -> None:
        """Jump over the rule's times before `instant` to save steps, if nothing else waits."""
        wakeup, first = self.wakeup, self.wakeup.rule_at
        is_plain = not (wakeup.hold or wakeup.pause or wakeup.postponed_to or wakeup.extra_at)
        if not (is_plain and wakeup.recurring and first and self.now <= first < instant):
            return
        runs = wakeup.runs
        if wakeup.most_runs:
            passed = takewhile(lambda at: at < instant, wakeup.shape.times(wakeup.cadence, first))
            runs += sum(not self._is_paused(at) for at in passed)
        following = wakeup.cadence.next_after(instant - TICK)
        is_over = runs >= (wakeup.most_runs or runs + 1) or not following
        if is_over or (wakeup.until and following and following > wakeup.until):
            following = None
        wakeup.adopt(wakeup.progress._replace(rule_at=following, runs=runs))

    def postings(self) -> Iterator[Expected]:
        """Yield only the times that will be posted, jumping over quiet hours and holidays."""
        wakeup = self.wakeup
        for each in self:
            if each.outcome == Firing.Outcome.POSTED:
                yield each
            elif wakeup.rule_at and wakeup.quiet_mode == QuietMode.SKIP:
                following = next(wakeup.shape.times(wakeup.cadence, wakeup.rule_at), None)
                if not following:
                    return
                self.skip_to(following)

    def _play(self) -> Iterator[Expected]:
        wakeup, at = self.wakeup, self.now
        for _ in range(MOST_STEPS):
            has_a_time = wakeup.rule_at or wakeup.extra_at or wakeup.heard or wakeup.run_at
            if not (wakeup.look_at and has_a_time):
                return
            at, was_held = max(at, wakeup.look_at), bool(wakeup.hold or wakeup.excused_until)
            step = decide(wakeup, self.context, at)
            wakeup.adopt(step.progress)
            for each in step.firings[-1:]:
                time = at if was_held and at > self.now else each.due_at
                yield Expected(time, each.outcome, each.reason, each.cause)
                if each.cause == Cause.RULE and wakeup.paces_itself:
                    return  # The next time is unknown until this run ends.
            for pause in self.pauses if step.firings else ():
                if pause.until and pause.began_at <= at < pause.until:
                    self.skip_to(pause.until)

    def _is_paused(self, at: datetime) -> bool:
        return any(each.began_at <= at and each.lasts_beyond(at) for each in self.pauses)


def coming_times(
    wakeup: Wakeup, now: datetime, limit: int = TIMES_SHOWN, outlook: BatchContext | None = None
) -> list[datetime]:
    """List the wake-up's next posting times, with at most one nag. The first may be overdue."""
    if not wakeup.is_active:
        return []
    forecast = Forecast(wakeup, now, outlook or outlook_for([wakeup], now))
    forecast.wakeup.nag_seconds = None
    return sorted(each.at for each in islice(forecast.postings(), limit))

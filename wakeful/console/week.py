"""A week of past and coming firings, by day and hour."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
from itertools import groupby
from typing import Any

from django.db.models import Exists, OuterRef, Q, Subquery
from django.utils import timezone

from wakeful.console.times import start_of
from wakeful.conversations.models import Execution
from wakeful.db.ids import first_id_at
from wakeful.db.totals import QUARTER_HOUR, QuarterHour
from wakeful.timing.timetable import TICK
from wakeful.wakeups.explain.forecast import Forecast, outlook_for
from wakeful.wakeups.models import (
    BrokenRule,
    Cause,
    Downtime,
    Firing,
    Hold,
    Wakeup,
    WakeupQuerySet,
)

HOUR = timedelta(hours=1)
A_STRETCH = Q(count__gt=1, cause=Cause.RULE)
"""Matches a firing that covers several overdue times."""
MOST_WAKEUPS = 100
MOST_LANES = 8
MOST_A_DAY = 12
"""A wake-up that fires more often gets its own row, a lane, so that it doesn't hide the rest."""
NAMED_IN_A_CELL = 2
PILE_UP = 5
STATES = {
    "failed": "Failed",
    "missed": "Missed",
    "posted": "Fired",
    "coming": "Coming",
    "waiting": "Only if someone approves it, or lifts its hold",
    "skipped": "Skipped",
    "quiet": "Quiet hours",
    "holiday": "Holiday",
}
"""Each state's label, by priority: if a cell can't show all its entries, earlier states win."""
RANKS = {state: n for n, state in enumerate(STATES)}


@dataclass(frozen=True)
class Entry:
    at: datetime
    wakeup: Wakeup
    state: str
    why: str = ""

    @property
    def label(self) -> str:
        return self.why or STATES[self.state]


@dataclass(frozen=True)
class Cell:
    day: date
    entries: list[Entry]
    is_now: bool
    was_down: bool

    @property
    def named(self) -> list[Entry]:
        first = sorted(self.entries, key=lambda each: RANKS[each.state])[:NAMED_IN_A_CELL]
        return sorted(first, key=lambda each: each.at)

    @property
    def more(self) -> int:
        return max(0, len(self.entries) - NAMED_IN_A_CELL)

    @property
    def is_a_pile_up(self) -> bool:
        return len(self.entries) >= PILE_UP


class Week:
    """One week's calendar. Past entries come from firings, and future entries from `Forecast`."""

    def __init__(self, wakeups: WakeupQuerySet[Wakeup], monday: date, now: datetime) -> None:
        self.days = [monday + timedelta(n) for n in range(7)]
        self.start, self.end, self.now = start_of(monday), start_of(monday + timedelta(7)), now
        self.length = (self.end - self.start) // HOUR
        """The week's length in hours, which is not 168 when the clocks change."""
        self.downtimes = Downtime.objects.filter(began_at__lt=self.end, ended_at__gt=self.start)
        chosen, self.is_whole = self._choose(wakeups)
        self.outlook = outlook_for(chosen, now)
        frequent = [each for each in chosen if each.runs_per_day > MOST_A_DAY]
        self.lanes = [(each, self._lane(each)) for each in frequent[:MOST_LANES]]
        self.other_lanes = frequent[MOST_LANES:]
        rare = {each.id: each for each in chosen if each.runs_per_day <= MOST_A_DAY}
        coming = (entry for each in rare.values() for entry in self._coming(each))
        self.entries = sorted([*self._past(rare), *coming], key=lambda entry: entry.at)

    def hours(self) -> list[tuple[int, list[Cell]]]:
        cells = defaultdict(list)
        for entry in self.entries:
            cells[_slot_of(entry.at)].append(entry)
        present, down = _slot_of(self.now), self._slots_of_downtime()

        def cell(slot: tuple[date, int]) -> Cell:
            return Cell(slot[0], cells[slot], slot == present, slot in down)

        return [(hour, [cell((day, hour)) for day in self.days]) for hour in range(24)]

    def in_hour(self, day: date, hour: int) -> list[Entry]:
        return [entry for entry in self.entries if _slot_of(entry.at) == (day, hour)]

    def holidays(self) -> dict[date, str]:
        """Return the holidays' names by date, in each wake-up's zone and not the reader's."""
        return {
            (each.at - each.wakeup.offset).astimezone(each.wakeup.zone).date(): name
            for each in self.entries
            if each.state == "holiday"
            and (name := each.wakeup.shape.holiday_at(each.at, each.wakeup.zone))
        }

    def _slots_of_downtime(self) -> set[tuple[date, int]]:
        """Return the (day, hour) slots in which Wakeful was down for most of the hour."""
        middles = [self.start + (n + 0.5) * HOUR for n in range(self.length)]
        long_ones = [each for each in self.downtimes if each.ended_at - each.began_at > HOUR / 2]
        return {
            _slot_of(at)
            for each in long_ones
            for at in middles
            if each.began_at < at < each.ended_at
        }

    def _choose(self, wakeups: WakeupQuerySet[Wakeup]) -> tuple[list[Wakeup], bool]:
        """Return the wake-ups to show, due ones before fired ones, and whether all of them fit."""
        due = wakeups.active().filter(due_at__lt=self.end)
        if self.end <= self.now:
            due = due.none()
        ids = dict.fromkeys(due.values_list("id", flat=True)[: MOST_WAKEUPS + 1])
        if len(ids) <= MOST_WAKEUPS:
            fired = self._firings().filter(wakeup__in=wakeups.order_by().values("pk")).order_by()
            others = fired.values_list("wakeup", flat=True).distinct()
            ids |= dict.fromkeys(others[: MOST_WAKEUPS + 1])
        chosen = Wakeup.objects.filter(pk__in=list(ids)[:MOST_WAKEUPS])
        return list(chosen), len(ids) <= MOST_WAKEUPS

    def _firings(self) -> Any:
        # Narrow by id, which is indexed and sorts by time: a firing is made when due, or later.
        since = Firing.objects.filter(pk__gte=first_id_at("fir", self.start - HOUR))
        return since.filter(Q(due_at__gte=self.start) | A_STRETCH, due_at__lt=self.end)

    def _outcomes(self, ids: list[str]) -> Any:
        failed = Execution.objects.filter(message=OuterRef("message_id"), status="failed")
        return self._firings().filter(wakeup__in=ids).annotate(has_failed=Exists(failed)).order_by()

    def _past(self, wakeups: dict[str, Wakeup]) -> Iterator[Entry]:
        columns = "due_at", "wakeup", "outcome", "has_failed", "reason"
        rows = self._outcomes(list(wakeups)).exclude(A_STRETCH).values_list(*columns)
        for at, id, outcome, has_failed, reason in rows[: MOST_WAKEUPS * 7 * MOST_A_DAY]:
            yield _entry(at, wakeups[id], "failed" if has_failed else outcome, reason)
        yield from self._stretches(wakeups)

    def _stretches(self, wakeups: dict[str, Wakeup], hourly: bool = False) -> Iterator[Entry]:
        """Expand each firing that covers several overdue times into an entry per time, or hour."""
        later = Firing.objects.filter(
            wakeup=OuterRef("wakeup"), due_at__gt=OuterRef("due_at"), cause=Cause.RULE
        )
        following = Subquery(later.order_by("due_at").values("due_at")[:1])
        rows = self._firings().filter(A_STRETCH, wakeup__in=list(wakeups))
        for firing in rows.annotate(following=following)[: MOST_WAKEUPS * 7]:
            wakeup, at = wakeups[firing.wakeup_id], firing.due_at
            end = min(self.end, firing.following or firing.fired_at + TICK)
            if wakeup.rule_read_at and wakeup.rule_read_at >= firing.fired_at:
                # The rule has changed since this firing, so only its first time is known.
                end = min(end, at + TICK)
            with suppress(BrokenRule):
                for _ in range(firing.count):
                    if not (at and at < end):
                        break
                    if at >= self.start:
                        yield _entry(at, wakeup, firing.outcome, firing.reason)
                    after = self._next_hour(at) - TICK if hourly else at
                    at = wakeup.cadence.next_after(max(after, self.start - TICK))

    def _coming(self, wakeup: Wakeup, hourly: bool = False) -> Iterator[Entry]:
        if not wakeup.is_active or self.end <= self.now:
            return
        pauses = self.outlook.pauses
        is_paused = any(not p.until and p.covers(wakeup.conversation_id) for p in pauses)
        is_stopped = is_paused or wakeup.approve_by or wakeup.hold == Hold.AUTONOMY
        forecast = Forecast(wakeup, self.now, self.outlook)
        # Start a day early, since quiet hours may delay one of that day's times into the week.
        eve = self.start - timedelta(1)
        forecast.skip_to(eve)
        for at, outcome, reason, _ in forecast:
            if at >= self.end:
                return
            if outcome == Firing.Outcome.POSTED:
                outcome = "waiting" if is_stopped else "coming"
            if at >= self.start:
                yield _entry(at, wakeup, outcome, reason)
            forecast.skip_to(max(eve, self._next_hour(at)) if hourly else eve)

    def _lane(self, wakeup: Wakeup) -> list[tuple[int, int, str]]:
        """Return a frequent wake-up's row, as (first hour, number of hours, state) segments."""
        rows = self._outcomes([wakeup.id]).exclude(A_STRETCH)
        quarters = rows.values_list(QuarterHour("due_at"), "outcome", "has_failed").distinct()
        entries = [
            _entry(datetime.fromtimestamp(n * QUARTER_HOUR, UTC), wakeup, "failed" if bad else how)
            for n, how, bad in quarters
        ]
        entries += [*self._stretches({wakeup.id: wakeup}, True), *self._coming(wakeup, True)]
        entries.sort(key=lambda each: -RANKS[each.state])
        states = {(each.at - self.start) // HOUR: each.state for each in entries}
        groups = ((state, list(hours)) for state, hours in groupby(range(self.length), states.get))
        return [(hours[0], len(hours), state) for state, hours in groups if state]

    def _next_hour(self, at: datetime) -> datetime:
        return self.start + ((at - self.start) // HOUR + 1) * HOUR


def _entry(at: datetime, wakeup: Wakeup, state: str, why: str = "") -> Entry:
    """Build an entry. A time skipped for quiet hours or a holiday gets a state of its own."""
    if state == Firing.Outcome.SKIPPED and (wakeup.holidays or wakeup.quiet_hours):
        shape, zone = wakeup.shape, wakeup.zone
        if shape.holiday_at(at, zone):
            state = "holiday"
        elif shape.quiet and shape.quiet.end_of(at, zone):
            state = "quiet"
    return Entry(at, wakeup, state, why)


def _slot_of(instant: datetime) -> tuple[date, int]:
    wall = timezone.localtime(instant)
    return wall.date(), wall.hour

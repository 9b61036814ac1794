"""A week of past and coming firings, by day and hour."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from itertools import groupby, takewhile
from typing import Any

from django.db.models import Exists, OuterRef
from django.utils import timezone

from wakeful.console.times import start_of
from wakeful.conversations.models import Execution
from wakeful.db.ids import first_id_at
from wakeful.db.totals import QUARTER_HOUR, QuarterHour
from wakeful.wakeups.explain.warnings import coming_times
from wakeful.wakeups.models import BrokenRule, Firing, Hold, Status, Wakeup, WakeupQuerySet

HOUR = timedelta(hours=1)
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
    "waiting": "Held, or awaiting approval",
    "skipped": "Skipped",
    "quiet": "Quiet hours",
    "holiday": "Holiday",
}
"""In order of priority: if a cell can't show all its entries, earlier states win."""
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
    def __init__(self, wakeups: WakeupQuerySet[Wakeup], monday: date, now: datetime) -> None:
        self.days = [monday + timedelta(n) for n in range(7)]
        self.start, self.end, self.now = start_of(monday), start_of(monday + timedelta(7)), now
        self.length = round((self.end.timestamp() - self.start.timestamp()) / 3600)
        """In hours. It is not 168 when the clocks change."""
        chosen, self.is_whole = self._choose(wakeups)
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
        present = _slot_of(self.now)
        return [
            (hour, [Cell(day, cells[day, hour], (day, hour) == present) for day in self.days])
            for hour in range(24)
        ]

    def in_hour(self, day: date, hour: int) -> list[Entry]:
        return [entry for entry in self.entries if _slot_of(entry.at) == (day, hour)]

    def holidays(self) -> dict[date, str]:
        return {_slot_of(e.at)[0]: e.why for e in self.entries if e.state == "holiday"}

    def _choose(self, wakeups: WakeupQuerySet[Wakeup]) -> tuple[list[Wakeup], bool]:
        """The wake-ups to show, and whether all fit: first those due, then those that fired."""
        due = (
            wakeups.active().filter(due_at__lt=self.end) if self.end > self.now else wakeups.none()
        )
        ids = dict.fromkeys(due.values_list("id", flat=True)[: MOST_WAKEUPS + 1])
        if len(ids) <= MOST_WAKEUPS:
            fired = self._firings().filter(wakeup__in=wakeups.order_by().values("pk")).order_by()
            ids |= dict.fromkeys(
                fired.values_list("wakeup", flat=True).distinct()[: MOST_WAKEUPS + 1]
            )
        return list(Wakeup.objects.filter(pk__in=list(ids)[:MOST_WAKEUPS])), len(
            ids
        ) <= MOST_WAKEUPS

    def _firings(self) -> Any:
        # Narrow by id, which is indexed and sorts by time: a firing is made when due, or later.
        since = Firing.objects.filter(pk__gte=first_id_at("fir", self.start - HOUR))
        return since.filter(due_at__gte=self.start, due_at__lt=self.end)

    def _outcomes(self, ids: list[str]) -> Any:
        failed = Execution.objects.filter(message=OuterRef("message_id"), status="failed")
        return self._firings().filter(wakeup__in=ids).annotate(has_failed=Exists(failed)).order_by()

    def _past(self, wakeups: dict[str, Wakeup]) -> Iterator[Entry]:
        columns = "due_at", "wakeup", "outcome", "has_failed", "reason"
        rows = self._outcomes(list(wakeups)).values_list(*columns)[: MOST_WAKEUPS * 7 * MOST_A_DAY]
        for at, id, outcome, has_failed, reason in rows:
            yield Entry(at, wakeups[id], "failed" if has_failed else outcome, reason)

    def _coming(self, wakeup: Wakeup) -> Iterator[Entry]:
        enough = int((wakeup.runs_per_day + 1) * ((self.end - self.now).days + 1) * 1.5) + 1
        for at in coming_times(wakeup, self.now, max(0, enough if wakeup.recurring else 2)):
            if self.start <= at < self.end:
                yield Entry(at, wakeup, _state_to_come(wakeup))
        if wakeup.quiet_hours or wakeup.holidays:
            times = takewhile(lambda at: at < self.end, self._times_after(wakeup, self.start))
            yield from (each for at in times if (each := _entry_at(at, wakeup)).state != "coming")

    def _times_after(self, wakeup: Wakeup, after: datetime) -> Iterator[datetime]:
        """The times of the wake-up's rule, including those in quiet hours and on holidays."""
        if wakeup.status != Status.PENDING or not wakeup.rule_at:
            return iter(())
        try:
            times = wakeup.cadence.times_after(
                max(after, wakeup.rule_at, self.now) - timedelta.resolution
            )
        except BrokenRule:
            return iter(())
        last = wakeup.until or self.end
        if wakeup.most_runs and wakeup.runs_per_day:
            last = min(
                last,
                wakeup.rule_at + timedelta((wakeup.most_runs - wakeup.runs) / wakeup.runs_per_day),
            )
        return takewhile(lambda at: at <= last, times)

    def _lane(self, wakeup: Wakeup) -> list[tuple[int, int, str]]:
        """Stretches of the week's hours, each with its start, its length and its state."""
        states: dict[int, str] = {}
        rows = self._outcomes([wakeup.id]).values_list(
            QuarterHour("due_at"), "outcome", "has_failed"
        )
        for quarter, outcome, has_failed in rows.distinct():
            hour = int((quarter * QUARTER_HOUR - self.start.timestamp()) // 3600)
            states[hour] = min(
                states.get(hour, "holiday"),
                "failed" if has_failed else outcome,
                key=RANKS.__getitem__,
            )
        after = self.start
        while (at := next(self._times_after(wakeup, after), self.end)) < self.end:
            hour = (at - self.start) // HOUR
            state = _entry_at(at, wakeup).state
            states.setdefault(hour, _state_to_come(wakeup) if state == "coming" else state)
            after = self.start + (hour + 1) * HOUR
        groups = (
            (state, list(hours)) for state, hours in groupby(range(self.length), key=states.get)
        )
        return [(hours[0], len(hours), state) for state, hours in groups if state]


def _state_to_come(wakeup: Wakeup) -> str:
    is_stopped = wakeup.status == Status.AWAITING_APPROVAL or wakeup.hold == Hold.AUTONOMY
    return "waiting" if is_stopped else "coming"


def _entry_at(at: datetime, wakeup: Wakeup) -> Entry:
    shape = wakeup.shape
    if holiday := shape.holiday_at(at, wakeup.zone):
        return Entry(at, wakeup, "holiday", holiday)
    return Entry(
        at, wakeup, "quiet" if shape.quiet and shape.quiet.end_of(at, wakeup.zone) else "coming"
    )


def _slot_of(instant: datetime) -> tuple[date, int]:
    wall = timezone.localtime(instant)
    return wall.date(), wall.hour

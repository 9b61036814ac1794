"""Limits on a rule's times: an end, daily quiet hours, and public holidays."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, time, timedelta, tzinfo
from functools import lru_cache
from itertools import chain

from wakeful.errors import Invalid, quote
from wakeful.timing.public_holidays import holiday_on
from wakeful.timing.rules import DAY, Rule
from wakeful.timing.zones import instant_of, readings, wall_of

CLOCK = r"([0-9]{1,2})(?:[:.]([0-5][0-9])(?::00)?)? ?([ap]m)?"
WINDOW = re.compile(rf"(?:from )?{CLOCK} ?(?:-|\u2013|to|until) ?{CLOCK}")
MOST_CUT_IN_A_ROW = 800
"""After this many quiet periods or holidays in a row, assume that the rule never fires."""


@dataclass(frozen=True)
class QuietHours:
    """A daily period from `start` up to, but not including, `end`."""

    start: time
    end: time

    def __str__(self) -> str:
        return f"{self.start:%H:%M}-{self.end:%H:%M}"

    def end_of(self, instant: datetime, zone: tzinfo) -> datetime | None:
        """Return when the quiet hours around this instant end, or None if it is outside them."""
        wall = wall_of(instant, zone)
        after_start, before_end = wall.time() >= self.start, wall.time() < self.end
        crosses_midnight = self.start >= self.end
        is_quiet = (after_start or before_end) if crosses_midnight else (after_start and before_end)
        if not is_quiet:
            return None
        end = datetime.combine(wall.date() if before_end else wall.date() + DAY, self.end)
        first = instant_of(end, zone)
        return first if first > instant else readings(end, zone)[1]


@lru_cache(maxsize=1024)
def parse_quiet_hours(text: str) -> QuietHours:
    if not (found := WINDOW.fullmatch(" ".join(text.lower().split()))):
        raise Invalid(f"{quote(text)} is not a stretch of the day. Send it like 22:00-06:00.")
    quiet = QuietHours(_time(*found.groups()[:3]), _time(*found.groups()[3:]))
    if quiet.start == quiet.end:
        raise Invalid("Quiet hours that end when they start cover the whole day.")
    return quiet


def _time(hour: str, minute: str | None, half: str | None) -> time:
    if int(hour) > (12 if half else 24) or (int(hour) == 24 and int(minute or 0)):
        raise Invalid(f"{hour}{half or ''} is not an hour of the day.")
    return time(int(hour) % 12 + 12 * (half == "pm") if half else int(hour) % 24, int(minute or 0))


@dataclass(frozen=True)
class Shape:
    until: datetime | None = None
    quiet: QuietHours | None = None
    holds: bool = False
    """If true, times in quiet hours collapse into one at their end, instead of being dropped."""
    holidays: str | None = None
    """The country or region whose public holidays are skipped, such as DE-BY."""
    offset: timedelta = timedelta()
    """The delay that spreading adds to each time. Holidays are judged without it."""

    def holiday_at(self, due: datetime, zone: tzinfo) -> str | None:
        return self.holidays and holiday_on(self.holidays, wall_of(due - self.offset, zone).date())

    def times(self, rule: Rule, first: datetime) -> Iterator[datetime]:
        """Yield the rule's times from `first` on, applying the end, quiet hours and holidays."""
        times, cut_in_a_row = chain([first], rule.times_after(first)), 0
        while (due := next(times, None)) and due <= (self.until or due):
            is_a_holiday = self.holiday_at(due, rule.zone)
            if is_a_holiday:
                midnight = datetime.combine(wall_of(due - self.offset, rule.zone) + DAY, time())
                end: datetime | None = instant_of(midnight, rule.zone) + self.offset
            else:
                end = self.quiet.end_of(due, rule.zone) if self.quiet else None
            if not end:
                cut_in_a_row = 0
                yield due
            elif self.holds and not is_a_holiday:
                times = chain(rule.times_after(end + self.offset))
                yield end + self.offset
            else:
                cut_in_a_row += 1
                if cut_in_a_row >= MOST_CUT_IN_A_ROW:
                    return
                times = chain(rule.times_after(max(due, end - timedelta.resolution)))

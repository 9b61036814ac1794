"""A recurring rule split into days and times, which can be written as cron or else as an RRULE."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import date, datetime, time, tzinfo
from typing import Any, Self

from wakeful.timing.cron import Cron
from wakeful.timing.recurrence import Recurrence
from wakeful.timing.recurrence_syntax import STAMP, WEEKDAYS
from wakeful.timing.rules import Rule

FREQUENCIES = {"day": "DAILY", "week": "WEEKLY", "month": "MONTHLY", "year": "YEARLY"}
MINUTES_A_DAY = 24 * 60
WORKDAYS, WEEKEND, ALL_DAYS = (0, 1, 2, 3, 4), (5, 6), tuple(range(7))
ALL_MONTHS = tuple(range(1, 13))


@dataclass(frozen=True)
class Parts:
    """A rule's days and times, without its start, end or count.

    Times of day are minutes after midnight.
    """

    # These fields give the days. The exceptions below have already been removed from them.
    unit: str = "day"
    interval: int = 1
    weekdays: tuple[int, ...] = ALL_DAYS
    positions: tuple[int, ...] = ()
    """Which of the month's `weekdays` count: 2 is the second. With all seven, days of the month."""
    months: tuple[int, ...] = ALL_MONTHS

    # These give the times of day. With a step, `times` lists every step within the window.
    times: tuple[int, ...] = ()
    step_seconds: int | None = None
    window: tuple[int, ...] = ()
    """The first and the last time of a stepped rule, or empty if it runs all day."""
    past_the_hour: tuple[int, ...] = ()

    except_weekdays: tuple[int, ...] = ()
    except_months: tuple[int, ...] = ()
    except_times: tuple[int, ...] = ()
    except_dates: tuple[str, ...] = ()
    """Dates to leave out, written like 20270113."""

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        values: Any = {n: tuple(v) if isinstance(v, list) else v for n, v in stored.items()}
        return cls(**values)

    def as_json(self) -> dict[str, Any]:
        return {n: list(v) if isinstance(v, tuple) else v for n, v in vars(self).items()}

    @property
    def is_every_day(self) -> bool:
        days = (self.interval, self.weekdays, self.positions, self.months)
        return days == (1, ALL_DAYS, (), ALL_MONTHS)

    def without_exceptions(self) -> Self:
        return replace(
            self,
            weekdays=tuple(sorted({*self.weekdays, *self.except_weekdays})),
            months=tuple(sorted({*self.months, *self.except_months})),
            times=tuple(sorted({*self.times, *self.except_times})),
            except_weekdays=(),
            except_months=(),
            except_times=(),
            except_dates=(),
        )

    def rule(self, zone: tzinfo, after: datetime, anchor: date | None = None) -> Rule:
        """Build the rule. An interval counts from `anchor`, or from the first time past `after`."""
        if self._is_cron():
            return Cron.from_spec(" ".join([*self.cron_times(), *self._cron_days()]), zone)
        if self.interval > 1 and anchor:
            return self._recurrence(zone, anchor, self.interval)
        rule = self._recurrence(zone, after.astimezone(zone).date(), 1)
        if self.interval > 1 and (first := rule.next_after(after)):
            return self._recurrence(zone, first.astimezone(zone).date(), self.interval)
        return rule

    def cron_times(self) -> list[str]:
        """Return cron's minute and hour fields, or [] if one expression can't give these times."""
        if len(groups := self.time_groups()) != 1:
            return []
        ((minutes, hours),), may_step = groups, bool(self.step_seconds)
        return [_field(minutes, range(60), may_step), _field(hours, range(24), may_step)]

    def time_groups(self, singly: bool = False) -> list[tuple[list[int], list[int]]]:
        """Group the times as (minutes, hours) pairs. With `singly`, each time is its own pair."""
        minutes: dict[int, list[int]] = {}
        for hour, minute in sorted(divmod(each, 60) for each in self.times):
            minutes.setdefault(hour, []).append(minute)
        if singly:
            return [([minute], [hour]) for hour in minutes for minute in minutes[hour]]
        hours: dict[tuple[int, ...], list[int]] = {}
        for hour, its_minutes in minutes.items():
            hours.setdefault(tuple(its_minutes), []).append(hour)
        return [(list(its_minutes), its_hours) for its_minutes, its_hours in hours.items()]

    def _is_cron(self) -> bool:
        is_plain = not self.positions or (self.weekdays == ALL_DAYS and min(self.positions) > 0)
        return is_plain and self.interval == len(self.time_groups()) == 1 and not self.except_dates

    def _cron_days(self) -> list[str]:
        return [
            _field(self.positions or range(1, 32), range(1, 32)),
            _field(self.months, range(1, 13)),
            _field([(day + 1) % 7 for day in self.weekdays], range(7)),
        ]

    def _recurrence(self, zone: tzinfo, start: date, interval: int) -> Rule:
        days, midnight = self._days(), datetime.combine(start, time())
        lines = [f"DTSTART:{midnight:{STAMP}}"]
        # BYSETPOS would count the times of day too, so with it each time has its own line.
        for minutes, hours in self.time_groups(singly="BYSETPOS" in days):
            parts = days | {"INTERVAL": [interval], "BYHOUR": hours, "BYMINUTE": minutes}
            lines.append(";".join(f"{k}={','.join(map(str, v))}" for k, v in parts.items()))
        lines += [f"EXDATE:{day}" for day in self.except_dates]
        return Recurrence.parse("\n".join(lines), zone, midnight.replace(tzinfo=zone))

    def _days(self) -> dict[str, list[str] | list[int]]:
        unit = "month" if self.positions and self.interval == 1 else self.unit
        parts: dict[str, list[str] | list[int]] = {"FREQ": [FREQUENCIES[unit]]}
        names = [WEEKDAYS[day] for day in self.weekdays]
        if self.months != ALL_MONTHS:
            parts["BYMONTH"] = list(self.months)
        if not self.positions:
            return (
                parts if self.weekdays == ALL_DAYS and unit == "day" else parts | {"BYDAY": names}
            )
        if self.weekdays == ALL_DAYS:
            return parts | {"BYMONTHDAY": list(self.positions)}
        if len(names) == 1:
            return parts | {"BYDAY": [f"{n}{names[0]}" for n in self.positions]}
        return parts | {"BYDAY": names, "BYSETPOS": list(self.positions)}


def union_of(several: list[Parts], zone: tzinfo, after: datetime) -> Rule:
    """Build one rule that fires at the times of all these parts. Their intervals must be 1."""
    start = after.astimezone(zone).date()
    texts = [each._recurrence(zone, start, 1).spec for each in several]
    return Recurrence.from_spec("\n".join(dict.fromkeys("\n".join(texts).split())), zone)


def _field(chosen: Iterable[int], every: range, may_step: bool = False) -> str:
    values = sorted(chosen)
    step = values[1] - values[0] if len(values) > 1 else 0
    if values == list(every):
        return "*"
    if may_step and step and values == list(every[::step]) and len(every) % step == 0:
        return f"*/{step}"
    if len(values) > 2 and values == list(range(values[0], values[-1] + 1)):
        return f"{values[0]}-{values[-1]}"
    return ",".join(map(str, values))

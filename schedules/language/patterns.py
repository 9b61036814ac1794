"""Days and times of day, written as cron where that can say them, else as a recurrence."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import date, datetime, time, timedelta

from schedules.language.facts import Setting
from schedules.language.parts.days import ALL_DAYS
from wakeful.timing import Cron, Recurrence, Rule
from wakeful.timing.recurrence_syntax import STAMP, WEEKDAYS

FREQUENCIES = {"day": "DAILY", "week": "WEEKLY", "month": "MONTHLY", "year": "YEARLY"}
ALL_MONTHS = tuple(range(1, 13))


@dataclass
class Pattern:
    times: list[timedelta]
    follows_clock: bool = False
    """Its times are steps, which go on through a change of the clocks."""
    unit: str = "day"
    interval: int = 1
    weekdays: tuple[int, ...] = ALL_DAYS
    positions: tuple[int, ...] = ()
    """Which of those weekdays in a month; with all seven, the days of the month."""
    months: tuple[int, ...] = ALL_MONTHS
    excluded: list[date] = field(default_factory=list)

    def rule(self, setting: Setting, start: datetime) -> Rule:
        """With an interval, it counts from its first time after `start`."""
        if self._is_cron():
            return Cron.from_spec(self._cron(), setting.zone)
        day = start.astimezone(setting.zone).date()
        rule = self._recurrence(setting, day, 1)
        if self.interval > 1 and (first := rule.next_after(start)):
            return self._recurrence(setting, first.astimezone(setting.zone).date(), self.interval)
        return rule

    def _hours_by_minutes(self) -> dict[tuple[int, ...], list[int]]:
        minutes: dict[int, list[int]] = {}
        for hour, minute in sorted(divmod(each.seconds // 60, 60) for each in self.times):
            minutes.setdefault(hour, []).append(minute)
        hours: dict[tuple[int, ...], list[int]] = {}
        for hour, its_minutes in minutes.items():
            hours.setdefault(tuple(its_minutes), []).append(hour)
        return hours

    def _is_cron(self) -> bool:
        is_plain = not self.positions or (self.weekdays == ALL_DAYS and min(self.positions) > 0)
        return (
            is_plain and self.interval == len(self._hours_by_minutes()) == 1 and not self.excluded
        )

    def _cron(self) -> str:
        ((minutes, hours),) = self._hours_by_minutes().items()
        fields = [
            _field(minutes, range(60), self.follows_clock),
            _field(hours, range(24), self.follows_clock),
            _field(self.positions or range(1, 32), range(1, 32)),
            _field(self.months, range(1, 13)),
            _field([(day + 1) % 7 for day in self.weekdays], range(7)),
        ]
        return " ".join(fields)

    def _recurrence(self, setting: Setting, start: date, interval: int) -> Rule:
        groups = list(self._hours_by_minutes().items())
        days = self._days()
        if "BYSETPOS" in days:  # It would count the times of day too.
            groups = [((m,), [h]) for minutes, hours in groups for h in hours for m in minutes]
        lines = [f"DTSTART:{datetime.combine(start, time()):{STAMP}}"]
        for minutes, hours in groups:
            parts = days | {"INTERVAL": [interval], "BYHOUR": hours, "BYMINUTE": list(minutes)}
            lines.append(";".join(f"{k}={','.join(map(str, v))}" for k, v in parts.items()))
        lines += [f"EXDATE:{day:%Y%m%d}" for day in self.excluded]
        return Recurrence.parse("\n".join(lines), setting.zone, setting.now)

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

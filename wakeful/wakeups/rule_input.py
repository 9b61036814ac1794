"""From the fields that say when, to a rule."""

from dataclasses import dataclass
from datetime import datetime, timedelta, tzinfo

from wakeful.api.inputs import Values, exactly_one
from wakeful.errors import Invalid, about
from wakeful.timing import Cron, Interval, Once, Recurrence, Rule, parse_instant
from wakeful.timing.words import duration_in_words, in_words

LONGEST_SECONDS = 100 * 366 * 86_400


@dataclass(frozen=True)
class When:
    """A rule that someone has just asked for."""

    field: str
    rule: Rule
    first: datetime
    now: datetime
    notes: tuple[str, ...]

    def check_ahead(self, least: int, most: int) -> None:
        """Bounds, in seconds from now, on a single time."""
        ahead = (self.first - self.now).total_seconds()
        if not self.rule.recurring and not least <= ahead <= most:
            raise Invalid(
                f"The time must be from {duration_in_words(least)} to {duration_in_words(most)} "
                f"ahead, not {duration_in_words(int(ahead))}. "
                f"It is now {in_words(self.now, self.rule.zone)}.",
                self.field,
            )

    def check_gap(self, least: int) -> None:
        if (gap := self.rule.smallest_gap(self.now).total_seconds()) < least:
            raise Invalid(
                f"Its times must be at least {duration_in_words(least)} apart, "
                f"but its smallest gap is {duration_in_words(gap)}.",
                self.field,
            )


def read_when(values: Values, fields: tuple[str, ...], zone: tzinfo, now: datetime) -> When:
    """Exactly one of `fields` must be given, and must come due after `now`."""
    field = exactly_one(values, *fields)
    with about(field):
        rule, notes = _rule(field, values[field], zone, now)
    return when_of(field, rule, now, notes)


def when_of(
    field: str, rule: Rule, now: datetime, notes: tuple[str, ...], after: datetime | None = None
) -> When:
    if first := rule.next_after(after or now):
        return When(field, rule, first, now, notes)
    past = in_words(rule.at, rule.zone) if isinstance(rule, Once) else "Its last time"
    raise Invalid(f"{past} is in the past. It is now {in_words(now, rule.zone)}.", field)


def _rule(
    field: str, value: str | int, zone: tzinfo, now: datetime
) -> tuple[Rule, tuple[str, ...]]:
    if isinstance(value, int):
        if not 0 < value <= LONGEST_SECONDS:
            raise Invalid("Send a number of seconds from now, above zero and under 100 years.")
        delay = timedelta(seconds=value)
        if field == "every_seconds":
            return Interval(zone, now + delay, delay), ()
        return Once(zone, now + delay), ()
    if field == "cron":
        return Cron.from_spec(value, zone), ()
    if field == "rrule":
        return Recurrence.parse(value, zone, now), ()
    reading = parse_instant(value, zone, now)
    return Once(zone, reading.instant), reading.notes

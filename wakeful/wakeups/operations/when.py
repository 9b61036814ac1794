"""Turning the time fields of a new wake-up, or of an edit, into a timetable."""

from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime, time, timedelta, timezone, tzinfo
from functools import lru_cache

from django.conf import settings

from wakeful import language
from wakeful.api.inputs import Input, Moment, Text, Values, exactly_one
from wakeful.errors import Invalid, about
from wakeful.timing import Cron, Interval, NoTimes, Once, Recurrence, Rule, find_zone
from wakeful.timing.instants import LONGEST_SECONDS
from wakeful.timing.timetable import Timetable
from wakeful.timing.zones import instant_of
from wakeful.wakeups.models import Wakeup
from wakeful.wakeups.policy import Bounds, Policy, W
from wakeful.words import duration_in_words, in_words

LONGEST_TEXT = 20_000
ROOM_FOR_THE_TIME = 500
"""A request may be this many characters longer than a text, since it also says when."""

MAKE_IT_DUE = ("on_event", "after", "back_to_back")
"""Options that make a wake-up due, so that it needs no time."""

_read_request = lru_cache(maxsize=256)(lambda *asked: language.read_request(*asked))
"""Parsing is cached, since a batch often has the same request for each of its users."""


def text_field(help_text: str, *, required: bool, longest: int = LONGEST_TEXT) -> Text:
    longest = settings.WAKEFUL_TEXT_MAX_LENGTH or longest
    return Text(required=required, max_length=longest, help_text=help_text)


def request_field(help_text: str) -> Text:
    longest = (settings.WAKEFUL_TEXT_MAX_LENGTH or LONGEST_TEXT) + ROOM_FOR_THE_TIME
    return Text(required=False, max_length=longest, help_text=help_text)


def start_field() -> Moment:
    return Moment(required=False, help_text="Don't start repeating before this time.")


class CreationInput(Input):
    idempotency_key = Text(required=False, help_text="Stops a retry from creating a duplicate.")


class EditInput(Input):
    request = request_field("The change, in plain English, such as `at 10am`.")


@dataclass(frozen=True)
class When:
    """A timetable that someone asked for at `now`, in `field`."""

    field: str
    timetable: Timetable
    now: datetime
    notes: tuple[str, ...] = ()
    lead_in: str = ""
    is_fixed: bool = False
    """Set for "in two hours" or "9am Tokyo time", which must not follow its user's zone."""

    def first_after(self, after: datetime) -> datetime:
        """Return the first time after `after`. Raise Invalid if the rule has none left."""
        rule = self.timetable.rule
        if isinstance(rule, NoTimes):
            return max(after, self.timetable.starts_at or after)
        if first := rule.next_after(self.timetable.begins_after(after)):
            return first
        past = in_words(rule.at, rule.zone) if isinstance(rule, Once) else "Its last time"
        raise Invalid(
            f"{past} is in the past. It is now {in_words(self.now, rule.zone)}.", self.field
        )

    def check(self, bounds: Bounds) -> None:
        rule, first = self.timetable.rule, self.first_after(self.now)
        ahead = (first - self.now).total_seconds()
        if bounds.ahead and not rule.recurring and not bounds.ahead[0] <= ahead <= bounds.ahead[1]:
            least, most = map(duration_in_words, bounds.ahead)
            raise Invalid(
                f"The time must be from {least} to {most} ahead, not "
                f"{duration_in_words(int(ahead))}. It is now {in_words(self.now, rule.zone)}.",
                self.field,
            )
        gap = rule.smallest_gap(self.now).total_seconds()
        if gap < bounds.least_gap:
            raise Invalid(
                f"Its times must be at least {duration_in_words(bounds.least_gap)} apart, "
                f"but its smallest gap is {duration_in_words(gap)}.",
                self.field,
            )


def read_when(values: Values, fields: tuple[str, ...], zone: tzinfo, now: datetime) -> When:
    """Parse a time field. The values must have exactly one of `fields`."""
    field = exactly_one(values, *fields)
    value = values[field]
    with about(field):
        if field == "cron":
            return When(field, Timetable(Cron.from_spec(value, zone)), now)
        if field == "rrule":
            return When(field, Timetable(Recurrence.parse(value, zone, now)), now)
        if isinstance(value, str):
            reading = language.read_moment(value, zone, now)
            is_fixed = not _is_local(value, reading.instant, zone, now)
            timetable = Timetable(Once(zone, reading.instant))
            return When(field, timetable, now, reading.notes, is_fixed=is_fixed)
        if not 0 < value <= LONGEST_SECONDS:
            raise Invalid("Send a number of seconds from now, above zero and under 100 years.")
    delay = timedelta(seconds=value)
    rule = (
        Interval(zone, now + delay, delay) if field == "every_seconds" else Once(zone, now + delay)
    )
    return When(field, Timetable(rule), now, is_fixed=not rule.recurring)


def _is_local(text: str, instant: datetime, zone: tzinfo, now: datetime) -> bool:
    """Return whether the text is a local time, and not a delay or a time in another zone.

    A local time has no offset or this zone's own, or it parses to another instant in another zone.
    """
    offset = instant.astimezone(zone).utcoffset() or timedelta()
    with suppress(ValueError):
        return datetime.fromisoformat(text).utcoffset() in (None, offset)
    with suppress(Invalid):
        another_zone = timezone(offset + timedelta(minutes=1))
        return language.read_moment(text, another_zone, now).instant != instant
    return True


def read_new(values: Values, policy: Policy[W], zone: tzinfo, now: datetime) -> tuple[When, Values]:
    """Return a new wake-up's timetable, and its values with those parsed from `request` added."""
    takes_words = ["request"] if "request" in policy.fields._declared_fields else []
    needs_a_time = not any(values.get(name) for name in MAKE_IT_DUE)
    if not needs_a_time and not any(map(values.get, [*takes_words, *policy.when_fields])):
        return with_start(_without_a_time(policy, zone, now), values), values
    if exactly_one(values, *takes_words, *policy.when_fields) != "request":
        return with_start(read_when(values, policy.when_fields, zone, now), values), values
    with about("request"):
        reading = _read_request(values["request"], zone, now, needs_a_time)
    return from_words(reading, values, policy, now)


def _without_a_time(policy: Policy[W], zone: tzinfo, now: datetime) -> When:
    """Return a rule with no times, or the latest allowed deadline if the kind must have a time."""
    ahead = policy.bounds().ahead
    rule = Once(zone, now + timedelta(seconds=ahead[1])) if ahead else NoTimes(zone)
    return When(policy.when_fields[0], Timetable(rule), now, is_fixed=bool(ahead))


def from_words(
    reading: "language.Reading", values: Values, policy: Policy[W], now: datetime
) -> tuple[When, Values]:
    if values.get("notify_only") or values.get("nag_seconds"):
        reading = reading.without_loop()
    assert reading.timetable
    when = When(
        "request", reading.timetable, now, reading.notes, reading.lead_in, reading.is_a_delay
    )
    return with_start(when, values), with_words(values, reading, policy)


def with_start(when: When, values: Values) -> When:
    if "starts_at" not in values:
        return when
    rule = when.timetable.rule
    with about("starts_at"):
        if not rule.recurring:
            raise Invalid("It has one time only, so it has no start.")
        start = language.read_moment(values["starts_at"], rule.zone, when.now, time()).instant
    if isinstance(rule, Interval):
        return replace(when, timetable=Timetable(replace(rule, first=start)))
    return replace(when, timetable=replace(when.timetable, starts_at=start))


def read_change(
    values: Values, policy: Policy[W], wakeup: Wakeup, now: datetime
) -> tuple[When, Values]:
    """Return the timetable after an edit, and its values with those parsed from `request` added."""
    if "timetable" in values:  # A replacement brings a timetable that is already parsed.
        timetable = Timetable.from_json(values["timetable"])
        return When(values["timetable_field"], timetable, now), values
    old = wakeup.timetable
    old = old.in_zone(find_zone(values["timezone"])) if "timezone" in values else old
    if not names_a_time(values, policy):
        return When("timezone", old, now), values
    field = exactly_one(values, "request", *policy.when_fields)
    if field == "request":
        with about(field):
            reading = language.read_edit(values[field], present_of(wakeup, old), now)
        when = When(field if reading.timetable else "timezone", reading.timetable or old, now)
        is_fixed = wakeup.follow_zone and _is_fixed_by(values[field], wakeup, old, when)
        when = replace(when, notes=reading.notes, lead_in=reading.lead_in, is_fixed=is_fixed)
        return when, with_words(values, reading, policy, wakeup.holidays)
    when = read_when(values, (field,), old.rule.zone, now)
    if isinstance(old.rule, Once | NoTimes):
        return when, values
    with about(field):
        match rule := when.timetable.rule:
            case Interval():
                when = replace(when, timetable=language.with_step(old, rule.every, now))
            case Recurrence() if _is_as_first_given(old, values[field], wakeup):
                when = replace(when, timetable=old)
            case Recurrence():
                when = replace(when, timetable=language.with_recurrence(old, values[field], now))
            case Cron():
                when = replace(when, timetable=language.with_rule(old, rule, now))
    return when, values


def _is_fixed_by(words: str, wakeup: Wakeup, old: Timetable, when: When) -> bool:
    """Return whether an edit names another zone or a delay.

    A delay is recognised by parsing the words again a second later, which gives another time.
    """
    rule = when.timetable.rule
    if isinstance(rule, Once) and when.field == "request":
        with suppress(Invalid):
            later = language.read_edit(
                words, present_of(wakeup, old), when.now + timedelta(seconds=1)
            )
            if later.timetable and later.timetable.rule.spec != rule.spec:
                return True
    return str(rule.zone) != str(old.rule.zone)


def _is_as_first_given(old: Timetable, rrule: str, wakeup: Wakeup) -> bool:
    """Return whether the rrule is the one that the wake-up already has.

    A COUNT runs from when the rule was first parsed, and resending the rule must not restart it.
    """

    def meaning(rule: Rule) -> object:
        if not isinstance(rule, Recurrence):
            return None
        return [(each.parts, each.start, each.until) for each in rule.patterns], rule.excluded

    read_at = [wakeup.rule_read_at or wakeup.created_at]
    if isinstance(old.rule, Recurrence):
        # Try the rule's own start too, since that keeps its local time when the zone changes.
        read_at.append(instant_of(old.rule.patterns[0].start, old.rule.zone))
    with suppress(Invalid):
        return any(
            meaning(language.with_recurrence(old, rrule, at).rule) == meaning(old.rule)
            for at in read_at
        )
    return False


def present_of(wakeup: Wakeup, timetable: Timetable) -> "language.Present":
    return language.Present(timetable, wakeup.text, wakeup.runs, wakeup.until)


def names_a_time(values: Values, policy: Policy[W]) -> bool:
    return not values.keys().isdisjoint(["request", *policy.when_fields])


def with_words(
    values: Values, reading: "language.Reading", policy: Policy[W], place: str | None = None
) -> Values:
    """Merge the text and the options parsed from a request into the values.

    They are validated like any input. A value that disagrees is refused, unless it is false or
    null.
    """
    text = {policy.text_field: reading.text}
    options = dict(reading.options)
    if options.get("holidays") is True:
        options["holidays"] = values.get("holidays") or place or settings.WAKEFUL_HOLIDAYS
        if not options["holidays"]:
            raise Invalid(
                "Which country's public holidays? Name it, as in 'except public holidays in "
                "Germany', or send holidays, such as DE-BY.",
                "request",
            )
    said = policy.changes.read(text | options)
    for name, value in said.items():
        if values.get(name) is not None and values[name] is not False and values[name] != value:
            raise Invalid(f"The request and {name} disagree. Keep one of the two.", "request", name)
    return values | said

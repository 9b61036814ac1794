"""The options that shape and bound a wake-up of any kind: reading them, and refusing nonsense."""

from collections.abc import Mapping
from dataclasses import replace
from datetime import datetime, timedelta
from itertools import islice, takewhile
from typing import Any

from django.conf import settings
from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from wakeful.api.inputs import Budget, Choice, Input, Moment, Name, Several, Text, Values
from wakeful.conversations.mentions import check_members
from wakeful.conversations.rosters import Roster
from wakeful.errors import Invalid, about
from wakeful.timing import parse_instant, parse_quiet_hours
from wakeful.timing.clock_changes import instant_of, wall_of
from wakeful.timing.words import duration_in_words, in_words
from wakeful.wakeups.models import Overlap, QuietMode, Wakeup
from wakeful.wakeups.prechecks import find_check

STORED_AS_GIVEN = (
    *("max_runs", "catch_up_seconds", "overlap", "quiet_hours", "quiet_mode", "nag_seconds"),
    *("max_nags", "notify_only", "daily_budget_usd", "new_thread", "silent", "history_limit"),
    *("model", "timeout_seconds", "allowed_tools", "discussion_seconds"),
)
WEEK = timedelta(weeks=1)


def count(help_text: str, least: int = 1, most: int = 1_000_000) -> serializers.IntegerField:
    return serializers.IntegerField(
        required=False, allow_null=True, min_value=least, max_value=most, help_text=help_text
    )


class QuietWindow(Text):
    def to_internal_value(self, data: Any) -> str:
        if isinstance(data, Mapping) and data.keys() == {"start", "end"}:
            data = f"{data['start']}-{data['end']}"
        try:
            return str(parse_quiet_hours(super().to_internal_value(data)[:100]))
        except Invalid as error:
            raise serializers.ValidationError(error.detail) from None


@extend_schema_field(
    {"oneOf": [{"type": "boolean"}, {"type": "array", "items": {"type": "string"}}]}
)
class Repliers(serializers.BooleanField):
    """True for any person, or the names of those who count."""

    def to_internal_value(self, data: Any) -> Any:
        try:
            return super().to_internal_value(data)
        except serializers.ValidationError:
            return Several(child=Name(), max_length=20).run_validation(data) or False


class QuietInput(Input):
    quiet_hours = QuietWindow(
        required=False, allow_null=True, help_text="Local hours with no firing: `22:00-06:00`."
    )
    quiet_mode = Choice(
        QuietMode.values, required=False, help_text="Skip those times, or hold one until the end."
    )


class EndingInput(Input):
    until = Moment(required=False, allow_null=True, help_text="If it repeats: its last moment.")
    max_runs = count("If it repeats: how many times.")


class OptionsInput(QuietInput):
    """For every kind."""

    unless_reply = Repliers(
        required=False, help_text="It ends if a person writes here first. Or a list of who must."
    )
    nag_seconds = count("Repeat this often until it is marked done.", most=30 * 86_400)
    max_nags = count("The most such repeats.", most=100)
    notify_only = serializers.BooleanField(required=False, help_text="Post it, but wake no agent.")
    check = Name(required=False, allow_null=True, help_text="An operator's test that must pass.")
    daily_budget_usd = Budget(help_text="Once its runs have cost this much, it rests.")


class RepeatingInput(OptionsInput, EndingInput):
    """For the kinds that can repeat."""

    overlap = Choice(Overlap.values, required=False, help_text="While its last run is unfinished.")


def set_options(wakeup: Wakeup, values: Values, now: datetime) -> None:
    """Those that are given. Its rule is set already."""
    for name in STORED_AS_GIVEN:
        if name in values:
            setattr(wakeup, name, values[name])
    if "until" in values:
        wakeup.until = values["until"] and _last_moment(values["until"], wakeup, now)
    if "unless_reply" in values:
        repliers = values["unless_reply"]
        wakeup.unless_reply = [] if repliers is True else repliers or None
    if "check" in values:
        with about("check"):
            wakeup.precheck = find_check(values["check"]) if values["check"] else None
        wakeup.check_digest = ""


def check_options(wakeup: Wakeup, roster: Roster) -> None:
    with about("unless_reply"):
        check_members(wakeup.unless_reply or (), roster)
    if wakeup.silent and wakeup.notify_only:
        raise Invalid("Silent and notify_only together would do nothing.", "silent", "notify_only")
    if wakeup.nag_seconds and wakeup.nag_seconds < (least := settings.WAKEFUL_NAG_MIN_SECONDS):
        raise Invalid(f"Nags are at least {duration_in_words(least)} apart.", "nag_seconds")


def check_shape(wakeup: Wakeup, now: datetime) -> None:
    """Something must be left of its rule. Sets its `due_at` and `runs_per_day` by what is."""
    first, zone = wakeup.rule_at or now, wakeup.zone
    if wakeup.until and wakeup.until < first:
        before = (
            "in the past"
            if wakeup.until <= now
            else f"before its next time, {in_words(first, zone)}"
        )
        detail = f"{in_words(wakeup.until, zone)} is {before}. It is now {in_words(now, zone)}."
        raise Invalid(detail, "until")
    if wakeup.max_runs and wakeup.max_runs <= wakeup.runs:
        raise Invalid(f"It has had {wakeup.runs} runs already.", "max_runs")
    if (wakeup.max_runs or 1) > 1 and not wakeup.recurring:
        raise Invalid("It has one time only. Say how often it repeats.", "max_runs")
    if not (posts_at := next(wakeup.shape.times(wakeup.rule, first), None)):
        raise Invalid(
            f"The quiet hours {wakeup.quiet_hours} cover every one of its times. "
            "Change either, or send quiet_mode: hold.",
            "quiet_hours",
        )
    wakeup.due_at, wakeup.runs_per_day = posts_at, round(_runs_per_day(wakeup, first, now), 3)


def _runs_per_day(wakeup: Wakeup, first: datetime, now: datetime) -> float:
    every = wakeup.rule.runs_per_day(now)
    if not wakeup.quiet_hours or every <= 1:
        return every
    # A day shows the pattern of a frequent rule; that of a rarer one needs a week.
    sample = WEEK if every < 300 else WEEK / 7
    times = replace(wakeup.shape, until=None).times(wakeup.rule, first)
    return (
        len(list(takewhile(lambda time: time < first + sample, islice(times, 5000)))) / sample.days
    )


def _last_moment(text: str, wakeup: Wakeup, now: datetime) -> datetime:
    """A date alone includes all of that day."""
    with about("until"):
        reading = parse_instant(text, wakeup.zone, now)
    if reading.has_time:
        return reading.instant
    wall = wall_of(reading.instant, wakeup.zone).replace(hour=23, minute=59, second=59)
    return instant_of(wall, wakeup.zone)

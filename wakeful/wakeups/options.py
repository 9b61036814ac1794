"""Every option of a wake-up, declared once for its input, output, wording and form field."""

import re
from collections.abc import Callable, Collection, Mapping
from copy import deepcopy
from dataclasses import dataclass
from datetime import datetime, time
from typing import Any, TypeVar

from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from wakeful import exact_json, language
from wakeful.api.inputs import (
    Budget,
    Choice,
    ExactJson,
    Input,
    Label,
    Moment,
    Name,
    Several,
    Text,
    Values,
)
from wakeful.conversations.models import WorktreeMode
from wakeful.errors import Invalid, about, quote
from wakeful.events.inputs import EventName, MatchField, match_in_words
from wakeful.timing import parse_quiet_hours, rfc3339
from wakeful.timing.public_holidays import find_place
from wakeful.wakeups.models import AfterResult, Overlap, QuietMode, Wakeup
from wakeful.wakeups.models.options import find_check
from wakeful.words import counted, dollars, duration_in_words, listed, wall_in_words

Fields = TypeVar("Fields", bound=type[Input])

REMINDER, TIMER, SCHEDULE = EVERY_KIND = "reminder", "timer", "schedule"
REPEATING = TIMER, SCHEDULE
GRANTS, MOST_GRANTS = ("allow", "pass_env"), 100
CLEARABLE: dict[str, Any] = {"required": False, "allow_null": True}


@dataclass(frozen=True)
class Option:
    """An option. Unless a subclass overrides it, the value is stored as sent, in column `name`."""

    name: str
    label: str
    field: "serializers.Field[Any, Any, Any, Any]"
    kinds: tuple[str, ...] = EVERY_KIND
    words: Callable[[Any], str] = str

    def get(self, wakeup: Wakeup) -> Any:
        """Return the option's value as JSON, in the form that the API accepts."""
        return getattr(wakeup, self.name)

    def set(self, wakeup: Wakeup, value: Any, now: datetime) -> None:
        setattr(wakeup, self.name, value)

    def in_words(self, wakeup: Wakeup) -> str:
        """Return the option's value in words, or "" if it is not set."""
        value = self.get(wakeup)
        return "" if value is None or value is False or value == "" else self.words(value)


class Until(Option):
    def get(self, wakeup: Wakeup) -> str | None:
        return rfc3339(wakeup.until) if wakeup.until else None

    def set(self, wakeup: Wakeup, value: str | None, now: datetime) -> None:
        """Set `until`. A date without a time means the end of that day."""
        read = language.read_moment(value, wakeup.zone, now, time(23, 59, 59)) if value else None
        wakeup.until = read.instant if read else None

    def in_words(self, wakeup: Wakeup) -> str:
        return wall_in_words(wakeup.until.astimezone(wakeup.zone)) if wakeup.until else ""


class UnlessReply(Option):
    def get(self, wakeup: Wakeup) -> bool | list[str]:
        return wakeup.repliers

    def set(self, wakeup: Wakeup, value: bool | list[str], now: datetime) -> None:
        wakeup.unless_reply = [] if value is True else value or None


class Check(Option):
    def get(self, wakeup: Wakeup) -> str | None:
        return wakeup.precheck.name if wakeup.precheck else None

    def set(self, wakeup: Wakeup, value: str | None, now: datetime) -> None:
        if value and wakeup.conversation_id and wakeup.conversation.key:
            raise Invalid("Checks are the operators' own, and not for a product's users.")
        wakeup.precheck = find_check(value) if value else None


class Retries(Option):
    def set(self, wakeup: Wakeup, value: int | None, now: datetime) -> None:
        wakeup.retries = value or 0

    def in_words(self, wakeup: Wakeup) -> str:
        return str(wakeup.retries or "")


class OwnData(Option):
    """The `data` option. Edits compare and store it as JSON text, since in Python 1 == True."""

    def get(self, wakeup: Wakeup) -> str | None:
        return wakeup.data_json

    def set(self, wakeup: Wakeup, value: str | None, now: datetime) -> None:
        wakeup.data_json = value and str(value)

    def in_words(self, wakeup: Wakeup) -> str:
        return "" if wakeup.data_json is None else exact_json.dumps(wakeup.data, ensure_ascii=False)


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
    """The `unless_reply` field: true for any person, or a list of the names whose reply counts."""

    def to_internal_value(self, data: Any) -> Any:
        try:
            return super().to_internal_value(data)
        except serializers.ValidationError:
            return Several(child=Name(), max_length=20).run_validation(data) or False


class Place(Text):
    def to_internal_value(self, data: Any) -> str:
        try:
            return find_place(super().to_internal_value(data))
        except Invalid as error:
            raise serializers.ValidationError(error.detail) from None


class Word(Text):
    """The name of a model or a tool. It may become a program's argument, so a flag is refused."""

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(max_length=200, **kwargs)

    def to_internal_value(self, data: Any) -> str:
        word = super().to_internal_value(data)
        if word.startswith("-") or not word.isprintable():
            raise serializers.ValidationError(f"{quote(word)} is not a name.")
        return word


class Grant(Several):
    """A list that only an operator sets. No tool offers it."""

    is_for_operators = True

    def to_internal_value(self, data: Any) -> Any:
        return super().to_internal_value(data) or None


class Lock(serializers.BooleanField):
    is_for_operators = True  # No tool offers it, since no model acts as a product's backend.


class Variable(Text):
    def to_internal_value(self, data: Any) -> str:
        name = super().to_internal_value(data)
        if not re.fullmatch(r"(?ai)(?!wakeful_)[a-z_]\w{0,99}", name):
            shown = quote(name.partition("=")[0])
            raise serializers.ValidationError(
                f"{shown} can't be passed. Give a variable's name alone, and none of Wakeful's own."
            )
        return name


def count(help_text: str, least: int = 1, most: int = 1_000_000) -> serializers.IntegerField:
    return serializers.IntegerField(
        min_value=least, max_value=most, help_text=help_text, **CLEARABLE
    )


def flag(name: str, label: str, help_text: str, kinds: tuple[str, ...] = EVERY_KIND) -> Option:
    field = serializers.BooleanField(required=False, help_text=help_text)
    return Option(name, label, field, kinds, lambda _: "Yes")


OPTIONS = (
    Option(
        "name",
        "Name",
        Label(
            max_length=100,
            help_text="Replaces any active wake-up of this name here.",
            **CLEARABLE,
        ),
    ),
    OwnData("data", "Data", ExactJson(help_text="Any JSON, given back on waking.", **CLEARABLE)),
    Until(
        "until",
        "Until",
        Moment(help_text="Stop repeating after this time.", **CLEARABLE),
        REPEATING,
    ),
    Option("max_runs", "Most runs", count("Stop after this many runs.")),
    Option(
        "overlap",
        "Overlap",
        Choice(
            Overlap.values, required=False, help_text="What to do if the last run is unfinished."
        ),
        REPEATING,
    ),
    Option(
        "catch_up_seconds",
        "Catch-up",
        count("How late it may still run after downtime.", 0, 366 * 86_400),
        (SCHEDULE,),
        duration_in_words,
    ),
    Option(
        "quiet_hours",
        "Quiet hours",
        QuietWindow(help_text="Local hours with no firing: `22:00-06:00`.", **CLEARABLE),
    ),
    Option(
        "quiet_mode",
        "In quiet hours",
        Choice(
            QuietMode.values,
            required=False,
            help_text="In quiet hours: skip, or fire at their end.",
        ),
    ),
    Option(
        "holidays",
        "Skips the holidays of",
        Place(help_text="Skip this region's holidays, such as US or DE-BY.", **CLEARABLE),
    ),
    Option(
        "spread_seconds",
        "Spread",
        count("Jitter: a fixed delay of up to this.", 0, 86_400),
        words=duration_in_words,
    ),
    UnlessReply(
        "unless_reply",
        "Ends on a reply from",
        Repliers(
            required=False,
            help_text="End the wake-up if a person (or a listed name) replies.",
        ),
        words=lambda who: "any person" if who is True else listed(who, "or"),
    ),
    Option(
        "nag_seconds",
        "Nags every",
        count("Nag at this interval until marked done.", most=30 * 86_400),
        words=duration_in_words,
    ),
    Option("max_nags", "Most nags", count("Maximum number of nags.", most=100)),
    Check("check", "Check", Name(help_text="Name of a check that must pass first.", **CLEARABLE)),
    Option(
        "daily_budget_usd",
        "Daily budget",
        Budget(help_text="Daily cost limit for its runs."),
        words=dollars,
    ),
    Option(
        "discussion_seconds",
        "Discussion",
        count("How long agents may wake each other after it fires.", 60, 7 * 86_400),
        (TIMER,),
        duration_in_words,
    ),
    Option(
        "history_limit",
        "History",
        count("How many earlier messages a run sees.", least=0, most=1000),
        (SCHEDULE,),
        lambda limit: counted(limit, "message"),
    ),
    Option(
        "model",
        "Model",
        Word(required=False, allow_blank=True, help_text="Model for its runs. Empty: the default."),
        (REMINDER, SCHEDULE),
    ),
    Option(
        "timeout_seconds",
        "Time-out",
        serializers.IntegerField(
            min_value=1, help_text="Time limit per run, up to the agent's.", **CLEARABLE
        ),
        words=duration_in_words,
    ),
    Option(
        "allowed_tools",
        "Allowed tools",
        Several(
            child=Word(), max_length=100, help_text="The only tools its runs may use.", **CLEARABLE
        ),
        words=lambda names: ", ".join(names) or "none",
    ),
    Option(
        "allow",
        "Allowed to",
        Grant(
            child=Word(),
            max_length=MOST_GRANTS,
            help_text="Permission rules for its runs, such as Edit. Operators only.",
            **CLEARABLE,
        ),
        words=", ".join,
    ),
    Option(
        "pass_env",
        "Variables passed",
        Grant(
            child=Variable(),
            max_length=100,
            help_text="Server environment variables to pass to its runs.",
            **CLEARABLE,
        ),
        words=", ".join,
    ),
    Option(
        "worktree",
        "Worktree",
        Choice(
            WorktreeMode.values, required=False, help_text="When runs get their own git worktree."
        ),
        words=lambda mode: "" if mode == WorktreeMode.AUTO else mode,
    ),
    Option(
        "on_event",
        "On the event",
        EventName(help_text="Fire on the event of this name.", **CLEARABLE),
    ),
    Option(
        "match",
        "If its data has",
        MatchField(help_text='Filter on event data: {"run.result": "red"}.', **CLEARABLE),
        words=match_in_words,
    ),
    Option(
        "after",
        "After",
        Label(max_length=100, help_text="Fire when a run of this wake-up ends.", **CLEARABLE),
    ),
    Option(
        "after_result",
        "If that run has",
        Choice(
            AfterResult.values,
            required=False,
            help_text="How the `after` run must end. Default: succeeded.",
        ),
    ),
    Option(
        "debounce_seconds",
        "Debounce",
        count("Merge events this close together.", 0, 86_400),
        words=duration_in_words,
    ),
    flag("until_done", "Until done", "Repeat until its agent says DONE."),
    flag("back_to_back", "Back to back", "Start each run when the last ends.", (SCHEDULE,)),
    Retries("retries", "Retries", count("Times to retry after an agent error.", 0, 20)),
    flag("notify_only", "Notify only", "Post it, but wake no agent."),
    flag("silent", "Silent", "Post only findings and failures.", (REMINDER, SCHEDULE)),
    flag("follow_zone", "Follows the zone", "Follow the user's time zone changes."),
    Option(
        "locked",
        "Locked",
        Lock(required=False, help_text="If set, your product's user can only pause the wake-up."),
        words=lambda _: "Yes",
    ),
    flag("new_thread", "New thread", "Post each firing in a new thread.", (SCHEDULE,)),
)


def options_of(kind: str) -> dict[str, Option]:
    return {option.name: option for option in OPTIONS if kind in option.kinds}


def options_in_words(wakeup: Wakeup, apart_from: Collection[str] = ()) -> dict[str, str]:
    """Return the words for each option that is set and has an effect, by label."""
    idle = [
        *([] if wakeup.quiet_hours else ["quiet_mode"]),
        *([] if wakeup.recurring else ["overlap"]),
        *([] if wakeup.after else ["after_result"]),
    ]
    shown = (option for option in OPTIONS if option.name not in (*idle, *apart_from))
    return {option.label: words for option in shown if (words := option.in_words(wakeup))}


def with_options(kind: str, *only: str) -> Callable[[Fields], Fields]:
    """Return a class decorator that adds a kind's options to an input: all, or those named."""

    def add(fields: Fields) -> Fields:
        options = options_of(kind)
        added = {name: deepcopy(options[name].field) for name in only or options}
        fields._declared_fields = fields._declared_fields | added
        return fields

    return add


def usual_options(wakeup: Wakeup) -> Values:
    """Return the option defaults that depend on the rule.

    A wake-up that only events fire allows overlap, since no later time makes up for a skipped
    event.
    """
    return {"overlap": Overlap.ALLOW.value} if wakeup.has_no_times else {}


def set_options(wakeup: Wakeup, values: Values, now: datetime) -> None:
    """Set the options that are in `values`. The wake-up's zone must be set first."""
    for option in OPTIONS:
        if option.name in values:
            with about(option.name):
                option.set(wakeup, values[option.name], now)

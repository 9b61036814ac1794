"""Form fields for options and verbs. They only carry what is typed; operations do the checking."""

import re
from datetime import UTC, timedelta
from typing import Any

from django import forms
from django.utils import timezone
from rest_framework import serializers

from wakeful.api.inputs import Values
from wakeful.errors import Invalid, quote
from wakeful.language import read_length
from wakeful.timing import rfc3339
from wakeful.timing.words import seconds_in
from wakeful.wakeups.models import Wakeup
from wakeful.wakeups.operations.when import LONGEST_SECONDS
from wakeful.wakeups.options import Option, Repliers, options_of


def option_fields(kind: str) -> dict[str, forms.Field]:
    return {name: _field_of(option) for name, option in options_of(kind).items()}


def option_values(wakeup: Wakeup) -> Values:
    """Its options as they would be typed."""
    values = {name: option.get(wakeup) for name, option in options_of(wakeup.kind).items()}
    values["unless_reply"] = "yes" if values["unless_reply"] is True else wakeup.unless_reply
    if wakeup.until and "until" in values:
        values["until"] = f"{wakeup.until.astimezone(wakeup.zone):%Y-%m-%d %H:%M:%S}"
    return {n: ", ".join(v) if isinstance(v, list) else v for n, v in values.items()}


def arguments_of(verb: str, typed: str) -> Values:
    """A verb's fields, from a length of time such as "30m", or from a time such as "5pm"."""
    words, now = (
        re.sub(r"(?i)^(?:until|till?|to|by|for)\s+|,? please$", "", typed.strip()),
        timezone.now(),
    )
    length = read_length(words, UTC, now) if words else None
    seconds = min(
        seconds_in(words) or int(length.total_seconds() if length else 0), LONGEST_SECONDS
    )
    is_an_hour = re.fullmatch(r"(?i)(?:until|till?|to)\s+[0-9]{1,2}", typed.strip())
    at = f"at {words}" if is_an_hour else words
    if verb == "pause":
        return {"until": rfc3339(now + timedelta(seconds=seconds)) if seconds else at}
    if verb == "snooze" and words and not seconds:
        raise Invalid(f"{quote(typed)} is not a length of time. Write it like 30m, 2h or 1d.")
    if verb == "postpone" and (not at or at.isdigit()):
        raise Invalid("Say by how much or to when, such as 30m or tomorrow at 9.")
    if verb in ("snooze", "postpone"):
        return {"seconds": seconds} if seconds else {"at": at} if at else {}
    return {}


def _field_of(option: Option) -> forms.Field:
    field = option.field
    unit = {"seconds": " (seconds)", "usd": " (USD)"}.get(option.name.rpartition("_")[2], "")
    help_text = str(field.help_text).replace("`", "")
    common: dict[str, Any] = {
        "label": option.label + unit,
        "help_text": help_text,
        "required": False,
    }
    if isinstance(field, Repliers):
        common["help_text"] = "“yes” for any person, or names."
        return forms.CharField(empty_value="no", **common)
    if isinstance(field, serializers.BooleanField):
        return forms.BooleanField(**common)
    if isinstance(field, serializers.ChoiceField):
        return forms.ChoiceField(
            choices=[("", "As usual"), *((c, c.title()) for c in field.choices)], **common
        )
    if isinstance(field, serializers.IntegerField):
        return forms.IntegerField(**common)
    if isinstance(field, serializers.FloatField):
        return forms.FloatField(**common)
    return forms.CharField(empty_value=None if field.allow_null else "", **common)

"""Form fields for options and verbs. They only carry what is typed; operations do the checking."""

import json
import re
from typing import Any

from django import forms
from rest_framework import serializers

from wakeful.api.inputs import ExactJson, Values
from wakeful.wakeups.explain.changes import LABELS
from wakeful.wakeups.models import Wakeup
from wakeful.wakeups.options import Option, Repliers, options_of


def option_fields(kind: str, is_keyed: bool = False) -> dict[str, forms.Field]:
    options = options_of(kind).items()
    return {name: _field_of(option) for name, option in options if is_keyed or name != "locked"}


def option_values(wakeup: Wakeup) -> Values:
    """Its options as they would be typed."""
    values = {name: option.get(wakeup) for name, option in options_of(wakeup.kind).items()}
    values["unless_reply"] = "yes" if values["unless_reply"] is True else wakeup.unless_reply
    if wakeup.until and "until" in values:
        values["until"] = f"{wakeup.until.astimezone(wakeup.zone):%Y-%m-%d %H:%M:%S}"
    values["match"] = json.dumps(wakeup.match, ensure_ascii=False) if wakeup.match else None
    typed = {n: ", ".join(v) if isinstance(v, list) else v for n, v in values.items()}
    return typed | {"data": wakeup.data}


def _field_of(option: Option) -> forms.Field:
    field = option.field
    unit = {"seconds": " (seconds)", "usd": " (USD)"}.get(option.name.rpartition("_")[2], "")
    help_text = re.sub(
        r"`(\w+)`", lambda name: f"“{LABELS.get(name[1], name[1])}”", str(field.help_text)
    ).replace("`", "")
    common: dict[str, Any] = {
        "label": option.label + unit,
        "help_text": help_text,
        "required": False,
    }
    if isinstance(field, ExactJson):
        return forms.JSONField(widget=forms.TextInput, **common)
    if isinstance(field, Repliers):
        common["help_text"] = "“yes” for any person, or names."
        return forms.CharField(empty_value="no", **common)
    if isinstance(field, serializers.BooleanField):
        return forms.BooleanField(**common)
    if isinstance(field, serializers.ChoiceField):
        return forms.ChoiceField(
            choices=[("", "As usual"), *((c, c.title()) for c in field.choices)], **common
        )
    if isinstance(field, serializers.IntegerField) and not unit:
        return forms.IntegerField(**common)
    if isinstance(field, serializers.FloatField):
        return forms.FloatField(**common)
    return forms.CharField(empty_value=None if field.allow_null else "", **common)

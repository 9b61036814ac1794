"""Form fields for options and edits. They only carry the input, which the operations validate."""

import json
import re
from typing import Any

from django import forms
from django.http import HttpRequest
from rest_framework import serializers

from wakeful import language
from wakeful.api.inputs import ExactJson, Values
from wakeful.auth.callers import Caller
from wakeful.db import clock
from wakeful.errors import Invalid, quote
from wakeful.wakeups.explain.changes import LABELS
from wakeful.wakeups.models import BrokenRule, Wakeup
from wakeful.wakeups.operations.changes import Confirmation
from wakeful.wakeups.operations.edit import edit
from wakeful.wakeups.operations.when import present_of
from wakeful.wakeups.options import GRANTS, Option, Repliers, options_of
from wakeful.wakeups.policy import policy_of


def option_fields(kind: str, is_keyed: bool = False) -> dict[str, forms.Field]:
    options = options_of(kind).items()
    return {name: _field_of(option) for name, option in options if is_keyed or name != "locked"}


def option_values(wakeup: Wakeup) -> Values:
    """Return the wake-up's options as a person would type them into the form."""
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


class EditFields(forms.BaseForm):
    """The edit form of the console and the admin.

    It saves only the fields that were changed on the page, so a concurrent edit is not overwritten.
    """

    def fill(self, caller: Caller, wakeup: Wakeup) -> None:
        text = policy_of(wakeup).text_field
        self.initial = {text: wakeup.text, "timezone": wakeup.timezone, **option_values(wakeup)}
        self.caller, self.wakeup = caller, wakeup
        example = "“at 10am” or “every Friday”" if wakeup.recurring else "“at 10am” or “in 2 hours”"
        self.fields = {
            text: forms.CharField(label="Task", widget=forms.Textarea({"rows": 3})),
            "request": forms.CharField(
                label="New time",
                required=False,
                max_length=500,
                widget=forms.TextInput({"autocomplete": "off"}),
                help_text=f"Such as {example}, in {wakeup.timezone}. Empty keeps it.",
            ),
            "timezone": forms.CharField(label="Time zone"),
            **option_fields(wakeup.kind, bool(wakeup.conversation.key)),
        }
        for name in () if caller.is_operator else GRANTS:
            del self.fields[name]
        for field in self.fields.values():
            field.show_hidden_initial = True

    def clean_request(self) -> str:
        """Refuse words that would be parsed as a task, since the task has its own field."""
        words = self.cleaned_data["request"]
        if not words:
            return ""
        try:
            reading = language.read_edit(
                words, present_of(self.wakeup, self.wakeup.timetable), clock.now()
            )
        except (Invalid, BrokenRule) as refusal:
            raise forms.ValidationError(str(refusal)) from None
        if reading.text:
            raise forms.ValidationError(
                f"{quote(reading.text)} is not a time. The task has its own field."
            )
        return str(words)

    def apply(self, request: HttpRequest, is_a_preview: bool = False) -> Confirmation:
        """Make the edit.

        After the browser's Back, the page still holds a new time such as "an hour later". The
        session remembers it, so that it is applied only once.
        """
        changes = {name: self.cleaned_data[name] for name in self.changed_data}
        move = [request.POST.get("csrfmiddlewaretoken"), self.wakeup.id, changes.get("request")]
        moves = request.session.get("moves", [])
        if all(move) and move in moves:
            del changes["request"]
        done = edit(self.caller, self.wakeup, changes) if changes else Confirmation(self.wakeup)
        if all(move) and not is_a_preview:
            request.session["moves"] = [*moves[-50:], move]
        return done

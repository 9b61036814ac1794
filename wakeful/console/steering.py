"""The forms that edit a wake-up, or give a verb its time."""

from collections.abc import Iterable
from typing import Any

from django import forms

from wakeful.accounts.models import Principal
from wakeful.api.inputs import Values
from wakeful.auth.callers import Caller
from wakeful.db import clock
from wakeful.errors import Invalid, quote
from wakeful.language import read_edit
from wakeful.wakeups.interfaces.forms import option_fields, option_values
from wakeful.wakeups.models import BrokenRule, Wakeup
from wakeful.wakeups.operations.when import present_of
from wakeful.wakeups.options import GRANTS
from wakeful.wakeups.policy import policy_of

TIMES = {
    "postpone": ("By, or to", "Such as “30m”, “2 hours” or “tomorrow at 9”."),
    "pause": ("For, or until", "Such as “2 days”, “Monday” or “5pm”."),
}


class TimeForm(forms.Form):
    def __init__(self, verb: str, zone: str, data: Any = None) -> None:
        super().__init__(data)
        label, examples = TIMES[verb]
        help_text = f"{examples} In {zone}."
        self.fields["when"] = forms.CharField(label=label, help_text=help_text, max_length=100)


class HeirForm(forms.Form):
    to = forms.ChoiceField(
        label="To",
        help_text="A person gets its alerts, and it is posted in their name. An agent is woken.",
    )

    def __init__(self, members: Iterable[Principal], data: Any = None) -> None:
        super().__init__(data)
        choices = [(each.name, each.name) for each in members]
        self.fields["to"].choices = choices  # type: ignore[attr-defined]


class EditForm(forms.Form):
    """Saves only the fields changed on the page, so that a concurrent edit is not overwritten."""

    def __init__(self, caller: Caller, wakeup: Wakeup, data: Any = None) -> None:
        text = policy_of(wakeup).text_field
        initial = {text: wakeup.text, "timezone": wakeup.timezone, **option_values(wakeup)}
        super().__init__(data, initial=initial)
        self.wakeup = wakeup
        example = "“at 10am” or “every Friday”" if wakeup.recurring else "“at 10am” or “in 2 hours”"
        self.fields = {
            text: forms.CharField(label="Task", widget=forms.Textarea({"rows": 3})),
            "request": forms.CharField(
                label="New time",
                required=False,
                max_length=500,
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
        """Words that would be read as a task are refused here, since the task has its own field."""
        if not (words := self.cleaned_data["request"]):
            return ""
        try:
            reading = read_edit(words, present_of(self.wakeup, self.wakeup.timetable), clock.now())
        except (Invalid, BrokenRule) as refusal:
            raise forms.ValidationError(str(refusal)) from None
        if reading.text:
            raise forms.ValidationError(
                f"{quote(reading.text)} is not a time. The task has its own field."
            )
        return str(words)

    @property
    def main_fields(self) -> list[forms.BoundField]:
        return list(self)[:3]

    @property
    def options(self) -> list[forms.BoundField]:
        return list(self)[3:]

    def changes(self) -> Values:
        return {name: self.cleaned_data[name] for name in self.changed_data}

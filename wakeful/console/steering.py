"""The forms that edit a wake-up, or give a verb its time."""

from collections.abc import Iterable
from typing import Any

from django import forms

from wakeful.accounts.models import Principal
from wakeful.api.inputs import Values
from wakeful.wakeups.interfaces.forms import option_fields, option_values
from wakeful.wakeups.models import Wakeup
from wakeful.wakeups.policy import policy_of

TIMES = {
    "postpone": ("By, or to", "Such as “30m”, “2 hours” or “tomorrow at 9”."),
    "pause": ("For, or until", "Such as “2 days”, “Monday” or “5pm”."),
}


class TimeForm(forms.Form):
    def __init__(self, verb: str, data: Any = None) -> None:
        super().__init__(data)
        label, help_text = TIMES[verb]
        self.fields["when"] = forms.CharField(label=label, help_text=help_text, max_length=100)


class HeirForm(forms.Form):
    to = forms.ChoiceField(
        label="To", help_text="A person gets its alerts, and it is theirs. An agent is woken by it."
    )

    def __init__(self, members: Iterable[Principal], data: Any = None) -> None:
        super().__init__(data)
        choices = [(each.name, each.name) for each in members]
        self.fields["to"].choices = choices  # type: ignore[attr-defined]


class EditForm(forms.Form):
    """Only the fields that were changed on the page are sent, so another's edit meanwhile stays."""

    def __init__(self, wakeup: Wakeup, data: Any = None) -> None:
        text = policy_of(wakeup).text_field
        initial = {text: wakeup.text, "timezone": wakeup.timezone, **option_values(wakeup)}
        super().__init__(data, initial=initial)
        example = "“at 10am” or “every Friday”" if wakeup.recurring else "“at 10am” or “in 2 hours”"
        self.fields = {
            text: forms.CharField(widget=forms.Textarea({"rows": 3})),
            "request": forms.CharField(
                label="New time", required=False, help_text=f"Such as {example}."
            ),
            "timezone": forms.CharField(label="Time zone"),
            **option_fields(wakeup.kind),
        }
        for field in self.fields.values():
            field.show_hidden_initial = True

    def changes(self) -> Values:
        return {name: self.cleaned_data[name] for name in self.changed_data}

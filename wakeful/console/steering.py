"""The forms that give a verb its time, or its heir."""

from collections.abc import Iterable
from typing import Any

from django import forms

from wakeful.accounts.models import Principal
from wakeful.auth.callers import Caller
from wakeful.wakeups.interfaces.forms import EditFields
from wakeful.wakeups.models import Wakeup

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


class EditForm(EditFields, forms.Form):
    def __init__(self, caller: Caller, wakeup: Wakeup, data: Any = None) -> None:
        super().__init__(data)
        self.fill(caller, wakeup)

    @property
    def main_fields(self) -> list[forms.BoundField]:
        return list(self)[:3]

    @property
    def options(self) -> list[forms.BoundField]:
        return list(self)[3:]

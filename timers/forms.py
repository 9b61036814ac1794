from typing import Any

from django import forms

from timers.operations import create_timer
from wakeful.conversations.callers import Caller
from wakeful.wakeups.creating import Created


class TimerFields(forms.Form):
    """The fields of `create_timer`, which does the checking."""

    conversation = forms.ChoiceField()
    text = forms.CharField(widget=forms.Textarea({"rows": 2}), help_text="@name wakes an agent.")
    after_seconds = forms.IntegerField(label="In seconds", required=False)
    at = forms.CharField(
        label="Or at", required=False, widget=forms.TextInput({"type": "datetime-local"})
    )
    cron = forms.CharField(
        label="Or by cron", required=False, widget=forms.TextInput({"placeholder": "0 9 * * 1-5"})
    )
    timezone = forms.CharField(label="Time zone", required=False)

    def offer(self, caller: Caller) -> None:
        conversations = caller.conversations().values_list("id", "name")
        self.fields["conversation"] = forms.ChoiceField(choices=list(conversations))
        self.fields["timezone"].widget.attrs["placeholder"] = caller.zone_name

    def create(self, caller: Caller, data: dict[str, Any]) -> Created:
        return create_timer(caller, data)

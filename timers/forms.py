from typing import Any

from django import forms

from timers.operations import create_timer
from wakeful.console.composing import Composer
from wakeful.wakeups.operations.changes import Confirmation


class TimerComposer(Composer):
    template_name = "timers/composer.html"

    text = forms.CharField(
        label="Message", widget=forms.Textarea({"rows": 2, "placeholder": "@name wakes an agent"})
    )
    at = forms.CharField(
        label="Once, at", required=False, widget=forms.TextInput({"type": "datetime-local"})
    )
    cron = forms.CharField(
        label="Or by cron", required=False, widget=forms.TextInput({"placeholder": "0 9 * * 1-5"})
    )

    def clean(self) -> None:
        # The operation would say so too, but it would name a field that this form lacks.
        if bool(self.cleaned_data.get("at")) == bool(self.cleaned_data.get("cron")):
            self.add_error("at", "Give either a time or a cron expression.")

    def create(self, data: dict[str, Any]) -> Confirmation:
        return create_timer(self.caller, data)

from typing import Any

from django import forms

from schedules.operations import create_schedule
from wakeful.console.composing import Composer
from wakeful.wakeups.creating import Created
from wakeful.wakeups.models import Overlap, QuietMode, Wakeup


class WordsComposer(Composer):
    template_name = "schedules/composer.html"

    request = forms.CharField(
        label="When and what",
        error_messages={"required": "Say when and what, such as: in 20 minutes, stretch."},
    )

    def create(self, data: dict[str, Any]) -> Created:
        return create_schedule(self.caller, data)


class ScheduleForm(forms.Form):
    """Only the fields that were changed are sent."""

    text = forms.CharField(label="Task", widget=forms.Textarea({"rows": 3}))
    request = forms.CharField(
        label="New time", required=False, help_text="Such as “at 10am” or “every Friday”."
    )
    timezone = forms.CharField(label="Time zone")
    quiet_hours = forms.CharField(
        required=False, empty_value=None, help_text="Such as 22:00-06:00."
    )
    quiet_mode = forms.ChoiceField(label="In quiet hours", choices=QuietMode.choices)
    overlap = forms.ChoiceField(label="If the last run is unfinished", choices=Overlap.choices)
    max_runs = forms.IntegerField(required=False)
    history_limit = forms.IntegerField(required=False)
    model = forms.CharField(required=False)
    daily_budget_usd = forms.FloatField(label="Daily budget (USD)", required=False)
    silent = forms.BooleanField(required=False)
    new_thread = forms.BooleanField(label="A new thread each time", required=False)

    def __init__(self, schedule: Wakeup, data: Any = None) -> None:
        super().__init__(data, initial={n: getattr(schedule, n, None) for n in self.base_fields})

    def changes(self) -> dict[str, Any]:
        return {name: self.cleaned_data[name] for name in self.changed_data}

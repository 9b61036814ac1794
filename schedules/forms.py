from typing import Any

from django import forms

from schedules.operations import create_schedule
from wakeful.console.composing import Composer
from wakeful.wakeups.operations.changes import Confirmation


class WordsComposer(Composer):
    template_name = "schedules/composer.html"

    request = forms.CharField(
        label="When and what",
        error_messages={"required": "Say when and what, such as: in 20 minutes, stretch."},
    )

    def create(self, data: dict[str, Any]) -> Confirmation:
        return create_schedule(self.caller, data)

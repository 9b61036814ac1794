from typing import Any

from django import forms
from django.contrib import admin

from schedules.models import Schedule
from schedules.operations import create_schedule
from wakeful.auth.callers import Caller
from wakeful.wakeups.interfaces.admin import ConversationForm, WakeupAdmin
from wakeful.wakeups.operations.changes import Confirmation


class ScheduleForm(ConversationForm):
    request_text = forms.CharField(
        label="Request",
        widget=forms.Textarea({"rows": 3}),
        help_text="When and what, such as: every weekday at 9 @ops check the backups.",
    )
    timezone = forms.CharField(required=False)

    def create(self, caller: Caller, data: dict[str, Any]) -> Confirmation:
        # The field is called `request_text` because the form's `request` is the HTTP request.
        fields = {"request" if name == "request_text" else name: v for name, v in data.items()}
        # The admin holds a transaction, so on SQLite waiting for a model would block all firing.
        return create_schedule(caller, fields, may_ask_a_model=False)


@admin.register(Schedule)
class ScheduleAdmin(WakeupAdmin):
    form = ScheduleForm
    own_fields = ("mentions",)
    list_filter = ["status", "silent", "rule_type"]

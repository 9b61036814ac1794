from typing import Any

from django import forms
from django.contrib import admin

from reminders.models import Reminder
from reminders.operations import set_reminder
from wakeful.auth.callers import Caller
from wakeful.wakeups.interfaces.admin import WakeupAdmin, WakeupForm
from wakeful.wakeups.operations.changes import Confirmation


class ReminderForm(WakeupForm):
    agent = forms.CharField(help_text="Its name.")
    message = forms.CharField(widget=forms.Textarea)
    delay_seconds = forms.IntegerField(required=False)
    fire_at = forms.CharField(
        required=False, help_text="Such as “tomorrow at 9” or “31 March, 14:00”."
    )
    timezone = forms.CharField(required=False)

    def create(self, caller: Caller, data: dict[str, Any]) -> Confirmation:
        values = {name: value for name, value in data.items() if name != "agent"}
        return set_reminder(caller, data["agent"], values)


@admin.register(Reminder)
class ReminderAdmin(WakeupAdmin):
    form = ReminderForm
    own_fields = ("agent",)
    list_display = ["id", "start", "status", "due_at", "agent", "user_key"]

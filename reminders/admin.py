from typing import Any

from django import forms
from django.contrib import admin

from reminders.models import Reminder
from reminders.operations import set_reminder
from wakeful.accounts.models import Agent
from wakeful.conversations.callers import Caller
from wakeful.wakeups.admin import WakeupAdmin, WakeupForm
from wakeful.wakeups.creating import Created


class ReminderForm(WakeupForm):
    agent = forms.ModelChoiceField(Agent.objects.active())
    message = forms.CharField(widget=forms.Textarea)
    delay_seconds = forms.IntegerField(required=False)
    fire_at = forms.CharField(required=False, help_text="Such as 2027-01-13T09:00.")
    timezone = forms.CharField(required=False)
    model = forms.CharField(required=False)
    timeout_seconds = forms.IntegerField(required=False)
    allowed_tools = forms.CharField(required=False, help_text="With commas between them.")

    def create(self, caller: Caller, data: dict[str, Any]) -> Created:
        values = {name: value for name, value in data.items() if name != "agent"}
        return set_reminder(caller, data["agent"].name, values)


@admin.register(Reminder)
class ReminderAdmin(WakeupAdmin):
    form = ReminderForm
    own_fields = ("agent", "model", "timeout_seconds", "allowed_tools")
    list_display = ["id", "start", "status", "due_at", "agent", "hold"]
    list_filter = ["status", "agent"]

from typing import Any

from django import forms
from django.contrib import admin

from timers.models import Timer
from timers.operations import create_timer
from wakeful.auth.callers import Caller
from wakeful.wakeups.interfaces.admin import ConversationForm, WakeupAdmin
from wakeful.wakeups.operations.changes import Confirmation


class TimerForm(ConversationForm):
    text = forms.CharField(widget=forms.Textarea({"rows": 3}), help_text="@name wakes an agent.")
    after_seconds = forms.IntegerField(required=False)
    at = forms.CharField(required=False, help_text="Such as “tomorrow at 9” or “31 March, 14:00”.")
    cron = forms.CharField(required=False)
    timezone = forms.CharField(required=False)

    def create(self, caller: Caller, data: dict[str, Any]) -> Confirmation:
        return create_timer(caller, data)


@admin.register(Timer)
class TimerAdmin(WakeupAdmin):
    form = TimerForm
    own_fields = ("mentions",)

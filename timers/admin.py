from typing import Any

from django import forms
from django.contrib import admin

from timers.forms import TimerFields
from timers.models import Timer
from wakeful.conversations.authentication import signed_in
from wakeful.wakeups.admin import WakeupAdmin, WakeupForm


class TimerForm(TimerFields, WakeupForm):
    discussion_seconds = forms.IntegerField(required=False)

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.offer(signed_in(self.request))


@admin.register(Timer)
class TimerAdmin(WakeupAdmin):
    form = TimerForm
    own_fields = ("mentions", "discussion_seconds")

"""The console's form for a timer, and the views that set one."""

from typing import Any

from django import forms, template
from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.urls import path
from django.views.decorators.http import require_POST

from timers.operations import create_timer
from wakeful import language
from wakeful.accounts.models import Principal
from wakeful.accounts.principals import find_agent
from wakeful.auth.callers import Caller
from wakeful.console.composing import Composer
from wakeful.console.pages import page
from wakeful.console.submitting import press
from wakeful.console.times import picker
from wakeful.db.clock import now
from wakeful.errors import about
from wakeful.timing import find_zone, rfc3339
from wakeful.wakeups.operations.changes import Confirmation


class TimerComposer(Composer):
    template_name = "timers/composer.html"

    text = forms.CharField(
        label="Message", widget=forms.Textarea({"rows": 2, "placeholder": "@name wakes an agent"})
    )
    timezone = forms.CharField(required=False, widget=forms.HiddenInput)
    """The zone that the page showed, even if the person has chosen another since."""
    cron = forms.CharField(
        label="Or by cron", required=False, widget=forms.TextInput({"placeholder": "0 9 * * 1-5"})
    )

    def __init__(self, caller: Caller, data: Any = None, **initial: Any) -> None:
        super().__init__(caller, data, timezone=caller.zone_name, **initial)
        zone = self["timezone"].value() or caller.zone_name
        self.fields["at"], self.fields["cron"].help_text = picker("Once, at", zone), f"In {zone}."

    def clean(self) -> None:
        # `create_timer` checks this too, but its error names a field that this form lacks.
        if bool(self.cleaned_data.get("at")) == bool(self.cleaned_data.get("cron")):
            self.add_error("at", "Give either a time or a cron expression.")

    def create(self, data: dict[str, Any]) -> Confirmation:
        if data["at"]:  # Only a cron timer has a zone.
            with about("at"):
                zone = find_zone(data.pop("timezone") or self.caller.zone_name)
                data["at"] = rfc3339(language.read_moment(data["at"], zone, now()).instant)
        return create_timer(self.caller, data)


@page
@require_POST
def compose(request: HttpRequest, caller: Caller) -> HttpResponse:
    return TimerComposer(caller, request.POST).answer(request)


@page
@require_POST
def say_hello(request: HttpRequest, caller: Caller, name: str) -> HttpResponse:
    """Set the timer that ends the first steps. It needs no autonomy, so any new agent answers."""

    def set_it() -> str:
        agent, seconds = find_agent(name), settings.WAKEFUL_TIMER_MIN_SECONDS
        text = f"@{agent} Say hello, and tell me what time it is."
        create_timer(
            caller, {"conversation": agent.home.id, "text": text, "after_seconds": max(seconds, 1)}
        )
        return "Timer set."

    return press(request, set_it, "start")


register = template.Library()


@register.simple_tag
def timer_form(
    person: Principal, conversation: str = "", thread: str | None = None
) -> TimerComposer:
    return TimerComposer(
        Caller(person), conversation=conversation, thread=thread, here=bool(conversation)
    )


urlpatterns = [
    path("timers/new", compose, name="new-timer"),
    path("start/<name>", say_hello, name="say-hello"),
]

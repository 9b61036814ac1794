"""The console's form for a schedule, and the views that set and preview one."""

from typing import Any

from django import forms, template
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import path
from django.views.decorators.http import require_POST

from schedules.operations import create_schedule
from wakeful.accounts.models import Principal
from wakeful.auth.callers import Caller
from wakeful.console.composing import Composer, preview_of, preview_of_refusal
from wakeful.console.pages import page
from wakeful.db.rehearsal import dry_run
from wakeful.errors import Refusal
from wakeful.wakeups.operations.changes import Confirmation


class WordsComposer(Composer):
    template_name = "schedules/composer.html"

    request = forms.CharField(
        label="When and what",
        error_messages={"required": "Say when and what, such as: in 20 minutes, stretch."},
    )

    def create(self, data: dict[str, Any]) -> Confirmation:
        return create_schedule(self.caller, data)


@page
@require_POST
def compose(request: HttpRequest, caller: Caller) -> HttpResponse:
    return WordsComposer(caller, request.POST).answer(request)


@page
@require_POST
def foresee(request: HttpRequest, caller: Caller) -> HttpResponse:
    form = WordsComposer(caller, request.POST)
    if not form.is_valid():
        if "request" in form.errors:
            return HttpResponse()
        return render(request, "console/parts/errors.html", {"form": form})
    try:
        with dry_run():
            shown = preview_of(create_schedule(caller, form.asked, may_ask_a_model=False))
    except Refusal as refusal:
        shown = preview_of_refusal(refusal)
    return render(request, "console/parts/preview.html", shown)


register = template.Library()


@register.simple_tag
def words_form(person: Principal) -> WordsComposer:
    return WordsComposer(Caller(person))


urlpatterns = [
    path("schedules/new", compose, name="new-schedule"),
    path("schedules/preview", foresee, name="preview-schedule"),
]

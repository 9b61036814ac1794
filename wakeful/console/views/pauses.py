"""The page that pauses everything, and that shows what waits before it resumes."""

from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from wakeful import language
from wakeful.auth.callers import Caller
from wakeful.console.pages import go_to, page
from wakeful.console.submitting import posted, submit
from wakeful.db import clock
from wakeful.runs import pausing


class PauseForm(forms.Form):
    until = forms.CharField(
        label="For, or until",
        required=False,
        max_length=100,
        help_text="Such as “2 hours” or “Monday”. Empty: until someone resumes it.",
    )


@page
def pause(request: HttpRequest, caller: Caller, id: str | None = None) -> HttpResponse:
    here, scope = pausing.place_for(caller, id), {"conversation": id}
    form = PauseForm(posted(request, "pause"))

    def pause_all(data: dict[str, Any]) -> object:
        return pausing.pause_all(
            caller,
            scope | language.arguments_of("pause", data["until"], clock.now(), is_labelled=True),
        )

    if posted(request, "overdue"):
        done = pausing.resume_all(caller, scope | {"overdue": request.POST["overdue"]})
        messages.success(request, "Everything is resumed." if done.pause else "It was not paused.")
        return go_to(request, "overview")
    if submit(form, pause_all):
        return go_to(request, "overview")
    is_paused = pausing.pauses_seen_by(caller).filter(conversation=here).exists()
    backlog = pausing.resume_all(caller, scope | {"dry_run": True}) if is_paused else None
    context = {"here": here, "form": form, "backlog": backlog, "revoked_keys": pausing.REVOKED_KEYS}
    return render(request, "console/pause.html", context)

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_POST

from schedules.forms import WordsComposer
from schedules.operations import create_schedule
from wakeful.auth.callers import Caller
from wakeful.console.composing import preview_of, preview_of_refusal
from wakeful.console.pages import page
from wakeful.db.rehearsal import dry_run
from wakeful.errors import Refusal


@page
@require_POST
def compose(request: HttpRequest, caller: Caller) -> HttpResponse:
    return WordsComposer(caller, request.POST).answer(request)


@page
@require_POST
def foresee(request: HttpRequest, caller: Caller) -> HttpResponse:
    if not (form := WordsComposer(caller, request.POST)).is_valid():
        return (
            HttpResponse()
            if "request" in form.errors
            else render(request, "console/parts/errors.html", {"form": form})
        )
    try:
        with dry_run():
            shown = preview_of(create_schedule(caller, form.asked, may_ask_a_model=False))
    except Refusal as refusal:
        shown = preview_of_refusal(refusal)
    return render(request, "console/parts/preview.html", shown)

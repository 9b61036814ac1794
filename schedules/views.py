from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_POST

from schedules.forms import WordsComposer
from schedules.preview import preview
from wakeful.console.pages import page
from wakeful.conversations.auth.callers import Caller
from wakeful.errors import Invalid


@page
@require_POST
def compose(request: HttpRequest, caller: Caller) -> HttpResponse:
    return WordsComposer(caller, request.POST).answer(request)


@page
@require_POST
def foresee(request: HttpRequest, caller: Caller) -> HttpResponse:
    """At each pause in typing, and so without a model."""
    if not (words := request.POST.get("request", "").strip()):
        return HttpResponse()
    try:
        shown = preview(caller, {"request": words, "count": 3}, may_ask_a_model=False)
    except Invalid as refusal:
        shown = {"refusal": refusal.detail}
    return render(request, "schedules/preview.html", shown)

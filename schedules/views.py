from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_POST

from schedules.editing import edit_schedule
from schedules.forms import ScheduleForm, WordsComposer
from schedules.policy import policy
from schedules.preview import preview
from wakeful.console.pages import go_to, page, posted, submit
from wakeful.conversations.callers import Caller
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


@page
def edit(request: HttpRequest, caller: Caller, id: str) -> HttpResponse:
    schedule = policy.find(policy.visible_to(caller), id)
    form = ScheduleForm(schedule, posted(request))
    if edited := submit(form, lambda _: edit_schedule(caller, schedule, form.changes())):
        messages.success(request, " ".join(["Saved.", *edited.notes]))
        return go_to(request, "wakeup", schedule.id)
    return render(request, "schedules/edit.html", {"form": form, "wakeup": schedule})

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_POST

from wakeful.console.filters import ExecutionFilter
from wakeful.console.pages import go_to, page
from wakeful.conversations.auth.callers import Caller
from wakeful.conversations.models import Execution
from wakeful.errors import Refusal
from wakeful.wakeups.access import find_execution, visible_to
from wakeful.workspace import runs

PAGE = 50


@page
def executions(request: HttpRequest, caller: Caller) -> HttpResponse:
    bar = ExecutionFilter(caller, request.GET)
    found = bar.narrow(visible_to(caller, Execution))
    if before := request.GET.get("before"):
        found = found.filter(pk__lt=before)
    rows = list(found.prefetch_related("agent", "message")[: PAGE + 1])
    context = {
        "filter": bar,
        "rows": rows[:PAGE],
        "last": rows[PAGE - 1].id if rows[PAGE:] else None,
    }
    return render(request, "console/executions.html", context)


@page
def execution(request: HttpRequest, caller: Caller, id: str) -> HttpResponse:
    return render(request, "console/execution.html", {"execution": find_execution(caller, id)})


@page
@require_POST
def control(request: HttpRequest, caller: Caller, id: str, verb: str) -> HttpResponse:
    found = find_execution(caller, id)
    try:
        changed = (runs.retry if verb == "retry" else runs.cancel)(caller, found)
        messages.success(request, f"The run is {changed.status}.")
    except Refusal as refusal:
        messages.error(request, refusal.detail)
    return go_to(request, "execution", found.id)

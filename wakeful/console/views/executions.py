from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from wakeful.console.filters import ExecutionFilter
from wakeful.console.pages import page
from wakeful.conversations.callers import Caller
from wakeful.conversations.models import Execution
from wakeful.errors import NotFound

PAGE = 50


@page
def executions(request: HttpRequest, caller: Caller) -> HttpResponse:
    bar = ExecutionFilter(caller, request.GET)
    found = bar.narrow(_executions_of(caller))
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
    if not (found := _executions_of(caller).filter(pk=id).first()):
        raise NotFound("There is no such execution in your conversations.")
    return render(request, "console/execution.html", {"execution": found})


def _executions_of(caller: Caller) -> QuerySet[Execution]:
    return Execution.objects.filter(caller.memberships())

"""The list of runs, and a run's page with its steps, questions and buttons."""

from collections.abc import Iterable
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_POST

from wakeful.auth.callers import Caller
from wakeful.console.filters import ExecutionFilter
from wakeful.console.pages import is_htmx, page, show
from wakeful.console.submitting import press
from wakeful.conversations.models import Execution, ExecutionStep
from wakeful.runs import questions
from wakeful.runs.control import cancel, retry
from wakeful.wakeups.access import find_execution, visible_to
from wakeful.wakeups.waits import with_waits

PAGE = 50


@page
def executions(request: HttpRequest, caller: Caller) -> HttpResponse:
    bar = ExecutionFilter(caller, request.GET)
    found = bar.narrow(with_waits(visible_to(caller, Execution)))
    if before := request.GET.get("before"):
        found = found.filter(pk__lt=before)
    rows = list(found.prefetch_related("agent", "message")[: PAGE + 1])
    context = {
        "filter": bar,
        "rows": rows[:PAGE],
        "last": rows[PAGE - 1].id if rows[PAGE:] else None,
    }
    return show(request, "console/executions.html", context)


@page
def execution(request: HttpRequest, caller: Caller, id: str) -> HttpResponse:
    run = _find(caller, id)
    is_a_member = caller.conversations().filter(pk=run.conversation_id).exists()
    context = {
        "execution": run,
        "may_steer": is_a_member or run.conversation_key,
        **_new_steps(run, run.steps.none() if is_htmx(request) else run.steps.all(), 0),
    }
    return show(request, "console/execution.html", context)


@page
def steps(request: HttpRequest, caller: Caller, id: str, after: int) -> HttpResponse:
    """Return the steps that the page lacks, and the element that polls for more."""
    run = _find(caller, id)
    context = _new_steps(run, run.steps.filter(number__gt=after), after)
    if not context["steps"] and request.GET.get("every") == context["every"]:
        return HttpResponse(status=204)
    return render(request, "console/parts/steps.html", context | {"execution": run})


@page
@require_POST
def answer(request: HttpRequest, caller: Caller, id: str, question: str) -> HttpResponse:
    choice, text = request.GET.get("choice", ""), request.POST.get("text", "")

    def choose() -> str:
        questions.choose(caller, id, question, choice, text)
        return "The run has your answer, and goes on."

    return press(request, choose, "execution", _find(caller, id).id)


@page
@require_POST
def control(request: HttpRequest, caller: Caller, id: str, verb: str) -> HttpResponse:
    found, operation = _find(caller, id), retry if verb == "retry" else cancel
    return press(
        request, lambda: f"The run is {operation(caller, found).status}.", "execution", found.id
    )


def _find(caller: Caller, id: str) -> Execution:
    """Find a run. Operators also see runs of a product's users, and runs that asked permission."""
    run = find_execution(caller.overseeing(), id)
    is_for_operators = run.conversation_key or any(each.tool for each in run.asked)
    return run if is_for_operators else find_execution(caller, id)


def _new_steps(run: Execution, rows: Iterable[ExecutionStep], after: int) -> dict[str, Any]:
    new, every = list(rows), "3s" if run.finished_at else "400ms"
    return {"steps": new, "after": new[-1].number if new else after, "every": every}

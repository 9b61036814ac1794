from django.http import HttpRequest, HttpResponse
from django.views.decorators.http import require_POST

from wakeful.auth.callers import Caller
from wakeful.console.filters import ExecutionFilter
from wakeful.console.pages import page, show
from wakeful.console.submitting import press
from wakeful.conversations.models import Execution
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
    return show(request, "console/execution.html", {"execution": _find(caller, id)})


@page
@require_POST
def control(request: HttpRequest, caller: Caller, id: str, verb: str) -> HttpResponse:
    found, operation = _find(caller, id), retry if verb == "retry" else cancel
    return press(
        request, lambda: f"The run is {operation(caller, found).status}.", "execution", found.id
    )


def _find(caller: Caller, id: str) -> Execution:
    is_a_users = Execution.objects.filter(pk=id).exclude(conversation_key=None).exists()
    return find_execution(caller.overseeing() if is_a_users else caller, id)

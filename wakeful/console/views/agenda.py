"""/timers: everything that will fire."""

from typing import Any

from django.db.models import Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from wakeful.console.filters import WakeupFilter
from wakeful.console.pages import live_part, page
from wakeful.console.rows import rows_of
from wakeful.conversations.auth.callers import Caller
from wakeful.wakeups.access import visible_to
from wakeful.wakeups.models import Wakeup

PAGE = 50


@page
def agenda(request: HttpRequest, caller: Caller) -> HttpResponse:
    return render(request, "console/agenda.html", _listing(request, caller))


@page
def agenda_rows(request: HttpRequest, caller: Caller) -> HttpResponse:
    return live_part(request, "console/agenda_rows.html", _listing(request, caller))


def _listing(request: HttpRequest, caller: Caller) -> dict[str, Any]:
    bar = WakeupFilter(caller, request.GET)
    wakeups = bar.narrow(visible_to(caller, Wakeup))
    if last := visible_to(caller, Wakeup).filter(pk=request.GET.get("after")).first():
        way = "gt" if bar.looks_ahead else "lt"
        beyond = Q(**{f"due_at__{way}": last.due_at}) | Q(**{f"id__{way}": last.id})
        wakeups = wakeups.filter(beyond, **{f"due_at__{way}e": last.due_at})
    rows = rows_of(caller, wakeups, PAGE + 1)
    return {
        "filter": bar,
        "rows": rows[:PAGE],
        "last": rows[PAGE - 1].wakeup.id if rows[PAGE:] else None,
        "has_agents": caller.known_agents().exists,
    }

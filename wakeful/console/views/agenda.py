"""/timers: everything that will fire."""

from itertools import groupby

from django.db.models import Q
from django.http import HttpRequest, HttpResponse
from django.utils import timezone

from wakeful.auth.callers import Caller
from wakeful.console.filters import WakeupFilter
from wakeful.console.pages import page, show
from wakeful.console.states import Row, rows_of
from wakeful.console.templatetags.console import day_name
from wakeful.db import clock
from wakeful.wakeups.access import visible_to
from wakeful.wakeups.models import Wakeup

PAGE = 50
ENDED = 10


@page
def agenda(request: HttpRequest, caller: Caller) -> HttpResponse:
    bar, now = WakeupFilter(caller, request.GET), clock.now()
    wakeups = bar.narrow(visible_to(caller, Wakeup))
    if last := visible_to(caller, Wakeup).filter(pk=request.GET.get("after")).first():
        way = "gt" if bar.looks_ahead else "lt"
        beyond = Q(**{f"due_at__{way}": last.due_at}) | Q(**{f"id__{way}": last.id})
        wakeups = wakeups.filter(beyond, **{f"due_at__{way}e": last.due_at})
    rows = rows_of(caller, wakeups, PAGE + 1)
    context = {
        "filter": bar,
        "rows": rows[:PAGE],
        "groups": grouped(rows[:PAGE], bar.looks_ahead),
        "ended": [] if last else rows_of(caller, bar.ended(visible_to(caller, Wakeup), now), ENDED),
        "last": rows[PAGE - 1].wakeup.id if rows[PAGE:] else None,
        "has_agents": caller.known_agents().exists,
    }
    return show(request, "console/agenda.html", context)


def grouped(rows: list[Row], looks_ahead: bool) -> list[tuple[str, list[Row]]]:
    """Group rows by day, followed by the wake-ups that have no time."""

    def heading(row: Row) -> str:
        return row.waits_for or day_name(timezone.localdate(row.time))

    by_time = sorted(rows, key=lambda row: row.time, reverse=not looks_ahead)
    groups = groupby(sorted(by_time, key=lambda row: row.waits_for), key=heading)
    return [(name, list(its)) for name, its in groups]

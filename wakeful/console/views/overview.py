"""The pages that show the whole: what needs attention, the week, and events."""

from contextlib import suppress
from datetime import date, timedelta

from django.db.models import Q
from django.http import HttpRequest, HttpResponse
from django.utils import timezone

from wakeful.accounts.models.agent import is_away
from wakeful.auth.callers import Caller
from wakeful.bridges.base import SERVICES
from wakeful.bridges.health import states
from wakeful.console import charts
from wakeful.console.filters import NameFilter, WeekFilter
from wakeful.console.pages import page, show
from wakeful.console.states import rows_of
from wakeful.console.week import MOST_WAKEUPS, STATES, Week
from wakeful.conversations.models import Execution
from wakeful.conversations.models.execution import ExecutionQuerySet
from wakeful.db import clock
from wakeful.db.ids import first_id_at
from wakeful.runners.table import PRESETS
from wakeful.wakeups.access import events_heard_by, visible_to
from wakeful.wakeups.models import Firing, Status, Wakeup
from wakeful.wakeups.waits import with_waits

DAYS = 7
SHOWN, MOST_LOOKED_AT = 6, 100
EVENTS_SHOWN = 50
WEEKS = range(-53, 9)
"""The weeks, counted from this one, that can be shown. Far ones ahead are costly to work out."""


@page
def overview(request: HttpRequest, caller: Caller) -> HttpResponse:
    wakeups, runs = visible_to(caller, Wakeup), visible_to(caller, Execution)
    now = clock.now()
    days, yesterday = charts.last_days(DAYS), now - timedelta(1)
    away = caller.known_agents().filter(is_away(now))
    in_trouble = (
        Q(streak__gt=0) | Q(failures__gt=0) | ~Q(hold="") | Q(status=Status.AWAITING_APPROVAL)
    )
    in_trouble |= Q(findings__isnull=False)
    troubled = rows_of(caller, wakeups.active().filter(in_trouble), 2 * SHOWN + 1)
    missed = Firing.objects.filter(~Q(outcome="posted"), outcome="missed", due_at__gte=yesterday)
    missed = missed.filter(wakeup__conversation__in=caller.conversations().order_by().values("pk"))
    recent = runs.filter(id__gte=first_id_at("exe", yesterday))
    failed = recent.filter(status=Execution.Status.FAILED)
    denied = recent.filter(status=Execution.Status.SUCCEEDED, was_denied=True)
    asking = _asking(caller).prefetch_related("agent", "message")[: 2 * SHOWN + 1]
    coming = rows_of(caller, wakeups.active().pending().filter(hold=""), 2 * SHOWN)
    context = {
        "away": [(agent, agent.warnings(now)) for agent in away[:SHOWN]],
        "troubled": troubled[: 2 * SHOWN],
        "has_more_trouble": bool(troubled[2 * SHOWN :]),
        "missed": missed.select_related("wakeup")[:SHOWN],
        "asking": asking[: 2 * SHOWN],
        "has_more_asking": len(asking) > 2 * SHOWN,
        "failed": [
            r for e in (failed, denied) for r in e.prefetch_related("agent", "message")[:SHOWN]
        ],
        "coming": [row for row in coming if not row.waits_for][:SHOWN],
        "by_day": charts.by_day(runs, days),
        "by_agent": charts.by_agent(runs, days),
        "bridges": {SERVICES[name].title: state for name, state in states().items()},
    }
    return show(request, "console/overview.html", context)


@page
def week(request: HttpRequest, caller: Caller) -> HttpResponse:
    bar, today = WeekFilter(caller, request.GET), timezone.localdate()
    present, day = today - timedelta(today.weekday()), today
    with suppress(ValueError):
        day = date.fromisoformat(request.GET.get("day", ""))
    ahead = min(max((day - present).days // 7, WEEKS[0]), WEEKS[-1])
    monday = present + timedelta(weeks=ahead)
    shown = Week(bar.narrow(visible_to(caller, Wakeup)), monday, clock.now())
    hour, holidays = request.GET.get("hour", ""), shown.holidays()
    context = {
        "filter": bar,
        "week": shown,
        "days": [(each, each == today, holidays.get(each)) for each in shown.days],
        "earlier": monday - timedelta(7) if ahead > WEEKS[0] else None,
        "later": monday + timedelta(7) if ahead < WEEKS[-1] else None,
        "in_hour": shown.in_hour(day, int(hour)) if hour in map(str, range(24)) else [],
        "legend": STATES,
        "most": MOST_WAKEUPS,
    }
    return show(request, "console/week.html", context)


@page
def events(request: HttpRequest, caller: Caller) -> HttpResponse:
    bar = NameFilter(request.GET)
    found = bar.narrow(events_heard_by(caller)).select_related("source", "author").defer("body")
    if before := request.GET.get("before"):
        found = found.filter(pk__lt=before)
    rows = list(found[: EVENTS_SHOWN + 1])
    ids = [id for each in rows for id in each.matched[:SHOWN]]
    matched = visible_to(caller, Wakeup).in_bulk(ids)
    context = {
        "filter": bar,
        "rows": [
            (each, [matched[id] for id in each.matched if id in matched])
            for each in rows[:EVENTS_SHOWN]
        ],
        "last": rows[EVENTS_SHOWN - 1].id if rows[EVENTS_SHOWN:] else None,
    }
    return show(request, "console/events.html", context)


@page
def status(request: HttpRequest, caller: Caller) -> HttpResponse:
    return show(request, "console/parts/status.html", {})


def _asking(caller: Caller) -> ExecutionQuerySet:
    """List the runs that ask in the caller's conversations. Only a program asks for a permission,
    and an operator is shown those wherever they are.
    """
    now, mine = clock.now(), visible_to(caller, Execution)
    ids = list(mine.asking(now).values_list("pk", flat=True)[: 2 * SHOWN + 1])
    if caller.is_operator:
        programs = Execution.objects.asking(now).filter(agent__runner__in=PRESETS)[:MOST_LOOKED_AT]
        ids += [run.pk for run in programs if run.asked[-1].tool]
    return with_waits(Execution.objects.filter(pk__in=ids))

"""The pages for the agenda, the week and events, and the server's status line."""

from contextlib import suppress
from datetime import date, timedelta
from itertools import groupby

from django.db.models import Q
from django.http import HttpRequest, HttpResponse
from django.utils import timezone

from wakeful.auth.callers import Caller
from wakeful.console.filters import NameFilter, WakeupFilter, WeekFilter
from wakeful.console.pages import page, show
from wakeful.console.states import Row, rows_of
from wakeful.console.tags import day_name
from wakeful.console.week import MOST_WAKEUPS, STATES, Week
from wakeful.db import clock
from wakeful.errors import NotFound
from wakeful.events.models import Event
from wakeful.masking import without_passwords
from wakeful.wakeups.access import events_heard_by, visible_to
from wakeful.wakeups.explain.warnings import fate_of
from wakeful.wakeups.models import Firing, Wakeup

PAGE = 50
ENDED_SHOWN = 10
MATCHES_SHOWN = 6
EVENTS_SHOWN = MOST_HEARERS = 50
MOST_DATA = 20_000
WEEKS = range(-53, 9)
"""The weeks that can be shown, relative to this one. Weeks far ahead are costly to forecast."""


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
    ids = [id for each in rows for id in each.matched[:MATCHES_SHOWN]]
    matched = visible_to(caller, Wakeup).in_bulk(ids)
    firings = Firing.objects.filter(
        wakeup__in=list(matched), event_id__in=[each.id for each in rows]
    )
    outcomes = {(each.wakeup_id, each.event_id): each.outcome for each in firings}

    def outcome(wakeup: Wakeup, event: Event) -> str:
        is_waiting = any(each["event"] == event.id for each in wakeup.heard or ())
        waits = "held" if wakeup.hold or wakeup.pause else "waiting"
        return outcomes.get((wakeup.id, event.id), waits if is_waiting else "merged")

    context = {
        "filter": bar,
        "rows": [
            (each, [(matched[i], outcome(matched[i], each)) for i in each.matched if i in matched])
            for each in rows[:EVENTS_SHOWN]
        ],
        "last": rows[EVENTS_SHOWN - 1].id if rows[EVENTS_SHOWN:] else None,
    }
    return show(request, "console/events.html", context)


@page
def event(request: HttpRequest, caller: Caller, id: str) -> HttpResponse:
    if not (found := events_heard_by(caller).filter(pk=id).first()):
        raise NotFound("There is no such event in your conversations.")
    places = caller.conversations().filter(events=found)[:MOST_HEARERS]
    waits_for_it = Q(on_event=found.name) | Q(after=found.name.partition(".")[0])
    others = Q(conversation__events=found, created_at__lte=found.received_at) & waits_for_it
    wakeups = visible_to(caller, Wakeup).select_related("conversation")
    hearers = wakeups.filter(pk__in=found.matched[:MOST_HEARERS]).in_bulk()
    hearers |= {each.id: each for each in wakeups.active().filter(others)[:MOST_HEARERS]}
    context = {
        "event": found,
        "places": places,
        "is_cut": found.size > MOST_DATA,
        "data": without_passwords(found.body[: 2 * MOST_DATA])[:MOST_DATA],
        "fates": [(each, fate_of(each, found, may_quote=True)) for each in hearers.values()],
    }
    return show(request, "console/event.html", context)


@page
def status(request: HttpRequest, caller: Caller) -> HttpResponse:
    return show(request, "console/parts/status.html", {"is_polled": True})


@page
def agenda(request: HttpRequest, caller: Caller) -> HttpResponse:
    bar, now = WakeupFilter(caller, request.GET), clock.now()
    wakeups = bar.narrow(visible_to(caller, Wakeup))
    if last := visible_to(caller, Wakeup).filter(pk=request.GET.get("after")).first():
        way = "gt" if bar.looks_ahead else "lt"
        beyond = Q(**{f"due_at__{way}": last.due_at}) | Q(**{f"id__{way}": last.id})
        wakeups = wakeups.filter(beyond, **{f"due_at__{way}e": last.due_at})
    rows = rows_of(caller, wakeups, PAGE + 1)
    ended = [] if last else rows_of(caller, bar.ended(visible_to(caller, Wakeup), now), ENDED_SHOWN)
    context = {
        "filter": bar,
        "rows": rows[:PAGE],
        "groups": _by_day(rows[:PAGE], bar.looks_ahead),
        "ended": ended,
        "last": rows[PAGE - 1].wakeup.id if rows[PAGE:] else None,
        "has_agents": caller.known_agents().exists,
    }
    return show(request, "console/agenda.html", context)


def _by_day(rows: list[Row], looks_ahead: bool) -> list[tuple[str, list[Row]]]:
    """Group rows by day, followed by the wake-ups that have no time."""

    def heading(row: Row) -> str:
        return row.waits_for or day_name(timezone.localdate(row.time))

    by_time = sorted(rows, key=lambda row: row.time, reverse=not looks_ahead)
    groups = groupby(sorted(by_time, key=lambda row: row.waits_for), key=heading)
    return [(name, list(its)) for name, its in groups]

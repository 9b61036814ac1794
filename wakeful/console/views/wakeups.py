"""One wake-up: its page, and its buttons."""

from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils import timezone
from django.views.decorators.http import require_POST
from django_htmx.http import trigger_client_event

from wakeful.accounts.agents import update_agent
from wakeful.accounts.principals import find_agent
from wakeful.console.pages import go_to, is_htmx, live_part, page
from wakeful.console.rows import Row, wakeups_of
from wakeful.conversations.callers import Caller
from wakeful.conversations.models import Execution
from wakeful.conversations.rosters import roster_of
from wakeful.errors import NotFound, Refusal, quote
from wakeful.timing.words import dollars, duration_in_words, listed
from wakeful.wakeups import costs
from wakeful.wakeups.confirmations import coming_times, standing_warnings
from wakeful.wakeups.models import Firing, Wakeup
from wakeful.wakeups.policy import policy_of
from wakeful.wakeups.verbs import VERBS

PAGE = 30


@page
def wakeup(request: HttpRequest, caller: Caller, id: str) -> HttpResponse:
    found = _find(caller, id)
    context = {"wakeup": found, "row": Row(found, caller), **_details(request, found)}
    if is_htmx(request):
        return live_part(request, "console/wakeup_state.html", context)
    return render(request, "console/wakeup.html", context)


@page
@require_POST
def steer(request: HttpRequest, caller: Caller, id: str, verb: str) -> HttpResponse:
    found = _find(caller, id)
    try:
        if verb == "autonomy":
            messages.success(request, _turn_autonomy_on(caller, found))
        elif notes := VERBS[verb].notes(VERBS[verb].operation(caller, found, None)):
            messages.warning(request, " ".join(notes))
        else:
            messages.success(request, f"{VERBS[verb].done}: {quote(found.text, 60)}.")
    except Refusal as refusal:
        messages.error(request, refusal.detail)
    if not is_htmx(request):
        return go_to(request, "wakeup", id)
    return trigger_client_event(render(request, "console/toasts.html"), "changed")


def _turn_autonomy_on(caller: Caller, wakeup: Wakeup) -> str:
    caller.as_manager()
    roster = roster_of(wakeup.conversation_id, wakeup.mentions)
    names = [seat.name for seat in policy_of(wakeup).responders(wakeup, roster)]
    for name in names:
        update_agent(find_agent(name), {"autonomy": True})
    return f"Autonomy is on for {listed(names or ['its agents'])}."


def _find(caller: Caller, id: str) -> Wakeup:
    if found := wakeups_of(caller).with_names().filter(pk=id).first():
        return found
    raise NotFound("There is no such wake-up in your conversations.")


def _details(request: HttpRequest, wakeup: Wakeup) -> dict[str, Any]:
    firings = wakeup.firings.order_by("-id")
    if before := request.GET.get("before"):
        firings = firings.filter(pk__lt=before)
    shown = list(firings[: PAGE + 1])
    runs = Execution.objects.filter(message__in=[each.message_id for each in shown])
    executions = list(runs.select_related("agent").order_by("id"))
    return {
        "warnings": standing_warnings(wakeup, cluster_is_alive=True),
        "coming": coming_times(wakeup, timezone.now()),
        "settings": _settings(wakeup),
        "firings": [
            (each, _lateness(each), [e for e in executions if e.message_id == each.message_id])
            for each in shown[:PAGE]
        ],
        "last": shown[PAGE - 1].id if shown[PAGE:] else None,
        "changes": wakeup.changes.select_related("actor")[:PAGE],
    }


def _lateness(firing: Firing) -> str:
    seconds = (firing.fired_at - firing.due_at).total_seconds()
    if firing.outcome != Firing.Outcome.POSTED:
        return ""
    return f"{seconds * 1000:.0f} ms" if seconds < 1 else duration_in_words(seconds)


def _settings(wakeup: Wakeup) -> dict[str, object]:
    """Those that are set."""
    nag, window = wakeup.nag_seconds, wakeup.catch_up_seconds
    settings = {
        "Id": wakeup.id,
        "Wakes": wakeup.agent or ", ".join(wakeup.mentions) or wakeup.conversation.lead,
        "Pace": costs.estimate(wakeup, costs.likely_cost(wakeup)),
        "Time zone": wakeup.timezone,
        "Model": wakeup.model,
        "History": wakeup.history_limit is not None and f"{wakeup.history_limit} messages",
        "Thread": wakeup.new_thread and "A new one each time",
        "Overlap": wakeup.recurring and wakeup.overlap,
        "Catch-up": window is not None and duration_in_words(window),
        "Quiet hours": wakeup.quiet_hours and f"{wakeup.quiet_hours}, {wakeup.quiet_mode}",
        "Ends on a reply from": wakeup.unless_reply is not None
        and listed(wakeup.unless_reply or ["any person"], "or"),
        "Nags every": nag and duration_in_words(nag),
        "Notify only": wakeup.notify_only and "Yes",
        "Check": wakeup.precheck,
        "Daily budget": wakeup.daily_budget_usd and dollars(wakeup.daily_budget_usd),
        "Allowed tools": ", ".join(wakeup.allowed_tools or ()),
    }
    return {name: value for name, value in settings.items() if value}

"""A conversation's page: its messages, updated live, and the form that posts one."""

from datetime import timedelta
from typing import Any

from django import forms
from django.core.paginator import Paginator
from django.db.models import Count, Q, QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST
from django_htmx.http import trigger_client_event

from wakeful.accounts.models import Agent, Team
from wakeful.accounts.models.agent import is_away
from wakeful.auth.callers import Caller
from wakeful.console.pages import is_htmx, page, show
from wakeful.console.states import Run, rows_of
from wakeful.console.submitting import submit
from wakeful.conversations.models import Activity, Conversation, Execution, Message, WaitingFor
from wakeful.conversations.threads import find_thread, mark_read, unread_by
from wakeful.db import clock
from wakeful.members.chat import send_message
from wakeful.wakeups.models import Status, Wakeup
from wakeful.wakeups.waits import with_waits

PAGE = 50
MOST_NAMES = 500
STARTS_WITHIN = timedelta(seconds=2)
MOST_SHOWN = 300
"""The most messages on an open page. Up to this many it only grows, so that nothing moves."""


class MessageForm(forms.Form):
    text = forms.CharField(error_messages={"required": "Write something first."})
    thread = forms.CharField(required=False)


@page
def conversation(request: HttpRequest, caller: Caller, id: str) -> HttpResponse:
    found = caller.conversations().find(id)
    thread = find_thread(found, request.GET.get("thread") or None)
    unread = unread_by(caller.principal, Conversation.objects.filter(pk=found.pk))
    newest = dict(unread.values_list("place", "message_id")[:MOST_SHOWN])
    context = _chat_context(request, caller, found, thread)
    place, shown = thread or found.id, {message.id for message, *_ in context["said"]}
    if newest.pop(place, None) in shown:
        mark_read(caller.principal, unread.filter(place=place, message_id__in=shown))
    return show(request, "console/conversation.html", context | {"unread": newest})


@page
def threads(request: HttpRequest, caller: Caller, id: str) -> HttpResponse:
    """List a conversation's threads, the most recently active first."""
    found = caller.conversations().find(id)
    spoken = Activity.objects.filter(conversation=found).exclude(thread_id=None)
    shown = Paginator(spoken.order_by("-message_id"), PAGE).get_page(request.GET.get("page"))
    unread = unread_by(caller.principal, Conversation.objects.filter(pk=found.pk))
    places = set(unread.filter(pk__in=[each.pk for each in shown]).values_list("pk", flat=True))
    ids = [id for each in shown for id in (each.place, each.message_id)]
    said = Message.objects.select_related("author").in_bulk(ids)
    rows = [
        (said.get(each.place), said[each.message_id], each.pk in places)
        for each in shown
        if each.message_id in said
    ]
    context = {"conversation": found, "page": shown, "rows": rows}
    return show(request, "console/threads.html", context)


@page
@require_POST
def say(request: HttpRequest, caller: Caller, id: str) -> HttpResponse:
    found, form = caller.conversations().find(id), MessageForm(request.POST)
    wants_timers = request.POST.get("text", "").strip().lower() in ("/timers", "!timers")
    if not wants_timers:
        submit(form, lambda data: send_message(caller, found, data))
    if not is_htmx(request):
        return redirect("conversation", id)
    response = render(request, "console/parts/errors.html", {"form": form})
    if not form.errors:
        trigger_client_event(response, "sent")
        trigger_client_event(response, "timers" if wants_timers else "changed")
    return response


@page
def timers_here(request: HttpRequest, caller: Caller, id: str) -> HttpResponse:
    found = caller.conversations().find(id)
    rows = rows_of(caller, Wakeup.objects.all().active().filter(conversation=found), 2 * PAGE)
    context = {"conversation": found, "rows": rows, "thread": request.GET.get("thread")}
    if "rows" in request.GET:
        return show(request, "console/parts/rows.html", context)
    return render(request, "console/timers_here.html", context)


def _chat_context(
    request: HttpRequest, caller: Caller, conversation: Conversation, thread: str | None
) -> dict[str, Any]:
    here = Q(thread=thread) | Q(pk=thread) if thread else Q(thread=None)
    visible = conversation.messages.filter(here, silent=False)
    shown = _page_of(visible, request.GET.get("before"), request.GET.get("since"))
    # The main view also shows the approvals and runs of its threads.
    within = Q(conversation=conversation) & (Q(thread_id=thread) if thread else Q())
    waiting = Wakeup.objects.all().filter(within, status=Status.AWAITING_APPROVAL)
    running = Execution.objects.running().filter(within, silent=False)
    teams = Team.objects.filter(coordinator__conversations=conversation)
    members = conversation.members.exclude(pk=caller.principal.pk)
    troubled = _troubled_runs(shown)
    noticed = {each.about_run for each in shown}
    told = [run for run in troubled if run.status == Run.FAILED and run.id in noticed]
    return {
        "names": [
            name
            for each in (members, teams)
            for name in each.values_list("name", flat=True)[:MOST_NAMES]
        ],
        # A failure that has a notice is not shown twice. The notice gets its button.
        "troubled": [run for run in troubled if run not in told],
        "told": told,
        "conversation": conversation,
        "thread": thread,
        "said": _with_replies_and_setter(shown),
        "first": shown[0].id if shown else "",
        "has_earlier": bool(shown) and visible.filter(pk__lt=shown[0].id).exists(),
        "approvals": rows_of(caller, waiting, PAGE),
        "working": sorted(set(running.values_list("agent__name", flat=True))),
        "away": _agents_away(conversation),
        "resume_commands": _resume_commands(conversation, thread),
    }


def _troubled_runs(shown: list[Message]) -> list[Execution]:
    """The runs for these messages that have failed, were cancelled, or are queued."""
    runs = with_waits(Execution.objects.filter(message__in=[each.id for each in shown]))
    runs = runs.filter(status__in=[Run.FAILED, Run.CANCELLED, Run.QUEUED])
    # Every run is queued for a moment, and showing that would only make the page flicker.
    is_starting = Q(waiting_for=WaitingFor.WORKER, created_at__gt=clock.now() - STARTS_WITHIN)
    shown_now = runs.filter(~Q(status=Run.QUEUED) | ~is_starting)
    return list(shown_now.select_related("agent")[:MOST_SHOWN])


def _agents_away(conversation: Conversation) -> list[str]:
    now = clock.now()
    agents = Agent.objects.filter(is_away(now), conversations=conversation)
    return [warning for agent in agents for warning in agent.warnings(now)]


def _resume_commands(conversation: Conversation, thread: str | None) -> list[str]:
    if not conversation.directory:
        return []
    sessions = conversation.sessions.filter(thread=thread).select_related("agent")
    return [command for each in sessions if (command := each.resume_command)]


def _page_of(messages: QuerySet[Message], before: str | None, since: str | None) -> list[Message]:
    if before:
        messages = messages.filter(pk__lt=before)
    if since is not None:
        messages = messages.filter(pk__gte=since)
    latest = messages.select_related("author").order_by("-id")
    return list(latest[: PAGE if since is None else MOST_SHOWN])[::-1]


def _with_replies_and_setter(shown: list[Message]) -> list[tuple[Message, int | None, str | None]]:
    replies = Message.objects.filter(thread__in=[each.id for each in shown], silent=False)
    counts = dict(replies.order_by().values_list("thread").annotate(Count("id")))
    wakeups = Wakeup.objects.filter(pk__in=[each.wakeup_id for each in shown])
    setters = dict(wakeups.values_list("id", "created_by__name"))
    return [(each, counts.get(each.id), setters.get(each.wakeup_id or "")) for each in shown]

"""The Overview page, /api/inbox, and the page that pauses and resumes everything."""

from datetime import UTC, datetime
from math import ceil
from typing import Any

from django import forms
from django.contrib import messages
from django.db.models import Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_POST
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from wakeful import language
from wakeful.api.inputs import Input
from wakeful.api.views import View
from wakeful.auth import rights
from wakeful.auth.authentication import caller_of
from wakeful.auth.callers import Caller
from wakeful.bridges.base import SERVICES
from wakeful.bridges.setup import states
from wakeful.console import charts
from wakeful.console.inbox import DISMISSABLE, Inbox
from wakeful.console.pages import go_to, page, show
from wakeful.console.states import rows_of
from wakeful.console.submitting import posted, press, submit
from wakeful.conversations.models import Execution
from wakeful.db import clock
from wakeful.runs import pausing
from wakeful.wakeups.access import visible_to
from wakeful.wakeups.models import Downtime, Hold, Status, Wakeup
from wakeful.wakeups.operations.verbs import VERBS
from wakeful.wakeups.waits import with_waits

DAYS = 7
SHOWN, COMING_SHOWN = 12, 6


@page
def overview(request: HttpRequest, caller: Caller) -> HttpResponse:
    now, runs, days = clock.now(), visible_to(caller, Execution), charts.last_days(DAYS)
    inbox = Inbox(caller, now)
    misses = inbox.misses.select_related("wakeup__conversation")[:SHOWN]
    failures = list(inbox.failures.prefetch_related("agent", "message")[:SHOWN])
    unread = inbox.unread(SHOWN)
    is_stopped = Q(status=Status.PAUSED, resume_at=None) | Q(status=Status.AWAITING_APPROVAL)
    upcoming = visible_to(caller, Wakeup).active().exclude(is_stopped | Q(hold=Hold.AUTONOMY))
    coming = [row for row in rows_of(caller, upcoming, 2 * COMING_SHOWN) if not row.waits_for]
    coming.sort(key=lambda row: row.time)
    times = [
        *inbox.misses.order_by("-id").values_list("fired_at", flat=True)[:1],
        *inbox.failures.order_by("-finished_at").values_list("finished_at", flat=True)[:1],
        *(message.created_at for message, _ in unread),
    ]
    context = {
        "inbox": inbox,
        "more": {part: count - SHOWN for part, count in inbox.counts.items() if count > SHOWN},
        "asking": with_waits(inbox.questions).prefetch_related("agent", "message")[:SHOWN],
        "away": [(agent, agent.warnings(now)) for agent in inbox.agents[:SHOWN]],
        "troubled": rows_of(caller, inbox.wakeups, SHOWN),
        "misses": [(each, VERBS["run"].is_offered(caller, each.wakeup)) for each in misses],
        "failures": failures,
        "worktrees": inbox.worktrees[:SHOWN],
        "unread": unread,
        # Dismissing clears nothing newer than this. Using `now` would change the page at each poll.
        "shown_at": ceil(max(filter(None, times), default=now).timestamp() * 1000) + 1,
        "coming": coming[:COMING_SHOWN],
        "downtimes": Downtime.objects.filter(ended_at__date__gte=days[0]).reverse()[:3],
        "by_day": charts.by_day(runs, days),
        "by_agent": charts.by_agent(runs, days),
        "bridges": {SERVICES[name].title: state for name, state in states().items()},
    }
    return show(request, "console/overview.html", context)


@page
@require_POST
def dismiss(request: HttpRequest, caller: Caller, part: str, shown_at: str) -> HttpResponse:
    def act() -> str:
        before = datetime.fromtimestamp(int(shown_at) / 1000, UTC)
        Inbox(caller, clock.now()).dismiss(part, before, request.GET.get("id"))
        return ""

    return press(request, act, "overview")


class MissSerializer(serializers.Serializer[Any]):
    wakeup = serializers.CharField(source="wakeup_id")
    text = serializers.CharField(source="wakeup.text")
    due_at = serializers.DateTimeField(help_text="The first due time that was missed.")
    count = serializers.IntegerField()
    reason = serializers.CharField()


class InboxSerializer(serializers.Serializer[Any]):
    count = serializers.IntegerField()
    counts = serializers.DictField(
        child=serializers.IntegerField(), help_text="The count for each section, such as `misses`."
    )
    misses = MissSerializer(
        many=True, source="latest_misses", help_text=f"The latest {SHOWN} missed firings."
    )
    as_of = serializers.DateTimeField(source="now")


class DismissInput(Input):
    before = serializers.DateTimeField(
        required=False, help_text="Dismiss only items up to this time. Send the inbox's `as_of`."
    )


class InboxView(View):
    @extend_schema(summary="Count the items that need your attention", responses=InboxSerializer)
    def get(self, request: Request) -> Response:
        """Counts open questions, wake-ups with problems, agents that are down, missed firings,
        failed runs, worktrees with changes, and conversations with unread messages.
        """
        return self._shown(self._inbox(request))

    @extend_schema(
        summary="Dismiss missed firings, failed runs and unread messages",
        request=DismissInput,
        responses=InboxSerializer,
    )
    def post(self, request: Request) -> Response:
        caller_of(request).require(rights.CHANGE)
        inbox = self._inbox(request)
        before = DismissInput.read(request.data).get("before", inbox.now)
        for part in DISMISSABLE:
            inbox.dismiss(part, before)
        return self._shown(inbox)

    def _inbox(self, request: Request) -> Inbox:
        caller_of(request).require(rights.SEE_INBOX)
        return Inbox(caller_of(request), clock.now())

    def _shown(self, inbox: Inbox) -> Response:
        misses = inbox.misses.select_related("wakeup")[:SHOWN]
        shown = {"count": inbox.count, "counts": inbox.counts, "latest_misses": misses}
        return Response(InboxSerializer(shown | {"now": inbox.now}).data)


class PauseForm(forms.Form):
    until = forms.CharField(
        label="For, or until",
        required=False,
        max_length=100,
        help_text="Such as “2 hours” or “Monday”. Empty: until someone resumes it.",
    )


@page
def pause(request: HttpRequest, caller: Caller, id: str | None = None) -> HttpResponse:
    here, scope = pausing.place_for(caller, id), {"conversation": id}
    form = PauseForm(posted(request, "pause"))

    def pause_all(data: dict[str, Any]) -> object:
        return pausing.pause_all(
            caller,
            scope | language.arguments_of("pause", data["until"], clock.now(), is_labelled=True),
        )

    if posted(request, "overdue"):
        done = pausing.resume_all(caller, scope | {"overdue": request.POST["overdue"]})
        messages.success(request, "Everything is resumed." if done.pause else "It was not paused.")
        return go_to(request, "overview")
    if submit(form, pause_all):
        return go_to(request, "overview")
    is_paused = pausing.pauses_seen_by(caller).filter(conversation=here).exists()
    backlog = pausing.resume_all(caller, scope | {"dry_run": True}) if is_paused else None
    context = {"here": here, "form": form, "backlog": backlog, "revoked_keys": pausing.REVOKED_KEYS}
    return render(request, "console/pause.html", context)

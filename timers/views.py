"""The /timers page."""

from collections.abc import Callable

from django.contrib import messages
from django.contrib.auth.decorators import login_required
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils import timezone
from django.views.decorators.http import require_POST

from timers.forms import TimerFields
from timers.models import Timer
from timers.policy import policy
from wakeful.api.admin import show_refusal
from wakeful.conversations.authentication import signed_in
from wakeful.conversations.callers import Caller
from wakeful.conversations.models import Message
from wakeful.errors import Refusal
from wakeful.wakeups import approval, lifecycle
from wakeful.wakeups.confirmations import description_of
from wakeful.wakeups.models import Heartbeat

MOST_SHOWN = 200
RECENT = 10
VERBS: dict[str, Callable[[Caller, Timer], Timer]] = {
    "cancel": lifecycle.cancel,
    "approve": approval.approve,
    "deny": approval.deny,
}


@login_required
def timers(request: HttpRequest) -> HttpResponse:
    caller = signed_in(request)
    form = TimerFields(request.POST if request.method == "POST" else None)
    form.offer(caller)
    if form.is_valid():
        try:
            created = form.create(caller, form.cleaned_data)
        except Refusal as refusal:
            show_refusal(form, refusal)
        else:
            messages.success(request, f"Timer set. {description_of(created.wakeup)}.")
            for note in created.notes:
                messages.warning(request, note)
            return redirect("timers")
    with timezone.override(caller.principal.zone):
        context = {"form": form, **_overview(caller)}
        return render(request, "timers/timers.html", context, status=400 if form.errors else 200)


@login_required
@require_POST
def change(request: HttpRequest, id: str, verb: str) -> HttpResponse:
    caller = signed_in(request)
    try:
        timer = VERBS[verb](caller, policy.find(policy.visible_to(caller), id))
        messages.success(request, f"The timer is {timer.status}.")
    except Refusal as refusal:
        messages.error(request, refusal.detail)
    return redirect("timers")


def _overview(caller: Caller) -> dict[str, object]:
    active = policy.visible_to(caller).active().select_related("conversation", "created_by")
    posted = Message.objects.filter(conversation__in=caller.conversations(), origin=Timer.KIND)
    recent = posted.select_related("conversation").prefetch_related("executions__agent")
    return {
        "timers": [(timer, description_of(timer)) for timer in active[:MOST_SHOWN]],
        "recent": recent.order_by("-id")[:RECENT],
        "cluster_is_alive": Heartbeat.objects.alive(timezone.now()).exists(),
    }

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.views.decorators.http import require_POST

from timers.forms import TimerComposer
from timers.operations import create_timer
from wakeful.accounts.principals import find_agent
from wakeful.auth.callers import Caller
from wakeful.console.pages import page
from wakeful.console.submitting import press


@page
@require_POST
def compose(request: HttpRequest, caller: Caller) -> HttpResponse:
    return TimerComposer(caller, request.POST).answer(request)


@page
@require_POST
def say_hello(request: HttpRequest, caller: Caller, name: str) -> HttpResponse:
    """The last of the first steps. A timer needs no autonomy, so this works for any new agent."""

    def set_it() -> str:
        agent, seconds = find_agent(name), settings.WAKEFUL_TIMER_MIN_SECONDS
        text = f"@{agent} Say hello, and tell me what time it is."
        create_timer(
            caller, {"conversation": agent.home.id, "text": text, "after_seconds": max(seconds, 1)}
        )
        return "Timer set."

    return press(request, set_it, "start")

from django.http import HttpRequest, HttpResponse
from django.views.decorators.http import require_POST

from timers.forms import TimerComposer
from wakeful.console.pages import page
from wakeful.conversations.auth.callers import Caller


@page
@require_POST
def compose(request: HttpRequest, caller: Caller) -> HttpResponse:
    return TimerComposer(caller, request.POST).answer(request)

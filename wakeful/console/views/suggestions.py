from typing import Any

from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.utils.html import format_html_join

from wakeful.accounts.models import Principal, Team
from wakeful.auth.callers import Caller
from wakeful.console.filters import having
from wakeful.console.pages import page

SUGGESTED = 20


@page
def suggest(request: HttpRequest, caller: Caller, what: str, field: str) -> HttpResponse:
    """Names for a chooser. Anyone may be added to a conversation, so anyone is suggested."""
    rows: list[QuerySet[Any]] = [Principal.objects.active(), Team.objects.all()]
    if what != "members":
        rows = [caller.known_agents() if what == "agents" else caller.conversations()]
    typed = having(request.GET.get(field, "")[:100], "name")
    names = [
        name
        for each in rows
        for name in each.filter(typed).order_by("name").values_list("name")[:SUGGESTED]
    ]
    return HttpResponse(format_html_join("", '<option value="{}">', names))

"""Finding one user of a product, for an operator."""

from django.http import HttpRequest, HttpResponse
from django.views.decorators.http import require_POST

from wakeful.auth import rights
from wakeful.auth.callers import Caller
from wakeful.console.filters import NameFilter
from wakeful.console.pages import page, show
from wakeful.console.states import rows_of
from wakeful.console.submitting import press
from wakeful.conversations.models import Conversation
from wakeful.members.erasure import erase
from wakeful.wakeups.models import Wakeup

SHOWN = 20


@page
def users(request: HttpRequest, caller: Caller) -> HttpResponse:
    """Search by exact key, so that users can't be browsed. Several agents may each have the key."""
    caller.require(rights.OVERSEE)
    bar = NameFilter(request.GET)
    bar.fields["q"].widget.attrs["placeholder"] = "The user's key"
    key = bar.chosen.get("q")
    found = Conversation.objects.filter(key=key).select_related("lead")[:SHOWN] if key else ()
    rows = [
        (
            each,
            rows_of(
                caller.overseeing(), Wakeup.objects.all().filter(conversation=each).reverse(), SHOWN
            ),
            each.messages.select_related("author").order_by("-id")[:SHOWN],
        )
        for each in found
    ]
    return show(request, "console/users.html", {"filter": bar, "rows": rows})


@page
@require_POST
def erase_one(request: HttpRequest, caller: Caller, id: str) -> HttpResponse:
    caller.require(rights.MANAGE)

    def act() -> str:
        erased = erase(Conversation.objects.exclude(key=None).find(id))
        return f"The user is erased, with {erased}."

    return press(request, act, "users")

"""Call operations from forms and buttons. Also the forms that edit and steer a wake-up."""

from collections.abc import Callable, Iterable
from typing import Any, TypeVar

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django_htmx.http import trigger_client_event

from wakeful.accounts.models import Principal
from wakeful.api.admin import show_refusal
from wakeful.auth.callers import Caller
from wakeful.console.pages import go_to, is_htmx
from wakeful.errors import Refusal
from wakeful.wakeups.interfaces.forms import EditFields
from wakeful.wakeups.models import Wakeup

T = TypeVar("T")

TIMES = {
    "postpone": ("By, or to", "Such as “30m”, “2 hours” or “tomorrow at 9”."),
    "pause": ("For, or until", "Such as “2 days”, “Monday” or “5pm”."),
}


def posted(request: HttpRequest, name: str | None = None) -> Any:
    """The POST data, or None if this is not a POST or was not sent by the button `name`."""
    return request.POST if request.method == "POST" and name in (None, *request.POST) else None


def submit(form: forms.BaseForm, operation: Callable[[dict[str, Any]], T]) -> T | None:
    """Run the operation if the form is valid. On a refusal, add its errors and return None."""
    if form.is_valid():
        try:
            return operation(form.cleaned_data)
        except Refusal as refusal:
            show_refusal(form, refusal)
    return None


def press(request: HttpRequest, operation: Callable[[], str], *back: str) -> HttpResponse:
    """Run a button's operation and show the text it returns. Without htmx, redirect to `back`."""
    try:
        if said := operation():
            messages.success(request, said)
    except Refusal as refusal:
        messages.error(request, refusal.detail)
    if not is_htmx(request):
        return go_to(request, *back)
    return trigger_client_event(render(request, "console/parts/toasts.html"), "changed")


def shown_once(request: HttpRequest, context: dict[str, Any], back: str) -> HttpResponse:
    """Show a new secret. A reload redirects to `back` instead of making another secret."""
    response = render(request, "console/key.html", context | {"back": back})
    response["Location"], response["Cache-Control"] = back, "no-store"
    return response


class TimeForm(forms.Form):
    def __init__(self, verb: str, zone: str, data: Any = None) -> None:
        super().__init__(data)
        label, examples = TIMES[verb]
        help_text = f"{examples} In {zone}."
        self.fields["when"] = forms.CharField(label=label, help_text=help_text, max_length=100)


class HeirForm(forms.Form):
    to = forms.ChoiceField(
        label="To",
        help_text="A person gets its alerts, and it is posted in their name. An agent is woken.",
    )

    def __init__(self, members: Iterable[Principal], data: Any = None) -> None:
        super().__init__(data)
        choices = [(each.name, each.name) for each in members]
        self.fields["to"].choices = choices  # type: ignore[attr-defined]


class EditForm(EditFields, forms.Form):
    def __init__(self, caller: Caller, wakeup: Wakeup, data: Any = None) -> None:
        super().__init__(data)
        self.fill(caller, wakeup)

    @property
    def main_fields(self) -> list[forms.BoundField]:
        return list(self)[:3]

    @property
    def options(self) -> list[forms.BoundField]:
        return list(self)[3:]

"""How a form or a button calls an operation, keeping what was typed if it is refused."""

from collections.abc import Callable
from typing import Any, TypeVar

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django_htmx.http import trigger_client_event

from wakeful.api.admin import show_refusal
from wakeful.console.pages import go_to, is_htmx
from wakeful.errors import Refusal

T = TypeVar("T")


def posted(request: HttpRequest, name: str | None = None) -> Any:
    """The POST data, or None if this is not a POST or was not sent by the button `name`."""
    return request.POST if request.method == "POST" and name in (None, *request.POST) else None


def submit(form: forms.BaseForm, operation: Callable[[dict[str, Any]], T]) -> T | None:
    """Run the operation on a valid form. If it refuses, put errors on the form and give None."""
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

"""What every page does: know its person, show refusals, and answer htmx."""

import hashlib
from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar

from django import forms
from django.contrib.auth.views import redirect_to_login
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils import timezone
from django_htmx.http import HttpResponseClientRedirect, HttpResponseClientRefresh
from django_htmx.middleware import HtmxDetails

from wakeful.api.admin import show_refusal
from wakeful.conversations.auth.authentication import signed_in
from wakeful.errors import Refusal

T = TypeVar("T")
View = Callable[..., HttpResponse]


def page(view: View) -> View:
    """For someone signed in, in their zone. The view gets their Caller after the request."""

    @wraps(view)
    def serve(request: HttpRequest, **kwargs: Any) -> HttpResponse:
        if not request.user.is_authenticated:
            # A part of a page must not be swapped for the sign-in form.
            return (
                HttpResponseClientRefresh()
                if is_htmx(request)
                else redirect_to_login(request.get_full_path())
            )
        caller = signed_in(request)
        with timezone.override(caller.principal.zone):
            try:
                return view(request, caller, **kwargs)
            except Refusal as refusal:
                return render(
                    request, "console/refused.html", {"refusal": refusal}, status=refusal.status
                )

    return serve


def is_htmx(request: HttpRequest) -> bool:
    return bool(HtmxDetails(request))


def posted(request: HttpRequest, name: str | None = None) -> Any:
    """The data for a form: None unless this is a POST, and of the button with that name."""
    return request.POST if request.method == "POST" and name in (None, *request.POST) else None


def submit(form: forms.BaseForm, operation: Callable[[dict[str, Any]], T]) -> T | None:
    """The operation's result, or None with its refusal beside the form's fields."""
    if form.is_valid():
        try:
            return operation(form.cleaned_data)
        except Refusal as refusal:
            show_refusal(form, refusal)
    return None


def go_to(request: HttpRequest, name: str, *args: str) -> HttpResponse:
    response = redirect(name, *args)
    return HttpResponseClientRedirect(response.url) if is_htmx(request) else response


def live_part(request: HttpRequest, template: str, context: dict[str, Any]) -> HttpResponse:
    """For polling: nothing, if the browser has it already, so that nothing on the page moves."""
    response = render(request, template, context)
    digest = hashlib.sha256(response.content).hexdigest()[:20]
    if request.headers.get("X-Digest") == digest:
        response = HttpResponse(status=204)
    response["X-Digest"], response["Cache-Control"] = digest, "no-store"
    return response

"""How a form or a button calls an operation: once, and keeping what was typed if it is refused."""

import hashlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

from django import forms
from django.contrib import messages
from django.db import transaction
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.shortcuts import render
from django_htmx.http import trigger_client_event

from wakeful.api.admin import show_refusal
from wakeful.console.models import Submission
from wakeful.console.pages import View, go_to, is_htmx
from wakeful.errors import Refusal

T = TypeVar("T")
SIGNS_OF_SUCCESS = "Location", "HX-Redirect", "HX-Trigger"
"""A form that was refused is answered with none of these, and may be sent again."""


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


def press(request: HttpRequest, operation: Callable[[], str], *back: str) -> HttpResponse:
    """A button's answer. The operation says what it did; `back` is where to go without script."""
    try:
        if said := operation():
            messages.success(request, said)
    except Refusal as refusal:
        messages.error(request, refusal.detail)
    if not is_htmx(request):
        return go_to(request, *back)
    return trigger_client_event(render(request, "console/parts/toasts.html"), "changed")


def shown_once(request: HttpRequest, context: dict[str, Any], back: str) -> HttpResponse:
    """A page with a secret. Reloading it leads back, and makes no second one."""
    response = render(request, "console/key.html", context | {"back": back})
    response["Location"], response["Cache-Control"] = back, "no-store"
    return response


@contextmanager
def dry_run() -> Iterator[None]:
    """For a preview, which so shows exactly what saving would do or refuse."""
    with transaction.atomic():
        yield
        transaction.set_rollback(True)


def only_once(respond: View) -> View:
    """Middleware for the console and the admin. A submission that comes again is not done again."""

    def serve(request: HttpRequest) -> HttpResponse:
        if not (digest := _digest_of(request)):
            return respond(request)
        submission, is_new = Submission.objects.get_or_create(digest=digest)
        if not is_new:
            return _again(request, submission)
        response = respond(request)
        its_row = Submission.objects.filter(digest=digest)
        if headers := {name: response[name] for name in SIGNS_OF_SUCCESS if name in response}:
            its_row.update(headers=headers)
        else:
            its_row.delete()
        return response

    return serve


def _digest_of(request: HttpRequest) -> str:
    """The script numbers what it sends. A form is known by its CSRF token, which Django masks
    anew for each page.
    """
    is_a_form = request.content_type == "application/x-www-form-urlencoded"
    if request.method != "POST" or request.path.startswith(("/api/", "/hooks/")) or not is_a_form:
        return ""
    nonce = (
        request.headers.get("X-Once")
        if is_htmx(request)
        else request.POST.get("csrfmiddlewaretoken")
    )
    if not (nonce and request.user.is_authenticated) or request.path.startswith(
        ("/sign-", "/welcome/")
    ):
        return ""
    # Passwords are left out, since this hash is a fast one.
    said = [item for item in request.POST.lists() if "password" not in item[0]]
    return hashlib.sha256(
        repr((request.user.pk, request.get_full_path(), nonce, said)).encode()
    ).hexdigest()


def _again(request: HttpRequest, first: Submission) -> HttpResponse:
    if is_htmx(request):
        return HttpResponse(status=204, headers=first.headers)
    messages.info(request, "That had been sent already, so it was not done again.")
    return HttpResponseRedirect(first.headers.get("Location", request.get_full_path()))

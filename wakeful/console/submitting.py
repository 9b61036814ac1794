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


@contextmanager
def dry_run() -> Iterator[None]:
    """Roll back afterwards, so that a preview can run the real operation and save nothing."""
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
    """A hash that identifies a submission, or "" if it may be repeated. An htmx request is told
    apart by its X-Once header; a plain form by its CSRF token, which Django masks anew for each
    page.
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
    # Leave passwords out, since a stored SHA-256 hash is cheap to guess against.
    said = [item for item in request.POST.lists() if "password" not in item[0]]
    return hashlib.sha256(
        repr((request.user.pk, request.get_full_path(), nonce, said)).encode()
    ).hexdigest()


def _again(request: HttpRequest, first: Submission) -> HttpResponse:
    if is_htmx(request):
        return HttpResponse(status=204, headers=first.headers)
    messages.info(request, "That had been sent already, so it was not done again.")
    return HttpResponseRedirect(first.headers.get("Location", request.get_full_path()))

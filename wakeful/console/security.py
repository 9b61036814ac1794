"""The pages' Content Security Policy, sign-in throttling, and guard against double submission."""

import hashlib
from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.utils.deprecation import MiddlewareMixin

from wakeful.console.models import Submission
from wakeful.console.pages import View, is_htmx

POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'{styles}; img-src 'self' data:; "
    "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)

SIGNS_OF_SUCCESS = "Location", "HX-Redirect", "HX-Trigger"
"""Headers that mark a form as accepted. A refused form gets none, and may be sent again."""


class ContentSecurityPolicy(MiddlewareMixin):
    def process_response(self, request: HttpRequest, response: HttpResponse) -> HttpResponse:
        # Swagger UI styles its elements inline. It shows nothing that a user wrote.
        styles = " 'unsafe-inline'" if request.path == "/docs" else ""
        response["Content-Security-Policy"] = POLICY.format(styles=styles)
        return response


def name_tried(request: HttpRequest, credentials: dict[str, Any] | None) -> str:
    """Return the name by which failed sign-ins are counted, so that "Ada" and "ada" are one."""
    return str((credentials or request.POST).get("username", "")).strip().lower()[:100]


def only_once(respond: View) -> View:
    """Middleware that makes form submissions idempotent, in the console and the admin."""

    def serve(request: HttpRequest) -> HttpResponse:
        if not (digest := _digest_of(request)):
            return respond(request)
        submission, is_new = Submission.objects.get_or_create(digest=digest)
        if not is_new:
            return _answer_duplicate(request, submission)
        response = respond(request)
        its_row = Submission.objects.filter(digest=digest)
        # Don't store the query string, which may hold the key of a user who has been erased.
        headers = {
            name: response[name].partition("?")[0] for name in SIGNS_OF_SUCCESS if name in response
        }
        if headers:
            its_row.update(headers=headers)
        else:
            its_row.delete()
        return response

    return serve


def _digest_of(request: HttpRequest) -> str:
    """Return a hash that identifies a submission, or "" if the request may be repeated.

    The nonce of an htmx request is its X-Once header. The nonce of a plain form is its CSRF token,
    which Django masks anew for each page.
    """
    is_a_form = request.content_type == "application/x-www-form-urlencoded"
    if request.method != "POST" or request.path.startswith(("/api/", "/hooks/")) or not is_a_form:
        return ""
    if is_htmx(request):
        nonce = request.headers.get("X-Once")
    else:
        nonce = request.POST.get("csrfmiddlewaretoken")
    is_signing_in_or_out = request.path.startswith(("/sign-", "/welcome/"))
    if not (nonce and request.user.is_authenticated) or is_signing_in_or_out:
        return ""
    # Leave passwords out, since a stored SHA-256 hash is cheap to guess against.
    said = [item for item in request.POST.lists() if "password" not in item[0]]
    return hashlib.sha256(
        repr((request.user.pk, request.get_full_path(), nonce, said)).encode()
    ).hexdigest()


def _answer_duplicate(request: HttpRequest, first: Submission) -> HttpResponse:
    if is_htmx(request):
        return HttpResponse(status=204, headers=first.headers)
    messages.info(request, "That had been sent already, so it was not done again.")
    return HttpResponseRedirect(first.headers.get("Location", request.get_full_path()))

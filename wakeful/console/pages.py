"""What all pages share: requiring sign-in, showing refusals, and refreshing by polling."""

import hashlib
from collections.abc import Callable
from functools import wraps
from typing import Any

from django.contrib.auth.views import redirect_to_login
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django_htmx.http import HTMX_STOP_POLLING, HttpResponseClientRedirect, reswap, retarget
from django_htmx.middleware import HtmxDetails

from wakeful.auth import rights
from wakeful.auth.authentication import signed_in
from wakeful.errors import Refusal

View = Callable[..., HttpResponse]


def page(view: View) -> View:
    """Require sign-in, pass the view a Caller after the request, and show any Refusal."""

    @wraps(view)
    def serve(request: HttpRequest, **kwargs: Any) -> HttpResponse:
        if not request.user.is_authenticated:
            if is_htmx(request):
                return _access_ended(request)
            return redirect_to_login(request.get_full_path())
        try:
            caller = signed_in(request)
            # The account's page checks for itself, since anyone may change their own password.
            if request.method == "POST" and request.path != reverse("account"):
                caller.require(rights.CHANGE)
            return view(request, caller, **kwargs)
        except Refusal as refusal:
            if is_htmx(request):
                return _access_ended(request, refusal)
            return render(
                request, "console/refused.html", {"refusal": refusal}, status=refusal.status
            )

    return serve


def rights_of_the_reader(request: HttpRequest) -> dict[str, Any]:
    """Give templates `may`, so that they show no button that would be refused."""
    if not (hasattr(request, "user") and request.user.is_authenticated):
        return {}
    may = signed_in(request).may
    return {
        "may": {
            "change": may(rights.CHANGE),
            "oversee": may(rights.OVERSEE),
            "manage": may(rights.MANAGE),
        }
    }


def show(request: HttpRequest, template: str, context: dict[str, Any]) -> HttpResponse:
    """Render a page. A poll gets only the `live` block, or 204 if that has not changed."""
    if not is_htmx(request):
        return render(request, template, context | {"frame": "console/base.html"})
    response = render(request, template, context | {"frame": "console/live.html"})
    digest = hashlib.sha256(response.content).hexdigest()[:20]
    if request.headers.get("X-Digest") == digest:
        response = HttpResponse(status=204)
    response["X-Digest"], response["Cache-Control"] = digest, "no-store"
    return response


def is_htmx(request: HttpRequest) -> bool:
    return bool(HtmxDetails(request))


def go_to(request: HttpRequest, name: str, *args: str) -> HttpResponse:
    response = redirect(name, *args)
    return HttpResponseClientRedirect(response.url) if is_htmx(request) else response


def _access_ended(request: HttpRequest, refusal: Refusal | None = None) -> HttpResponse:
    """Show a notice and stop polling, without replacing the page, so that typed text is kept."""
    response = render(
        request, "console/parts/ended.html", {"refusal": refusal}, status=HTMX_STOP_POLLING
    )
    return reswap(retarget(response, "#ended"), "innerHTML")

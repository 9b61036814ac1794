"""Authentication and permission classes for REST, and the caller of a request."""

from dataclasses import replace
from pathlib import Path
from typing import Any, cast
from urllib.parse import unquote

from django.http import HttpRequest
from rest_framework.authentication import BaseAuthentication
from rest_framework.permissions import SAFE_METHODS, IsAuthenticated
from rest_framework.request import Request

from wakeful.accounts.keys import count_request
from wakeful.accounts.models import Principal
from wakeful.auth import rights
from wakeful.auth.callers import Caller
from wakeful.auth.tokens import identify
from wakeful.host import FOLDER_HEADER

LATE_ACTIONS = "complete", "renew"


class BearerAuthentication(BaseAuthentication):
    def authenticate(self, request: Request) -> tuple[Principal, Caller] | None:
        bearer = bearer_in(request.headers.get("Authorization", ""))
        if not bearer:
            return None
        # Accept an ended run's token here, so that its sender is told "too late", not "bad token".
        action = getattr(request.parser_context["view"], "action", None)
        caller = identify(bearer, even_if_ended=action in LATE_ACTIONS)
        # A worker has its own rate limit, so that a busy backend can't lock it out.
        count_call(caller, f"{bearer} worker" if action in ("claim", *LATE_ACTIONS) else bearer)
        if caller.on_host and (folder := request.headers.get(FOLDER_HEADER)):
            caller = replace(caller, folder=Path(unquote(folder)))
        return caller.principal, caller


def count_call(caller: Caller, bearer: str) -> None:
    """Count a request towards its rate limit. All of one user's tokens share a limit."""
    count_request(caller.place.conversation.id if caller.place else bearer)


def bearer_in(header: str) -> str | None:
    match header.split():
        case [scheme, bearer] if scheme.lower() == "bearer":
            return bearer
    return None


def caller_of(request: Request) -> Caller:
    return cast(Caller, request.auth)


def signed_in(request: HttpRequest) -> Caller:
    """Return the caller for the person who is signed in to the console or the admin."""
    return Caller(cast(Principal, request.user), in_console=True)


class HasRight(IsAuthenticated):
    """Refuses a read-only caller's write before the body is parsed. Operations check the rest."""

    to_read, to_change = rights.READ, rights.CHANGE

    def has_permission(self, request: Request, view: Any) -> bool:
        if not super().has_permission(request, view):
            return False
        only_reads = request.method in SAFE_METHODS or getattr(view, "changes_nothing", False)
        caller_of(request).require(self.to_read if only_reads else self.to_change)
        return True


class IsOperator(HasRight):
    """Requires an operator. It guards operations that host commands share, which take no caller."""

    to_read, to_change = rights.OVERSEE, rights.MANAGE

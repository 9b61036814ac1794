"""The REST routes for a product's users: tokens, export and erasure."""

from pathlib import Path
from typing import Any

from django.db.models import Prefetch
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from wakeful.api.views import View
from wakeful.auth import keyed, rights
from wakeful.auth.authentication import caller_of
from wakeful.auth.keyed import Token
from wakeful.conversations.models import Conversation
from wakeful.conversations.models.conversation import keyed_workspace
from wakeful.conversations.posting import storable
from wakeful.members.api.conversations import MessageSerializer
from wakeful.members.erasure import erase_user, find_user, spending_in
from wakeful.runs.api.executions import ExecutionSerializer, StepSerializer
from wakeful.timing import rfc3339
from wakeful.wakeups.interfaces.serializers import ChangeSerializer, FiringSerializer, all_shown
from wakeful.wakeups.models import Change, Wakeup
from wakeful.wakeups.waits import with_waits

LARGEST_FILE = 100_000
"""An export lists a larger file in the user's workspace without its text."""


class TokenSerializer(serializers.Serializer[Token]):
    token = serializers.CharField(help_text="A bearer token for REST and MCP.")
    conversation = serializers.CharField()
    expires_at = serializers.DateTimeField()


class TokenView(View):
    @extend_schema(
        summary="Create a token for one user",
        request=keyed.TokenInput,
        responses={201: TokenSerializer},
    )
    def post(self, request: Request, name: str) -> Response:
        """Needs the agent's lasting key. The token works only in that user's conversation."""
        token = keyed.make_token(caller_of(request), name, request.data)
        return Response(TokenSerializer(token).data, 201)


class UserView(View):
    @extend_schema(summary="Erase a user and revoke their tokens", responses={204: None})
    def delete(self, request: Request, name: str, key: str) -> Response:
        """Needs the agent's lasting key, or an operator's."""
        erase_user(caller_of(request), name, key)
        return Response(status=204)


class ExportView(View):
    @extend_schema(summary="Export all of a user's data", responses=OpenApiTypes.OBJECT)
    def get(self, request: Request, name: str, key: str) -> Response:
        """Needs the agent's lasting key, or an operator's."""
        caller = caller_of(request)
        caller.require(rights.EXPORT_USER)
        return Response(export(find_user(caller, name, key)))

    @extend_schema(exclude=True)
    def delete(self, request: Request, name: str, key: str) -> Response:
        """Erase a user whose key ends in /export, since that URL is routed to this view."""
        erase_user(caller_of(request), name, f"{key}/export")
        return Response(status=204)


def export(user: Conversation) -> dict[str, Any]:
    changes = Prefetch("changes", Change.objects.select_related("actor"))
    rows = Wakeup.objects.all().filter(conversation=user).with_names()
    wakeups = list(rows.prefetch_related("firings", changes).order_by("created_at", "id"))
    its_runs = with_waits(user.executions.select_related("agent", "message", "requester"))
    runs = list(its_runs.prefetch_related("steps").order_by("id"))
    return {
        "key": user.key,
        "conversation": user.id,
        "timezone": user.timezone or None,
        "created_at": rfc3339(user.created_at),
        "wakeups": [
            shown
            | {"firings": FiringSerializer(wakeup.firings.all(), many=True).data}
            | {"changes": ChangeSerializer(wakeup.changes.all(), many=True).data}
            for wakeup, shown in zip(wakeups, all_shown(wakeups), strict=True)
        ],
        "messages": MessageSerializer(user.messages.select_related("author"), many=True).data,
        "executions": [
            {**shown, "questions": run.questions or []}
            | {"steps": StepSerializer(run.steps.all(), many=True).data}
            for run, shown in zip(runs, ExecutionSerializer(runs, many=True).data, strict=True)
        ],
        "events": [
            {"id": e.id, "name": e.name, "data": e.data, "received_at": rfc3339(e.received_at)}
            for e in user.events.order_by("id")
        ],
        "spending": list(spending_in(user).order_by("day").values("subject", "day", "usd")),
        "files": _files_in(keyed_workspace(user.id)),
    }


def _files_in(folder: Path) -> list[dict[str, Any]]:
    """List the folder's files, skipping symlinks, which may lead outside the user's data."""
    files, folder = [], folder.parent.resolve() / folder.name
    for path in sorted(folder.rglob("*")):
        if path.is_file() and path.resolve() == path:
            size = path.stat().st_size
            text = path.read_text("utf-8", "replace") if size <= LARGEST_FILE else None
            files.append(
                {"path": storable(str(path.relative_to(folder))), "bytes": size, "text": text}
            )
    return files

from collections.abc import Callable
from typing import Any, TypeVar

from django.http import QueryDict
from drf_spectacular.utils import OpenApiParameter, OpenApiResponse, extend_schema
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from wakeful.api.filters import WordFilter
from wakeful.api.inputs import Input
from wakeful.conversations.api import CallerViewSet
from wakeful.conversations.authentication import caller_of
from wakeful.conversations.filters import ByConversation
from wakeful.wakeups import approval, lifecycle
from wakeful.wakeups.creating import Created
from wakeful.wakeups.models import ALL, Status, WakeupQuerySet
from wakeful.wakeups.policy import Policy, W
from wakeful.wakeups.preview import PreviewInput, preview
from wakeful.wakeups.serializers import (
    ChangeSerializer,
    FiringSerializer,
    PreviewSerializer,
    WakeupSerializer,
)

F = TypeVar("F", bound=Callable[..., Any])


class WakeupFilter(ByConversation):
    status = WordFilter([*Status.values, ALL], method="with_status", help_text="Default: pending.")

    def __init__(self, data: QueryDict | None = None, *args: Any, **kwargs: Any) -> None:
        given = {name: value for name, value in (data or {}).items() if value}
        super().__init__({"status": Status.PENDING} | given, *args, **kwargs)

    def with_status(self, rows: WakeupQuerySet[W], name: str, status: str) -> WakeupQuerySet[W]:
        return rows.with_status(status)


def creates(summary: str, fields: type[Input], shown: type[WakeupSerializer]) -> Callable[[F], F]:
    """The schema of a kind's `create`."""
    key = OpenApiParameter(
        "Idempotency-Key",
        location="header",
        description="For 24 hours a repeat gets 200 with the original, and another body 409.",
    )
    responses = {201: shown, 200: OpenApiResponse(shown, "A repeat.")}
    return extend_schema(summary=summary, request=fields, parameters=[key], responses=responses)


class WakeupViewSet(CallerViewSet[W]):
    """The routes that every kind has. A kind adds `create`."""

    policy: Policy[W]
    filterset_class = WakeupFilter

    @property
    def idempotency_key(self) -> str | None:
        return self.request.headers.get("Idempotency-Key")

    def get_queryset(self) -> WakeupQuerySet[W]:
        return self.policy.visible_to(self.caller).with_names()

    def get_object(self) -> W:
        return self.policy.find(self.get_queryset(), self.kwargs["id"])

    def confirm(self, created: Created) -> Response:
        shown = self.get_serializer(created.wakeup, context={"notes": created.notes})
        return Response(shown.data, 200 if created.is_repeat else 201)

    @extend_schema(summary="List them, soonest first")
    def list(self, request: Request, *args: Any, **kwargs: Any) -> Response:
        return super().list(request)

    @extend_schema(summary="Show one")
    def retrieve(self, request: Request, **kwargs: str) -> Response:
        return self.shown(self.get_object())

    @extend_schema(
        summary="List what became of its due times, latest first",
        responses=FiringSerializer(many=True),
        filters=False,
    )
    @action(["GET"], detail=True)
    def firings(self, request: Request, **kwargs: str) -> Response:
        page = self.paginate_queryset(self.get_object().firings.all())  # type: ignore[arg-type]
        return self.get_paginated_response(FiringSerializer(page, many=True).data)

    @extend_schema(
        summary="List who did what to it, latest first",
        responses=ChangeSerializer(many=True),
        filters=False,
    )
    @action(["GET"], detail=True)
    def changes(self, request: Request, **kwargs: str) -> Response:
        changes = self.get_object().changes.select_related("actor")
        page = self.paginate_queryset(changes)  # type: ignore[arg-type]
        return self.get_paginated_response(ChangeSerializer(page, many=True).data)

    @extend_schema(summary="Cancel it", request=None)
    @action(["POST"], detail=True)
    def cancel(self, request: Request, **kwargs: str) -> Response:
        """A repeat is a success. 409 if it is firing, has fired, or has failed."""
        Input.read(request.data)
        return self.shown(lifecycle.cancel(self.caller, self.get_object()))


class ApprovableViewSet(WakeupViewSet[W]):
    """For the kinds that the permission mode covers."""

    @extend_schema(summary="Approve what an agent asked for", request=approval.DecisionInput)
    @action(["POST"], detail=True)
    def approve(self, request: Request, **kwargs: str) -> Response:
        """For people. 409 if it is not awaiting approval."""
        return self.shown(approval.approve(self.caller, self.get_object(), request.data))

    @extend_schema(summary="Deny what an agent asked for", request=approval.DecisionInput)
    @action(["POST"], detail=True)
    def deny(self, request: Request, **kwargs: str) -> Response:
        """For people. 409 if it is not awaiting approval."""
        return self.shown(approval.deny(self.caller, self.get_object(), request.data))


class PreviewView(APIView):
    @extend_schema(
        summary="See when a rule would fire", request=PreviewInput, responses=PreviewSerializer
    )
    def post(self, request: Request) -> Response:
        """Stores nothing and applies no kind's bounds."""
        return Response(PreviewSerializer(preview(caller_of(request), request.data)).data)

from collections.abc import Callable
from typing import Any, TypeVar

from django.http import QueryDict
from django.utils import timezone
from django_filters import rest_framework as filters
from drf_spectacular.utils import (
    OpenApiParameter,
    OpenApiResponse,
    extend_schema,
    extend_schema_view,
)
from rest_framework import mixins, viewsets
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from wakeful.accounts.api import IsOperator
from wakeful.api.filters import WordFilter
from wakeful.api.inputs import Input
from wakeful.conversations.api import CallerViewSet
from wakeful.conversations.filters import ByConversation
from wakeful.wakeups import prechecks
from wakeful.wakeups.creating import Created
from wakeful.wakeups.models import ALL, Precheck, Status, WakeupQuerySet
from wakeful.wakeups.policy import Policy, W
from wakeful.wakeups.serializers import (
    ChangeSerializer,
    CheckSerializer,
    FiringSerializer,
    WakeupSerializer,
    WhySerializer,
)
from wakeful.wakeups.verbs import VERBS
from wakeful.wakeups.why import why

F = TypeVar("F", bound=Callable[..., Any])


class WakeupFilter(ByConversation):
    status = WordFilter([*Status.values, ALL], method="with_status", help_text="Default: pending.")
    thread = filters.CharFilter("thread_id", help_text="Only those that post under this message.")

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


def route_of(name: str) -> Any:
    """POST …/{id}/NAME, described by its operation's docstring. 409 if its status forbids it."""
    verb = VERBS[name]

    def route(view: "WakeupViewSet[Any]", request: Request, **kwargs: str) -> Response:
        wakeup = verb.operation(view.caller, view.get_object(), request.data)
        return Response(view.get_serializer(wakeup, context={"notes": verb.notes(wakeup)}).data)

    route.__name__, route.__doc__ = name, verb.operation.__doc__
    described = extend_schema(
        summary=verb.label, request=verb.fields if verb.fields is not Input else None
    )
    return described(action(["POST"], detail=True)(route))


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

    @extend_schema(summary="Say why it did or didn't fire", responses=WhySerializer)
    @action(["GET"], detail=True)
    def why(self, request: Request, **kwargs: str) -> Response:
        return Response(WhySerializer(why(self.get_object(), timezone.now())).data)

    cancel = route_of("cancel")
    pause = route_of("pause")
    resume = route_of("resume")
    run = route_of("run")
    snooze = route_of("snooze")
    done = route_of("done")


class ApprovableViewSet(WakeupViewSet[W]):
    """For the kinds that the permission mode covers."""

    approve = route_of("approve")
    deny = route_of("deny")


@extend_schema_view(list=extend_schema(summary="List the checks"))
class CheckViewSet(mixins.ListModelMixin, viewsets.GenericViewSet[Precheck]):
    """For operators. A check that is a command is added on the host."""

    permission_classes = [IsOperator]
    queryset = Precheck.objects.all()
    serializer_class = CheckSerializer
    lookup_field = "name"

    @extend_schema(
        summary="Add a check", request=prechecks.CheckInput, responses={201: CheckSerializer}
    )
    def create(self, request: Request) -> Response:
        return Response(CheckSerializer(prechecks.add_check(request.data)).data, 201)

    @extend_schema(summary="Remove a check that no wake-up needs")
    def destroy(self, request: Request, name: str) -> Response:
        prechecks.remove_check(prechecks.find_check(name))
        return Response(status=204)

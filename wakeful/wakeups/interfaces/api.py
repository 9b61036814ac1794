"""The REST routes that every kind has, /api/checks, and /api/wakeups, which spans the kinds."""

from collections.abc import Callable
from typing import Any, TypeVar

from django_filters.utils import translate_validation
from drf_spectacular.utils import (
    OpenApiParameter,
    OpenApiResponse,
    PolymorphicProxySerializer,
    extend_schema,
    extend_schema_view,
    inline_serializer,
)
from rest_framework import mixins, serializers
from rest_framework.decorators import action
from rest_framework.permissions import SAFE_METHODS
from rest_framework.request import Request
from rest_framework.response import Response

from wakeful.api.bodies import BatchParser
from wakeful.api.inputs import Input
from wakeful.api.schema import ErrorSerializer
from wakeful.api.views import ViewSet
from wakeful.auth.authentication import IsOperator
from wakeful.auth.keyed import placed_by_key, with_key_field
from wakeful.auth.views import CallerViewSet
from wakeful.db import clock
from wakeful.errors import Conflict
from wakeful.wakeups.access import find_among, listed_for, wakeups_of_kind
from wakeful.wakeups.explain.why import why
from wakeful.wakeups.interfaces.filters import AnyKindFilter, WakeupFilter
from wakeful.wakeups.interfaces.serializers import (
    AppliedSerializer,
    ChangeSerializer,
    CheckSerializer,
    FiringSerializer,
    WakeupSerializer,
    WhySerializer,
    all_confirmed,
    all_shown,
    shown,
)
from wakeful.wakeups.models import ANY_ACTIVE, BrokenRule, Precheck, Wakeup, WakeupQuerySet
from wakeful.wakeups.models.options import find_check
from wakeful.wakeups.operations import checks, tables
from wakeful.wakeups.operations.batches import Create, set_many
from wakeful.wakeups.operations.changes import Confirmation
from wakeful.wakeups.operations.edit import edit
from wakeful.wakeups.operations.verbs import VERBS
from wakeful.wakeups.options import REPEATING
from wakeful.wakeups.policy import POLICIES, W

F = TypeVar("F", bound=Callable[..., Any])

IDEMPOTENCY_KEY = OpenApiParameter(
    "Idempotency-Key",
    location="header",
    description="For 24 hours, a retry returns the original (200). A different body returns 409.",
)

ANY_KIND = PolymorphicProxySerializer(
    component_name="Wakeup",
    serializers={kind: each.serializer for kind, each in POLICIES.items()},
    resource_type_field_name="kind",
    many=True,
)
TABLES = inline_serializer("Tables", {kind: tables.tables_field() for kind in REPEATING})


def creates(summary: str, fields: type[Input], answer: type[WakeupSerializer]) -> Callable[[F], F]:
    """Return the decorator that gives a kind's `create` its OpenAPI schema."""
    responses = {
        201: answer,
        200: OpenApiResponse(
            answer, "A repeated request, or a wake-up of the same name was replaced."
        ),
    }
    return extend_schema(
        summary=summary,
        request=with_key_field(fields),
        parameters=[IDEMPOTENCY_KEY],
        responses=responses,
    )


def status_of(created: Confirmation) -> int:
    return 201 if not created.is_repeat and created.changed is None else 200


def edits(fields: type[Input]) -> Any:
    """Build a kind's view method for PATCH …/{id}."""

    @extend_schema(summary="Edit a wake-up", request=fields)
    def partial_update(view: "WakeupViewSet[Any]", request: Request, **kwargs: str) -> Response:
        """Omitted fields are unchanged. An edit can't switch between one-time and recurring."""
        return Response(shown(edit(view.caller, view.get_object(), request.data)))

    return partial_update


def batches(kind: str, fields: type[Input], answer: type[WakeupSerializer], create: Create) -> Any:
    """Build a kind's view method for POST …/batch."""
    error = ErrorSerializer().get_fields()
    for field in error.values():
        field.required = False
    status = serializers.IntegerField(help_text="The HTTP status for this item.")
    result = {"status": status, kind: answer(required=False), **error}

    @extend_schema(
        summary=f"Set up to 1,000 {kind}s",
        request=with_key_field(fields)(many=True),
        responses=inline_serializer(f"{kind.title()}BatchResult", result, many=True),
        parameters=[IDEMPOTENCY_KEY],
        filters=False,
    )
    @action(["POST"], detail=False, pagination_class=None, parser_classes=[BatchParser])
    def batch(view: "WakeupViewSet[Any]", request: Request) -> Response:
        """Returns one result per item, in order. A refused item doesn't affect the others."""
        results = set_many(POLICIES[kind], create, view.caller, request.data, view.idempotency_key)
        rows = iter(all_confirmed([each for each in results if isinstance(each, Confirmation)]))
        return Response(
            [
                {"status": status_of(each), kind: next(rows)}
                if isinstance(each, Confirmation)
                else {"status": each.status, **each.as_json()}
                for each in results
            ]
        )

    return batch


def route_of(name: str) -> Any:
    """Build the view method for POST …/{id}/NAME. The operation's docstring is its description."""
    verb = VERBS[name]

    def route(view: "WakeupViewSet[Any]", request: Request, **kwargs: str) -> Response:
        return Response(shown(verb(view.caller, view.get_object(), request.data)))

    route.__name__, route.__doc__ = name, verb.operation.__doc__
    described = extend_schema(
        summary=verb.label, request=verb.fields if verb.fields is not Input else None
    )
    return described(action(["POST"], detail=True)(route))


class WakeupViewSet(CallerViewSet[W]):
    """The routes that every kind has. A kind adds `create` and `partial_update`."""

    model: type[W]
    paged_actions = ("list", "firings", "changes")
    filterset_class = WakeupFilter

    def check_permissions(self, request: Request) -> None:
        super().check_permissions(request)
        caller, needs = self.caller, POLICIES[self.model.KIND].rights
        is_narrowed_read = request.method in SAFE_METHODS and caller.allowed_tools is not None
        is_its_loop = self.kwargs.get("id", "") == caller.loop_id
        is_steering = self.action == "why" and caller.may(needs.steer)
        if is_narrowed_read and not (is_its_loop or is_steering):
            caller.require(needs.read)

    @property
    def idempotency_key(self) -> str | None:
        return self.request.headers.get("Idempotency-Key")

    def get_queryset(self) -> WakeupQuerySet[W]:
        return wakeups_of_kind(self.caller, self.model).with_names()

    def get_object(self) -> W:
        return find_among(self.caller, self.get_queryset(), self.kwargs["id"])

    def create_with(self, operation: Create) -> Response:
        created = operation(*placed_by_key(self.caller, self.request.data), self.idempotency_key)
        return Response(shown(created), status_of(created))

    @extend_schema(summary="List wake-ups of this kind, soonest first")
    def list(self, request: Request, *args: Any, **kwargs: Any) -> Response:
        return super().list(request)

    @extend_schema(summary="Show a wake-up")
    def retrieve(self, request: Request, **kwargs: str) -> Response:
        return self.shown(self.get_object())

    @extend_schema(
        summary="List a wake-up's firings, latest first",
        responses=FiringSerializer(many=True),
        filters=False,
    )
    @action(["GET"], detail=True)
    def firings(self, request: Request, **kwargs: str) -> Response:
        page = self.paginate_queryset(self.get_object().firings.all())  # type: ignore[arg-type]
        return self.get_paginated_response(FiringSerializer(page, many=True).data)

    @extend_schema(
        summary="List a wake-up's changes, latest first",
        responses=ChangeSerializer(many=True),
        filters=False,
    )
    @action(["GET"], detail=True)
    def changes(self, request: Request, **kwargs: str) -> Response:
        changes = self.get_object().changes.select_related("actor")
        page = self.paginate_queryset(changes)  # type: ignore[arg-type]
        return self.get_paginated_response(ChangeSerializer(page, many=True).data)

    @extend_schema(summary="Explain why a wake-up did or didn't fire", responses=WhySerializer)
    @action(["GET"], detail=True)
    def why(self, request: Request, **kwargs: str) -> Response:
        return Response(WhySerializer(why(self.get_object(), clock.now())).data)

    cancel = route_of("cancel")
    pause = route_of("pause")
    resume = route_of("resume")
    run = route_of("run")
    snooze = route_of("snooze")
    done = route_of("done")
    postpone = route_of("postpone")
    skip = route_of("skip")
    transfer = route_of("transfer")


class ApprovableViewSet(WakeupViewSet[W]):
    """Adds approve and deny, for the kinds that an agent's permission mode covers."""

    approve = route_of("approve")
    deny = route_of("deny")


@extend_schema_view(list=extend_schema(summary="List the checks"))
class CheckViewSet(mixins.ListModelMixin, ViewSet[Precheck]):
    """For operators. To add a check that runs a command, use `wakeful precheck add` on the host."""

    permission_classes = [IsOperator]
    queryset = Precheck.objects.all()
    serializer_class = CheckSerializer
    lookup_field = "name"

    @extend_schema(
        summary="Add a check", request=checks.CheckInput, responses={201: CheckSerializer}
    )
    def create(self, request: Request) -> Response:
        return Response(CheckSerializer(checks.add_check(request.data)).data, 201)

    @extend_schema(summary="Remove an unused check")
    def destroy(self, request: Request, name: str) -> Response:
        checks.remove_check(find_check(name))
        return Response(status=204)


class AllKindsViewSet(CallerViewSet[Wakeup]):
    """The reminders, timers and schedules that the caller may see, in one list."""

    queryset = Wakeup.objects.none()
    serializer_class = WakeupSerializer
    filterset_class = AnyKindFilter
    filtered_actions = ("list", "export")

    def get_queryset(self) -> WakeupQuerySet[Wakeup]:
        return listed_for(self.caller).with_names()

    @extend_schema(summary="List wake-ups of all kinds, soonest first", responses=ANY_KIND)
    def list(self, request: Request, *args: Any, **kwargs: Any) -> Response:
        page: Any = self.paginate_queryset(self.filter_queryset(self.get_queryset()))
        return self.get_paginated_response(all_shown(page))

    @extend_schema(summary="Export schedules and timers", responses=TABLES, filters=True)
    @action(["GET"], detail=False)
    def export(self, request: Request) -> Response:
        """Returns the format that `apply` accepts. An unnamed wake-up gets its id as its name."""
        asked = AnyKindFilter(
            {"status": ANY_ACTIVE, **request.query_params.dict()},
            self.get_queryset().active().select_related("conversation"),
            request=request,
        )
        if not asked.is_valid():
            raise translate_validation(asked.errors)
        found = asked.qs
        try:
            return Response(tables.export(self.caller, list(found.order_by("created_at", "id"))))
        except BrokenRule as error:
            raise Conflict(f"One of them can't be written. {error} Cancel it first.") from None

    @extend_schema(
        summary="Create or update schedules and timers to match a list",
        request=tables.ApplyInput,
        responses=AppliedSerializer(many=True),
        filters=False,
    )
    @action(["POST"], detail=False, pagination_class=None)
    def apply(self, request: Request) -> Response:
        """All entries are applied, or none. Applying the same entries again changes nothing."""
        done = tables.apply_tables(self.caller, request.data)
        return Response(AppliedSerializer(done, many=True).data)

"""/api/wakeups: the routes that span the kinds."""

from typing import Any

from django_filters.utils import translate_validation
from drf_spectacular.utils import PolymorphicProxySerializer, extend_schema, inline_serializer
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from wakeful.auth.views import CallerViewSet
from wakeful.errors import Conflict
from wakeful.wakeups.access import listed_for
from wakeful.wakeups.interfaces.filters import AnyKindFilter
from wakeful.wakeups.interfaces.serializers import AppliedSerializer, WakeupSerializer, all_shown
from wakeful.wakeups.models import ANY_ACTIVE, BrokenRule, Wakeup, WakeupQuerySet
from wakeful.wakeups.operations import tables
from wakeful.wakeups.options import REPEATING
from wakeful.wakeups.policy import POLICIES

ANY_KIND = PolymorphicProxySerializer(
    component_name="Wakeup",
    serializers={kind: each.serializer for kind, each in POLICIES.items()},
    resource_type_field_name="kind",
    many=True,
)
TABLES = inline_serializer("Tables", {kind: tables.tables_field() for kind in REPEATING})


class AllKindsViewSet(CallerViewSet[Wakeup]):
    """Reminders, timers and schedules together, as far as the caller may see them."""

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

    @extend_schema(summary="Write schedules and timers as tables", responses=TABLES, filters=True)
    @action(["GET"], detail=False)
    def export(self, request: Request) -> Response:
        """What `apply` takes. One that has no name is given its id as one."""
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
        summary="Make schedules and timers match these tables",
        request=tables.ApplyInput,
        responses=AppliedSerializer(many=True),
        filters=False,
    )
    @action(["POST"], detail=False, pagination_class=None)
    def apply(self, request: Request) -> Response:
        """All are applied, or none. Applying the same again changes nothing."""
        done = tables.apply_tables(self.caller, request.data)
        return Response(AppliedSerializer(done, many=True).data)

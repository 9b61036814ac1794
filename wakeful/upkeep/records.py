"""The routes that report on history: /api/report and /api/audit."""

from dataclasses import asdict
from typing import Any

from django.db.models import Q, QuerySet
from django_filters import rest_framework as filters
from drf_spectacular.utils import (
    OpenApiParameter,
    extend_schema,
    extend_schema_field,
    extend_schema_view,
)
from rest_framework import mixins, serializers
from rest_framework.request import Request
from rest_framework.response import Response

from wakeful.accounts.models import AuditEntry
from wakeful.accounts.models.audit import KINDS
from wakeful.api.inputs import Choice, Input, Moment, tidy_name
from wakeful.api.lists import WordFilter
from wakeful.api.outputs import RowSerializer, name_of
from wakeful.api.views import View, ViewSet
from wakeful.auth.authentication import IsOperator, caller_of
from wakeful.auth.keyed import FIELD, UserKey, read_key
from wakeful.auth.views import instant_in_a_query
from wakeful.errors import Invalid
from wakeful.timing import rfc3339
from wakeful.wakeups.explain.report import BY, records_since, report
from wakeful.wakeups.interfaces.serializers import CHANGED
from wakeful.wakeups.models import Wakeup
from wakeful.wakeups.policy import POLICIES

SINCE_HEADER = "Wakeful-Records-Since"


class ReportInput(Input):
    by = Choice(BY, default="agent")
    since = Moment(required=False, help_text="Only records from this time on.")
    before = Moment(required=False)
    conversation_key = UserKey(required=False, help_text="Only runs for this user of your product.")


class TotalsSerializer(serializers.Serializer[Any]):
    """One row of the report. It has `agent`, `wakeup` or `day`, depending on `by`."""

    agent = serializers.CharField(required=False, allow_null=True)
    wakeup = serializers.CharField(
        required=False,
        allow_null=True,
        help_text="The wake-up's id. Null for runs started by chat.",
    )
    name = serializers.CharField(required=False, allow_null=True, help_text="The wake-up's name.")
    day = serializers.DateField(required=False, help_text="The date, in the caller's time zone.")
    runs = serializers.IntegerField()
    failed = serializers.IntegerField(help_text="How many of the runs failed.")
    missed = serializers.IntegerField(help_text="How many due times were missed.")
    skipped = serializers.IntegerField(help_text="How many due times were skipped.")
    cost_usd = serializers.FloatField(help_text="The total cost that the runs reported.")
    runs_without_cost = serializers.IntegerField(
        help_text="How many runs started but reported no cost."
    )
    records_since = serializers.DateTimeField(
        help_text="The start of the stored history. Earlier runs aren't counted."
    )


class ReportView(View):
    def known_parameters(self) -> list[str]:
        return list(ReportInput._declared_fields)

    @extend_schema(
        summary="Total the runs, by agent, wake-up or day",
        parameters=[ReportInput, OpenApiParameter(SINCE_HEADER, location="header", response=[200])],
        responses=TotalsSerializer(many=True),
    )
    def get(self, request: Request) -> Response:
        """Rows are sorted by highest cost, or by date. Rows past 1,000 are summed as `others`."""
        caller, asked = caller_of(request), ReportInput.read(request.query_params.dict())
        by, kept = asked.pop("by"), rfc3339(records_since().replace(microsecond=0))
        asked.pop(FIELD, None)
        user = read_key(request.query_params[FIELD]) if FIELD in request.query_params else None
        times = {name: instant_in_a_query(caller, name, text) for name, text in asked.items()}
        if len(times) == 2 and times["since"] > times["before"]:
            raise Invalid("since is later than before.", "since", "before")
        rows = []
        for row in map(asdict, report(caller, by, times.get("since"), times.get("before"), user)):
            key, name = row.pop("key"), row.pop("name")
            named = {"name": name} if by == "wakeup" else {}
            rows.append({by: key, **named, **row, "records_since": kept})
        return Response(rows, headers={SINCE_HEADER: kept})


class AuditSerializer(RowSerializer[AuditEntry]):
    actor = name_of(null=True)
    via = serializers.CharField(
        help_text="Made through `rest`, `tool`, `chat`, `console`, `admin`, `host` or `wakeful`."
    )

    class Meta:
        model = AuditEntry
        fields = ["id", "at", "actor", "via", "kind", "subject", "action"]

    def get_fields(self) -> dict[str, Any]:
        # A serializer has an attribute called `fields`, so this one can't be declared.
        changed: Any = serializers.JSONField(read_only=True)
        return super().get_fields() | {"fields": extend_schema_field(CHANGED)(changed)}


class AuditFilter(filters.FilterSet):  # type: ignore[misc]
    kind = WordFilter(KINDS)
    subject = filters.CharFilter(method="named", help_text="The id or name of what was changed.")
    actor = filters.CharFilter(method="named")
    since = filters.CharFilter(method="made", help_text="Only records from this time on.")
    before = filters.CharFilter(method="made")

    def named(self, rows: QuerySet[AuditEntry], name: str, text: str) -> QuerySet[AuditEntry]:
        if name == "subject":
            ids = [f"{policy.id_prefix}_{tidy_name(text)}" for policy in POLICIES.values()]
            called = Wakeup.objects.filter(Q(name__iexact=text.strip()) | Q(pk__in=ids))
            return rows.filter(Q(subject=tidy_name(text)) | Q(subject__in=called.values("pk")))
        wanted = tidy_name(text)  # A removed person or agent has "~" and a number after their name.
        return rows.filter(Q(actor__name=wanted) | Q(actor__name__startswith=f"{wanted}~"))

    def made(self, rows: QuerySet[AuditEntry], name: str, text: str) -> QuerySet[AuditEntry]:
        instant = instant_in_a_query(caller_of(self.request), name, text)
        return rows.filter(**{f"at__{'gte' if name == 'since' else 'lt'}": instant})


@extend_schema_view(list=extend_schema(summary="List who changed what, latest first"))
class AuditViewSet(mixins.ListModelMixin, ViewSet[AuditEntry]):
    """For operators."""

    permission_classes = [IsOperator]
    queryset = AuditEntry.objects.select_related("actor")
    serializer_class = AuditSerializer
    filterset_class = AuditFilter

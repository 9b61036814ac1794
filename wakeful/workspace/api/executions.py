from typing import Any

from django.conf import settings
from django.db import connection
from django.db.models import QuerySet
from drf_spectacular.utils import OpenApiParameter, extend_schema, extend_schema_view
from rest_framework import mixins, serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from wakeful.api.inputs import Input
from wakeful.api.views import strict
from wakeful.conversations.auth.views import CallerViewSet
from wakeful.conversations.filters import ExecutionFilter
from wakeful.conversations.models import Execution
from wakeful.conversations.serializers import BriefSerializer, ExecutionSerializer
from wakeful.wakeups.access import find_execution, visible_to
from wakeful.workspace import claims, runs
from wakeful.workspace.completion import ResultInput, complete, read_result

LEASE_HEADER = "Wakeful-Lease-Seconds"
WAIT_HEADER = "Wakeful-Wait"
"""Tells the web server whose runs to wait for, and how long. No client sees it."""


class LeaseSerializer(serializers.Serializer[Any]):
    expires_at = serializers.DateTimeField()
    seconds = serializers.FloatField(help_text="From now until then.")


@extend_schema_view(
    list=extend_schema(summary="List executions, newest first"),
    retrieve=extend_schema(summary="Show an execution"),
)
class ExecutionViewSet(mixins.RetrieveModelMixin, CallerViewSet[Execution]):
    """People see those of their conversations, an agent its own, an operator all."""

    queryset = Execution.objects.none()
    serializer_class = ExecutionSerializer
    filterset_class = ExecutionFilter

    def get_queryset(self) -> QuerySet[Execution]:
        return visible_to(self.caller, Execution).select_related("agent", "message", "requester")

    def get_object(self) -> Execution:
        return find_execution(self.caller, self.kwargs["id"])

    @extend_schema(summary="Run it again", request=None)
    @action(["POST"], detail=True)
    @strict
    def retry(self, request: Request, id: str) -> Response:
        """For people in its conversation, if it failed or was cancelled. 409 once its wake-up is
        cancelled.
        """
        Input.read(request.data)
        return self.shown(runs.retry(self.caller, self.get_object()))

    @extend_schema(summary="Stop it", request=None)
    @action(["POST"], detail=True)
    @strict
    def cancel(self, request: Request, id: str) -> Response:
        """For people in its conversation. Its wake-up goes on. 409 once it has a result."""
        Input.read(request.data)
        return self.shown(runs.cancel(self.caller, self.get_object()))

    @extend_schema(summary="Bring the result after a 202 or a claim", request=ResultInput)
    @action(["POST"], detail=True)
    def complete(self, request: Request, id: str) -> Response:
        """409 if the attempt has timed out, been stopped, or been completed already."""
        execution = self.get_object()
        outcome = read_result(request.body, request.content_type)
        return self.shown(complete(self.caller, execution, outcome))

    @extend_schema(
        summary="Claim runs, as a worker of an agent that pulls",
        request=claims.ClaimInput,
        responses=BriefSerializer(many=True),
        parameters=[OpenApiParameter(LEASE_HEADER, int, "header", response=[200])],
        filters=False,
    )
    @action(["POST"], detail=False, pagination_class=None)
    @strict
    def claim(self, request: Request) -> Response:
        """With its lasting key. Each is what a webhook would get, and has a token of its own."""
        asked = claims.ClaimInput.read(request.data)
        briefs = claims.claim(self.caller, asked["limit"])
        headers = {LEASE_HEADER: str(settings.WAKEFUL_LEASE_SECONDS)}
        if not briefs and asked["wait_seconds"] > 0:
            headers[WAIT_HEADER] = f"{self.caller.principal.pk} {asked['wait_seconds']}"
            if not connection.in_atomic_block:
                connection.close()  # Or many workers that come at once would leave many open.
        return Response([each.as_json() for each in briefs], headers=headers)

    @extend_schema(summary="Keep a claimed run's lease", request=None, responses=LeaseSerializer)
    @action(["POST"], detail=True)
    @strict
    def renew(self, request: Request, id: str) -> Response:
        """With its token, well within each lease. 409 means that its work should stop."""
        lease = claims.renew(self.caller, self.get_object(), request.data)
        return Response(LeaseSerializer(lease).data)

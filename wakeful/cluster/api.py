from typing import Any

from django.db import Error
from django.http import HttpResponse
from drf_spectacular.utils import extend_schema
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from wakeful.api.views import IsOperator, View
from wakeful.bridges import health as bridges
from wakeful.bridges.base import SERVICES
from wakeful.cluster.metrics import Workspace
from wakeful.db import clock
from wakeful.wakeups.models import Heartbeat


class HealthSerializer(serializers.Serializer[dict[str, object]]):
    status = serializers.CharField(help_text="`ok` or `down`.")
    database = serializers.BooleanField(help_text="Whether it answers.")
    pollers = serializers.IntegerField(help_text="How many made a pass in the last 10 seconds.")

    def get_fields(self) -> dict[str, Any]:
        help_text = "The bridge. It sets no status."
        each = {n: serializers.ChoiceField(bridges.STATES, help_text=help_text) for n in SERVICES}
        return super().get_fields() | each


class HealthView(View):
    authentication_classes = []
    permission_classes = []

    @extend_schema(
        summary="Whether wake-ups are firing",
        responses={200: HealthSerializer, 503: HealthSerializer},
    )
    def get(self, request: Request) -> Response:
        """200 only if the database answers and a poller is alive."""
        try:
            pollers = Heartbeat.objects.alive(clock.now()).count()
            health = {"database": True, "pollers": pollers, **bridges.states()}
        except Error:
            health = {"database": False, "pollers": 0, **dict.fromkeys(SERVICES, "down")}
        word, status = ("ok", 200) if health["pollers"] else ("down", 503)
        return Response({"status": word, **health}, status, headers={"Cache-Control": "no-store"})


class MetricsView(View):
    permission_classes = [IsOperator]

    @extend_schema(summary="Figures for Prometheus", responses={(200, "text/plain"): str})
    def get(self, request: Request) -> HttpResponse:
        """For operators."""
        return HttpResponse(generate_latest(Workspace()), content_type=CONTENT_TYPE_PLAIN_0_0_4)

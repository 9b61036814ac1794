"""Whether wake-ups are firing and runs are being dispatched: /health, and the dead-man ping."""

import logging
from datetime import datetime, timedelta
from typing import Any

from django.conf import settings
from django.db import Error
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from wakeful.api.views import View
from wakeful.bridges import health as bridges
from wakeful.bridges.base import SERVICES
from wakeful.conversations.models import Execution
from wakeful.db import clock
from wakeful.notifications.outbox import is_first_in
from wakeful.runners.probes import Broken, Probe
from wakeful.wakeups.models import Heartbeat, Wakeup
from wakeful.wakeups.queries import is_polled

logger = logging.getLogger(__name__)


BEHIND = timedelta(minutes=1)
PING_SECONDS = 10


class HealthSerializer(serializers.Serializer[dict[str, object]]):
    status = serializers.CharField(help_text="`ok` or `down`.")
    database = serializers.BooleanField(help_text="Whether it answers.")
    pollers = serializers.IntegerField(help_text="How many made a pass in the last 10 seconds.")
    dispatchers = serializers.IntegerField(help_text="How many did so in the last 15 seconds.")

    def get_fields(self) -> dict[str, Any]:
        help_text = "The bridge. It sets no status."
        each = {n: serializers.ChoiceField(bridges.STATES, help_text=help_text) for n in SERVICES}
        return super().get_fields() | each


class HealthView(View):
    authentication_classes = []
    permission_classes = []

    @extend_schema(
        summary="Whether wake-ups are firing, and agents being called",
        responses={200: HealthSerializer, 503: HealthSerializer},
    )
    def get(self, request: Request) -> Response:
        """200 only if the database answers and a poller and a dispatcher work."""
        try:
            health = {
                "database": True,
                **Heartbeat.objects.working(clock.now()),
                **bridges.states(),
            }
        except Error:
            health = {"database": False, "pollers": 0, "dispatchers": 0}
            health |= dict.fromkeys(SERVICES, "down")
        word, status = ("ok", 200) if health["pollers"] and health["dispatchers"] else ("down", 503)
        return Response({"status": word, **health}, status, headers={"Cache-Control": "no-store"})


def overdue_runs(now: datetime) -> int:
    """Count the runs whose lease or wait ended over a minute ago, with nothing done about it."""
    unfinished = Execution.objects.running(), Execution.objects.put_off()
    return sum(runs.filter(look_at__lt=now - BEHIND).count() for runs in unfinished)


def is_time_to_ping(now: datetime) -> bool:
    """A dispatcher asks this after a step that has worked, so it need not vouch for itself."""
    if not is_polled(now) or Wakeup.objects.all().due(now - BEHIND).exists() or overdue_runs(now):
        return False
    return is_first_in(timedelta(seconds=settings.WAKEFUL_PING_SECONDS), "ping", now)


async def ping() -> None:
    """The ping goes by the event loop that calls the agents, and so proves that too."""
    probe = Probe((), settings.WAKEFUL_PING_URL, settings.WAKEFUL_HOME, PING_SECONDS)
    try:
        is_known, _ = await probe.ask()
        if not is_known:
            raise Broken("it knows no such address.")
    except Broken as error:
        logger.warning("The ping to WAKEFUL_PING_URL failed: %s", error)

"""/health and /metrics. Both read the database, so any web server reports on all processes."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import datetime, timedelta
from typing import Any

from django.db import Error
from django.db.models import BooleanField, Count, ExpressionWrapper, F, Min, Q, QuerySet, Sum
from django.http import HttpResponse
from drf_spectacular.utils import extend_schema
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest
from prometheus_client.core import GaugeHistogramMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from wakeful.accounts.models import Agent
from wakeful.api.views import View
from wakeful.auth.authentication import IsOperator
from wakeful.bridges import setup as bridges
from wakeful.bridges.base import SERVICES
from wakeful.bridges.models import Delivery
from wakeful.conversations.models import Conversation, Execution, GeneralPause, WaitingFor
from wakeful.db import clock
from wakeful.db.ids import first_id_at
from wakeful.notifications.models import FAILING_AFTER, Channel
from wakeful.wakeups.models import ACTIVE, HELD_WHILE, Firing, Heartbeat, Wakeup
from wakeful.wakeups.waits import with_waits

RECENT = timedelta(minutes=5)
LATENESS_SECONDS = (0.01, 0.1, 1, 10, 60, 600)
MOST_CHECKS = 1000
CHECK_METRICS = {
    "last_success_timestamp_seconds": "When the check last gave an answer. 0 if it never has.",
    "failures": "The check's consecutive failed firings.",
    "finding_open": "1 while the check has an open finding.",
}


class Figures(Collector):
    def collect(self) -> Iterator[Metric]:
        now = clock.now()
        for loops, count in Heartbeat.objects.working(now).items():
            yield _gauge(loops, f"{loops.capitalize()} that are working.", count)
        yield from _wakeups(now)
        yield from _firings(Firing.objects.filter(pk__gte=first_id_at("fir", now - RECENT)))
        yield from _executions(now)
        yield from _checks()
        failing = Channel.objects.filter(failures__gte=FAILING_AFTER).count()
        yield _gauge("channels_failing", "Channels whose last attempts have all failed.", failing)
        unsent = [Delivery.Status.PENDING, Delivery.Status.HELD]
        for name in SERVICES:
            its = Delivery.objects.filter(status__in=unsent, room__service=name)
            yield _gauge_by(
                f"{name}_deliveries", "Messages not yet delivered.", its, "status", unsent
            )


def _wakeups(now: datetime) -> Iterator[Metric]:
    wakeups = Wakeup.objects.all()
    due = wakeups.due(now).aggregate(count=Count("look_at"), oldest=Min("look_at"))
    waited = (now - (due["oldest"] or now)).total_seconds()
    yield _gauge("backlog", "Wake-ups that wait for a poller.", due["count"])
    yield _gauge("backlog_oldest_seconds", "How long the oldest has waited.", waited)
    yield _gauge_by("wakeups", "Wake-ups that may yet fire.", wakeups.active(), "status", ACTIVE)
    yield _gauge_by(
        "holds", "Wake-ups that are held.", wakeups.exclude(hold=""), "hold", words=HELD_WHILE
    )


def _checks() -> Iterator[Metric]:
    """Yield the metrics of checks, which are the active, silent wake-ups that have a name.

    The conversations of a product's users are left out, so that their names don't leak into labels.
    """
    shared = Conversation.objects.filter(key=None).order_by().values("pk")
    silent = Wakeup.objects.all().active().filter(conversation__in=shared, silent=True)
    yield _gauge("findings_open", "Silent wake-ups with a finding.", silent.with_findings().count())
    named = silent.filter(name__isnull=False)
    columns = "id", "name", "conversation__name", "checked_at", "streak", "has_a_finding"
    has_a_finding = ExpressionWrapper(Q(findings__isnull=False), BooleanField())
    in_order = named.annotate(has_a_finding=has_a_finding).order_by(
        "-has_a_finding", "-streak", "created_at", "id"
    )
    rows = list(in_order.values_list(*columns)[:MOST_CHECKS])
    left_out = named.count() - len(rows) if len(rows) == MOST_CHECKS else 0
    yield _gauge("checks_left_out", f"Checks past the first {MOST_CHECKS}.", left_out)
    families = [
        GaugeMetricFamily(f"wakeful_check_{name}", meaning, labels=["id", "check", "conversation"])
        for name, meaning in CHECK_METRICS.items()
    ]
    for id, name, conversation, checked_at, failures, is_open in rows:
        values = checked_at.timestamp() if checked_at else 0, failures, is_open
        for family, value in zip(families, values, strict=True):
            family.add_metric([id, name, conversation], value)
    yield from families


def _firings(recent: QuerySet[Firing]) -> Iterator[Metric]:
    yield _gauge_by(
        "recent_firings", "In the last 5 minutes.", recent, "outcome", Firing.Outcome.values
    )
    within = {
        f"within{n}": Count("id", filter=Q(fired_at__lte=F("due_at") + timedelta(seconds=seconds)))
        for n, seconds in enumerate(LATENESS_SECONDS)
    }
    posted = recent.filter(outcome=Firing.Outcome.POSTED)
    counts = posted.aggregate(**within, all=Count("id"), total=Sum(F("fired_at") - F("due_at")))
    total = (counts.pop("total") or timedelta()).total_seconds()
    buckets = list(zip([*map(str, LATENESS_SECONDS), "+Inf"], counts.values(), strict=True))
    meaning = "From due time to posting, in the last 5 minutes."
    yield GaugeHistogramMetricFamily("wakeful_recent_lateness_seconds", meaning, buckets, total)


def _executions(now: datetime) -> Iterator[Metric]:
    queued, running = Execution.objects.queued(), Execution.objects.running()
    pauses = GeneralPause.objects.lasting_beyond(now).count()
    yield _gauge("pauses", "Pauses of the workspace or of a conversation.", pauses)
    yield _gauge("executions_queued", "Waiting to start.", queued.count())
    waits = with_waits(queued)
    yield _gauge_by(
        "executions_waiting", "Queued, by cause.", waits, "waiting_for", WaitingFor.values
    )
    down = Agent.objects.active().filter(down_since__isnull=False)
    yield _gauge("agents_down", "Agents that can't be reached.", down.count())
    yield _gauge("executions_running", "Under way.", running.count())
    recent = Execution.objects.filter(pk__gte=first_id_at("exe", now - RECENT))
    meaning = "Made in the last 5 minutes."
    yield _gauge_by("recent_executions", meaning, recent, "status", Execution.Status.values)


def _gauge(name: str, meaning: str, value: float) -> Metric:
    return GaugeMetricFamily(f"wakeful_{name}", meaning, value)


def _gauge_by(
    name: str,
    meaning: str,
    rows: QuerySet[Any],
    column: str,
    always: Sequence[str] = (),
    words: Mapping[str, str] = {},
) -> Metric:
    family = GaugeMetricFamily(f"wakeful_{name}", meaning, labels=[column])
    counted: Iterable[Any] = rows.order_by().values_list(column).annotate(Count("pk"))
    for label, count in (dict.fromkeys(always, 0) | dict(counted)).items():
        family.add_metric([words.get(label, str(label))], count)
    return family


class MetricsView(View):
    permission_classes = [IsOperator]

    @extend_schema(summary="Get Prometheus metrics", responses={(200, "text/plain"): str})
    def get(self, request: Request) -> HttpResponse:
        """For operators."""
        return HttpResponse(generate_latest(Figures()), content_type=CONTENT_TYPE_PLAIN_0_0_4)


class HealthSerializer(serializers.Serializer[dict[str, object]]):
    status = serializers.CharField(help_text="`ok` or `down`.")
    database = serializers.BooleanField(help_text="Whether the database responds.")
    pollers = serializers.IntegerField(
        help_text="The number of pollers active in the last 10 seconds."
    )
    dispatchers = serializers.IntegerField(
        help_text="The number of dispatchers active in the last 15 seconds."
    )

    def get_fields(self) -> dict[str, Any]:
        help_text = "The state of this chat bridge. It does not affect `status`."
        each = {n: serializers.ChoiceField(bridges.STATES, help_text=help_text) for n in SERVICES}
        return super().get_fields() | each


class HealthView(View):
    authentication_classes = []
    permission_classes = []

    @extend_schema(
        summary="Check that wake-ups are firing and agents are being called",
        responses={200: HealthSerializer, 503: HealthSerializer},
    )
    def get(self, request: Request) -> Response:
        """Returns 200 only if the database responds, and a poller and a dispatcher are running."""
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

from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response

from schedules.models import Schedule
from schedules.operations import create_schedule, preview
from schedules.serializers import (
    PreviewInput,
    PreviewSerializer,
    ScheduleChanges,
    ScheduleInput,
    ScheduleSerializer,
)
from wakeful.api.views import View
from wakeful.auth.authentication import caller_of
from wakeful.wakeups.interfaces.api import ApprovableViewSet, batches, creates, edits


class ScheduleViewSet(ApprovableViewSet[Schedule]):
    """For people in the conversation, and agents with the `scheduler` tool group."""

    model = Schedule
    queryset = Schedule.objects.none()
    serializer_class = ScheduleSerializer
    partial_update = edits(ScheduleChanges)
    batch = batches(Schedule.KIND, ScheduleInput, ScheduleSerializer, create_schedule)

    @creates("Set a schedule", ScheduleInput, ScheduleSerializer)
    def create(self, request: Request) -> Response:
        """Returns 429 if the conversation is at its limit of active schedules."""
        return self.create_with(create_schedule)


class PreviewView(View):
    changes_nothing = True

    @extend_schema(
        summary="See when a rule would fire", request=PreviewInput, responses=PreviewSerializer
    )
    def post(self, request: Request) -> Response:
        """Nothing is stored, and the limits on reminders, timers and schedules aren't checked."""
        shown = preview(caller_of(request), request.data)
        return Response({n: v for n, v in PreviewSerializer(shown).data.items() if n in shown})

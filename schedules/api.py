from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from schedules.editing import edit_schedule
from schedules.inputs import PreviewInput, ScheduleChanges, ScheduleInput
from schedules.models import Schedule
from schedules.operations import create_schedule
from schedules.policy import policy
from schedules.preview import preview
from schedules.serializers import PreviewSerializer, ScheduleSerializer
from wakeful.conversations.authentication import caller_of
from wakeful.wakeups.api import ApprovableViewSet, creates


class ScheduleViewSet(ApprovableViewSet[Schedule]):
    """For people in the conversation, and agents that have `scheduler`."""

    policy = policy
    queryset = Schedule.objects.none()
    serializer_class = ScheduleSerializer

    @creates("Set a schedule", ScheduleInput, ScheduleSerializer)
    def create(self, request: Request) -> Response:
        """429 past the conversation's cap on active schedules."""
        return self.confirm(create_schedule(self.caller, request.data, self.idempotency_key))

    @extend_schema(summary="Edit it", request=ScheduleChanges)
    def partial_update(self, request: Request, id: str) -> Response:
        """A one-time schedule can't be made recurring, nor the reverse."""
        edited = edit_schedule(self.caller, self.get_object(), request.data)
        return Response(self.get_serializer(edited.wakeup, context={"notes": edited.notes}).data)


class PreviewView(APIView):
    @extend_schema(
        summary="See when a rule would fire", request=PreviewInput, responses=PreviewSerializer
    )
    def post(self, request: Request) -> Response:
        """Stores nothing and applies no kind's bounds."""
        shown = preview(caller_of(request), request.data)
        return Response({n: v for n, v in PreviewSerializer(shown).data.items() if n in shown})

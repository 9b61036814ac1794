from rest_framework.request import Request
from rest_framework.response import Response

from timers.models import Timer
from timers.operations import create_timer
from timers.serializers import TimerChanges, TimerInput, TimerSerializer
from wakeful.wakeups.interfaces.api import ApprovableViewSet, creates, edits


class TimerViewSet(ApprovableViewSet[Timer]):
    """For people in the conversation, and agents with the `task_collaboration` tool group."""

    model = Timer
    queryset = Timer.objects.none()
    serializer_class = TimerSerializer
    partial_update = edits(TimerChanges)

    @creates("Set a timer", TimerInput, TimerSerializer)
    def create(self, request: Request) -> Response:
        """Returns 429 if the conversation is at its limit of active timers."""
        return self.create_with(create_timer)

from rest_framework.request import Request
from rest_framework.response import Response

from timers.models import Timer
from timers.operations import create_timer
from timers.serializers import TimerChanges, TimerInput, TimerSerializer
from wakeful.wakeups.interfaces.api import ApprovableViewSet, creates, edits


class TimerViewSet(ApprovableViewSet[Timer]):
    """For people in the conversation, and agents that have `task_collaboration`."""

    model = Timer
    queryset = Timer.objects.none()
    serializer_class = TimerSerializer
    partial_update = edits(TimerChanges)

    @creates("Set a timer", TimerInput, TimerSerializer)
    def create(self, request: Request) -> Response:
        """429 past the conversation's cap on active timers."""
        return self.create_with(create_timer)

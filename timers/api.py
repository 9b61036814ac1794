from rest_framework.request import Request
from rest_framework.response import Response

from timers.models import Timer
from timers.operations import TimerInput, create_timer
from timers.policy import policy
from timers.serializers import TimerSerializer
from wakeful.wakeups.api import ApprovableViewSet, creates


class TimerViewSet(ApprovableViewSet[Timer]):
    """For people in the conversation, and agents that have `task_collaboration`."""

    policy = policy
    queryset = Timer.objects.none()
    serializer_class = TimerSerializer

    @creates("Set a timer", TimerInput, TimerSerializer)
    def create(self, request: Request) -> Response:
        """429 past the conversation's cap on active timers."""
        return self.confirm(create_timer(self.caller, request.data, self.idempotency_key))

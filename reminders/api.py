from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework.request import Request
from rest_framework.response import Response

from reminders.models import Reminder
from reminders.operations import ReminderInput, own_agent, set_reminder
from reminders.policy import policy
from reminders.serializers import ReminderSerializer
from wakeful.wakeups.api import WakeupViewSet, creates
from wakeful.wakeups.models import WakeupQuerySet


@extend_schema(tags=["reminders"], parameters=[OpenApiParameter("name", str, "path")])
class ReminderViewSet(WakeupViewSet[Reminder]):
    """For the agent itself, and for operators."""

    policy = policy
    queryset = Reminder.objects.none()
    serializer_class = ReminderSerializer

    def get_queryset(self) -> WakeupQuerySet[Reminder]:
        return super().get_queryset().filter(agent=own_agent(self.caller, self.kwargs["name"]))

    @creates("Set a reminder", ReminderInput, ReminderSerializer)
    def create(self, request: Request, name: str) -> Response:
        """429 past the agent's cap on pending reminders, or on those set in 24 hours."""
        return self.confirm(set_reminder(self.caller, name, request.data, self.idempotency_key))

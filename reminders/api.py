from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework.request import Request
from rest_framework.response import Response

from reminders.models import Reminder
from reminders.operations import reminders_of, set_reminder
from reminders.serializers import ReminderChanges, ReminderInput, ReminderSerializer
from wakeful.wakeups.interfaces.api import WakeupViewSet, batches, creates, edits
from wakeful.wakeups.models import WakeupQuerySet


@extend_schema(tags=["reminders"], parameters=[OpenApiParameter("name", str, "path")])
class ReminderViewSet(WakeupViewSet[Reminder]):
    """For the agent itself, and for operators. People in its conversation may read a reminder."""

    model = Reminder
    queryset = Reminder.objects.none()
    serializer_class = ReminderSerializer
    partial_update = edits(ReminderChanges)

    def get_queryset(self) -> WakeupQuerySet[Reminder]:
        return reminders_of(self.caller, self.kwargs.get("name")).with_names()

    @creates("Set a reminder", ReminderInput, ReminderSerializer)
    def create(self, request: Request, name: str | None = None) -> Response:
        """Returns 429 at the limit on pending reminders, or on reminders set in 24 hours."""
        return self.create_with(lambda caller, data, key: set_reminder(caller, name, data, key))


@extend_schema(
    tags=["reminders"], parameters=[OpenApiParameter("name", location="path", exclude=True)]
)
class OwnReminderViewSet(ReminderViewSet):
    """The calling agent's own reminders."""

    batch = batches(
        Reminder.KIND,
        ReminderInput,
        ReminderSerializer,
        lambda caller, data, key: set_reminder(caller, None, data, key),
    )

from typing import Any

from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from reminders.batch import set_reminders
from reminders.inputs import ReminderChanges, ReminderInput
from reminders.models import Reminder
from reminders.operations import reminders_of, set_reminder
from reminders.serializers import ReminderSerializer
from wakeful.api.bodies import BatchParser
from wakeful.api.schema import ErrorSerializer
from wakeful.auth.keyed import with_key_field
from wakeful.wakeups.interfaces.api import IDEMPOTENCY_KEY, WakeupViewSet, creates, edits, status_of
from wakeful.wakeups.interfaces.serializers import all_confirmed
from wakeful.wakeups.models import WakeupQuerySet
from wakeful.wakeups.operations.changes import Confirmation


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
        """429 past the cap on pending reminders, or on those set in 24 hours."""
        return self.create_with(lambda caller, data, key: set_reminder(caller, name, data, key))


class BatchResultSerializer(serializers.Serializer[None]):
    """A reminder, or the fields of an error."""

    status = serializers.IntegerField(help_text="What a single create would have answered.")
    reminder = ReminderSerializer(required=False)

    def get_fields(self) -> dict[str, Any]:
        error = ErrorSerializer().get_fields()
        for field in error.values():
            field.required = False
        return super().get_fields() | error


@extend_schema(
    tags=["reminders"], parameters=[OpenApiParameter("name", location="path", exclude=True)]
)
class OwnReminderViewSet(ReminderViewSet):
    """The calling agent's own."""

    @extend_schema(
        summary="Set up to 1,000 reminders",
        request=with_key_field(ReminderInput)(many=True),
        responses=BatchResultSerializer(many=True),
        parameters=[IDEMPOTENCY_KEY],
        filters=False,
    )
    @action(["POST"], detail=False, pagination_class=None, parser_classes=[BatchParser])
    def batch(self, request: Request) -> Response:
        """A result for each, in order. One that is refused loses no other."""
        results = set_reminders(self.caller, request.data, self.idempotency_key)
        made = [each for each in results if isinstance(each, Confirmation)]
        rows = iter(all_confirmed(made))
        return Response(
            [
                {"status": status_of(each), "reminder": next(rows)}
                if isinstance(each, Confirmation)
                else {"status": each.status, **each.as_json()}
                for each in results
            ]
        )

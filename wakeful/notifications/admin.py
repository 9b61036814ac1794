"""The admin's sections for channels and notifications."""

from typing import Any

from django.contrib import admin, messages
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse

from wakeful.api.admin import OperationAdmin, OperationForm, ReadOnlyAdmin, act_for_good, act_on
from wakeful.notifications.channels import add_channel, remove_channel, try_channel
from wakeful.notifications.models import Channel, Notification


class ChannelForm(OperationForm):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        for name in self.fields.keys() & {"person", "conversation"}:
            self.fields[name].required = False

    def perform(self, data: dict[str, Any]) -> Channel:
        person, here = data["person"], data["conversation"]
        return add_channel(
            data | {"person": person and person.name, "conversation": here and here.id}
        )


@admin.register(Channel)
class ChannelAdmin(OperationAdmin):
    form = ChannelForm
    list_display = ["__str__", "last_sent_at", "failures", "failing_since"]
    autocomplete_fields = ["person", "conversation"]
    list_select_related = ["person", "conversation"]
    search_fields = ["person__name", "conversation__name"]
    actions = ["test", "remove"]

    def get_fields(self, request: HttpRequest, obj: Any = None) -> list[Any]:
        return ["person", "conversation", *(["last_sent_at", "failures"] if obj else ["url"])]

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    @admin.action(description="Remove")
    def remove(self, request: HttpRequest, rows: QuerySet[Channel]) -> HttpResponse | None:
        return act_for_good(request, rows, remove_channel, "Removed")

    @admin.action(description="Send a test message")
    def test(self, request: HttpRequest, rows: QuerySet[Channel]) -> None:
        act_on(request, rows, lambda row: messages.success(request, f"Tested {try_channel(row)}."))


@admin.register(Notification)
class NotificationAdmin(ReadOnlyAdmin):
    list_display = ["created_at", "channel", "title", "attempts", "sent_at"]
    list_select_related = ["channel__person", "channel__conversation"]
    list_filter = [("sent_at", admin.EmptyFieldListFilter)]

from typing import Any

from django import forms
from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest

from wakeful.accounts.models import Person
from wakeful.api.admin import OperationAdmin, OperationForm, ReadOnlyAdmin, act_on
from wakeful.notifications.channels import add_channel
from wakeful.notifications.models import Channel, Notification, StandingAlert


class ChannelForm(OperationForm):
    person = forms.ModelChoiceField(Person.objects.active())

    def perform(self, data: dict[str, Any]) -> Channel:
        return add_channel(data | {"person": data["person"].name})


@admin.register(Channel)
class ChannelAdmin(OperationAdmin):
    form = ChannelForm
    list_display = ["person", "service"]
    list_select_related = ["person"]
    search_fields = ["person__name"]
    actions = ["remove"]

    def get_fields(self, request: HttpRequest, obj: Any = None) -> list[Any]:
        return ["person"] if obj else ["person", "url"]

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    @admin.action(description="Remove")
    def remove(self, request: HttpRequest, rows: QuerySet[Channel]) -> None:
        act_on(request, rows, Channel.delete, "Removed")


@admin.register(Notification)
class NotificationAdmin(ReadOnlyAdmin):
    list_display = ["created_at", "channel", "title", "attempts", "sent_at"]
    list_select_related = ["channel__person"]
    list_filter = [("sent_at", admin.EmptyFieldListFilter)]


@admin.register(StandingAlert)
class StandingAlertAdmin(ReadOnlyAdmin):
    list_display = ["subject", "told_at"]

"""The admin's sections for the bridges, where an operator can resend or drop a delivery."""

from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse

from wakeful.api.admin import ReadOnlyAdmin, act_for_good, act_on
from wakeful.bridges import outbox
from wakeful.bridges.models import AllowedChat, Bot, Delivery, Room, User


@admin.register(Bot)
class BotAdmin(ReadOnlyAdmin):
    fields = list_display = ("service", "name", "user_id", "device_id", "synced_at", "trouble")


@admin.register(AllowedChat)
class AllowedChatAdmin(ReadOnlyAdmin):
    list_display = ["room_id", "service", "agents"]


@admin.register(Room)
class RoomAdmin(ReadOnlyAdmin):
    list_display = ["room_id", "service", "conversation", "person"]
    list_select_related = ["conversation", "person"]
    search_fields = ["room_id", "conversation__name"]


@admin.register(User)
class UserAdmin(ReadOnlyAdmin):
    list_display = ["user_id", "service", "person"]
    list_select_related = ["person"]
    search_fields = ["user_id", "person__name"]


@admin.register(Delivery)
class DeliveryAdmin(ReadOnlyAdmin):
    list_display = ["id", "room", "status", "first_tried_at", "failures", "error"]
    list_select_related = ["room"]
    list_filter = ["status"]
    ordering = ["-id"]
    actions = ["resend", "drop"]

    @admin.action(description="Resend: it is not in the room")
    def resend(self, request: HttpRequest, rows: QuerySet[Delivery]) -> None:
        act_on(request, rows, outbox.resend, "Queued again")

    @admin.action(description="Drop")
    def drop(self, request: HttpRequest, rows: QuerySet[Delivery]) -> HttpResponse | None:
        return act_for_good(request, rows, outbox.drop, "Dropped")

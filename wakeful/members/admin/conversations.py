from typing import Any

from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest
from django.utils.text import Truncator

from wakeful.accounts.principals import find_principal
from wakeful.api.admin import OperationAdmin, OperationForm, ReadOnlyAdmin, act_on
from wakeful.auth.authentication import signed_in
from wakeful.conversations.models import (
    Conversation,
    Discussion,
    Member,
    Message,
)
from wakeful.members import erasure, membership


class ConversationForm(OperationForm):
    def perform(self, data: dict[str, Any]) -> Conversation:
        caller, data = signed_in(self.request), data | {"lead": str(data["lead"] or "")}
        if self.instance._state.adding:
            return membership.create_conversation(caller, data)
        return membership.update_conversation(caller, self.instance, data)


@admin.register(Conversation)
class ConversationAdmin(OperationAdmin):
    form = ConversationForm
    fields = ["name", "lead", "home_of", "directory", "key", "created_at", "dissolved_at"]
    autocomplete_fields = ["lead"]
    readonly_fields = ["home_of", "directory", "key", "created_at", "dissolved_at"]
    list_display = ["name", "id", "lead", "home_of", "created_at", "dissolved_at"]
    list_select_related = ["lead", "home_of"]
    list_filter = [(name, admin.EmptyFieldListFilter) for name in ("key", "dissolved_at")]
    search_fields = ["name", "id", "key__exact"]
    actions = ["dissolve", "erase"]

    @admin.action(description="Dissolve, keeping its history")
    def dissolve(self, request: HttpRequest, rows: QuerySet[Conversation]) -> None:
        act_on(request, rows, membership.dissolve, "Dissolved")

    @admin.action(description="Erase a dissolved or keyed one for good")
    def erase(self, request: HttpRequest, rows: QuerySet[Conversation]) -> None:
        act_on(request, rows, erasure.erase, "Erased")


class MemberForm(OperationForm):
    def perform(self, data: dict[str, Any]) -> Member:
        membership.admit(data["conversation"], find_principal(data["principal"].name))
        return Member.objects.get(**data)


@admin.register(Member)
class MemberAdmin(OperationAdmin):
    form = MemberForm
    fields = ["conversation", "principal"]
    autocomplete_fields = ["conversation", "principal"]
    list_display = ["principal", "conversation", "joined_at"]
    list_select_related = ["principal", "conversation"]
    search_fields = ["principal__name", "conversation__name"]
    actions = ["remove"]

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    @admin.action(description="Remove from the conversation, which ends with its last person")
    def remove(self, request: HttpRequest, rows: QuerySet[Member]) -> None:
        manager = signed_in(request).as_manager()

        def remove(member: Member) -> None:
            membership.remove_member(manager, member.conversation, member.principal.name)

        act_on(request, rows, remove, "Removed")


@admin.register(Message)
class MessageAdmin(ReadOnlyAdmin):
    list_display = ["created_at", "conversation", "author", "origin", "start"]
    list_select_related = ["conversation", "author"]
    search_fields = [
        "id__exact",
        "wakeup_id__exact",
        "conversation__key__exact",
        "text",
        "conversation__name",
        "author__name__exact",
    ]
    ordering = ["-id"]

    @admin.display(description="text")
    def start(self, message: Message) -> str:
        return Truncator(message.text).chars(80)


@admin.register(Discussion)
class DiscussionAdmin(ReadOnlyAdmin):
    list_display = ["conversation", "ends_at"]
    list_select_related = ["conversation"]
    ordering = ["-ends_at"]

"""The admin's sections for conversations, members and messages."""

from typing import Any

from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.utils.text import Truncator

from wakeful.accounts.principals import find_principal
from wakeful.api.admin import OperationAdmin, OperationForm, ReadOnlyAdmin, Rehearsal, act_for_good
from wakeful.auth.authentication import signed_in
from wakeful.conversations.models import Conversation, Member, Message
from wakeful.errors import Refusal
from wakeful.members import erasure, membership
from wakeful.members.removal import plan_of
from wakeful.wakeups.models import Wakeup
from wakeful.words import counted, listed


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
    list_display = ["name", "id", "key", "lead", "dissolved_at"]
    list_select_related = ["lead"]
    list_filter = [(name, admin.EmptyFieldListFilter) for name in ("key", "dissolved_at")]
    search_fields = ["id__exact"]
    its_conversation = ""
    actions = ["dissolve", "erase"]

    @admin.action(description="Dissolve, keeping its history")
    def dissolve(self, request: HttpRequest, rows: QuerySet[Conversation]) -> HttpResponse | None:
        def dissolve(row: Conversation) -> str:
            ending = Wakeup.objects.all().active().filter(conversation=row).count()
            membership.dissolve(row)
            return f"it ends, and {counted(ending, 'wake-up')} will be cancelled."

        return act_for_good(request, rows, dissolve, "Dissolved")

    @admin.action(description="Erase a dissolved or keyed one for good")
    def erase(self, request: HttpRequest, rows: QuerySet[Conversation]) -> HttpResponse | None:
        return act_for_good(request, rows, lambda row: f"erases {erasure.erase(row)}.", "Erased")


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
    search_fields = ["principal__name"]
    its_conversation = "conversation__"
    actions = ["remove"]

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    @admin.action(description="Remove from the conversation, which ends with its last person")
    def remove(self, request: HttpRequest, rows: QuerySet[Member]) -> HttpResponse | None:
        manager = signed_in(request).as_manager()

        def remove(member: Member) -> None:
            # Removing the last person dissolves a conversation, and its other members then stay.
            if Conversation.objects.open().filter(pk=member.conversation_id).exists():
                membership.remove_member(manager, member.conversation, member.principal.name)

        def rehearse(members: list[Member]) -> Rehearsal:
            places = Conversation.objects.filter(pk__in=[e.conversation_id for e in members])
            leavers = list({each.principal for each in members})
            try:
                plan = plan_of(lambda: list(map(remove, members)), manager, places, leavers)
            except Refusal as refusal:
                return Rehearsal(0, [refusal.detail])
            return Rehearsal(len(members), [f"It removes {listed(members)}.", *plan.lines])

        return act_for_good(request, rows, remove, "Removed", rehearse)


@admin.register(Message)
class MessageAdmin(ReadOnlyAdmin):
    list_display = ["created_at", "conversation", "user_key", "author", "start"]
    list_select_related = ["conversation", "author"]
    search_fields = ["id__exact", "wakeup_id__exact", "text", "author__name__exact"]
    its_conversation = "conversation__"
    ordering = ["-id"]

    @admin.display(description="text")
    def start(self, message: Message) -> str:
        return Truncator(message.text).chars(80)

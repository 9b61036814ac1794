from typing import Any

from django import forms
from django.contrib import admin, messages
from django.db.models import QuerySet
from django.http import HttpRequest
from django.utils import timezone
from django.utils.text import Truncator

from wakeful.api.admin import OperationAdmin, OperationForm, ReadOnlyAdmin, act_on
from wakeful.conversations.authentication import signed_in
from wakeful.conversations.callers import Caller
from wakeful.wakeups import prechecks
from wakeful.wakeups.confirmations import description_of, standing_warnings
from wakeful.wakeups.creating import Created
from wakeful.wakeups.models import (
    Change,
    Firing,
    Heartbeat,
    IdempotencyKey,
    Precheck,
    Spending,
    Wakeup,
)
from wakeful.wakeups.models.heartbeat import STALE_AFTER
from wakeful.wakeups.models.options import Options
from wakeful.wakeups.verbs import VERBS


class WakeupForm(OperationForm):
    """Declares the fields of a kind's create operation."""

    def create(self, caller: Caller, data: dict[str, Any]) -> Created:
        raise NotImplementedError

    def perform(self, data: dict[str, Any]) -> Wakeup:
        created = self.create(signed_in(self.request), data)
        is_alive = Heartbeat.objects.alive(timezone.now()).exists()
        for warning in (*standing_warnings(created.wakeup, is_alive), *created.notes):
            messages.warning(self.request, warning)
        return created.wakeup


class ConversationForm(WakeupForm):
    """For a kind that is set in one of the operator's own conversations."""

    conversation = forms.ChoiceField()

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        conversations = signed_in(self.request).conversations().values_list("id", "name")
        self.fields["conversation"] = forms.ChoiceField(choices=list(conversations))


def action_of(name: str) -> Any:
    verb = VERBS[name]

    def action(section: Any, request: HttpRequest, rows: QuerySet[Wakeup]) -> None:
        manager = signed_in(request).as_manager()
        act_on(request, rows, lambda row: verb.operation(manager, row, None), verb.done)

    action.__name__ = name
    return admin.action(description=verb.label)(action)


class WakeupAdmin(OperationAdmin):
    """A kind's section. Once added, a wake-up changes through actions alone."""

    own_fields: tuple[str, ...] = ()
    list_display = ["id", "start", "status", "due_at", "conversation", "created_by"]
    list_select_related = ()
    list_filter = ["status"]
    search_fields = ["id__exact", "text"]
    ordering = ["-created_at", "-id"]
    actions = [action_of(name) for name in VERBS]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Wakeup]:
        # A join would be made for every row, before the sorting that picks the page.
        return super().get_queryset(request).prefetch_related("conversation", "created_by", "agent")

    def get_fields(self, request: HttpRequest, obj: Any = None) -> list[Any]:
        if obj is None:
            return list(self.form.declared_fields)
        return [
            *("id", "text", "description", "status", "due_at", "hold", "reason", *self.own_fields),
            *("conversation", "thread_id", "author", "created_by", "created_at"),
            *("runs", "streak", "depth", *(field.name for field in Options._meta.fields)),
        ]

    def get_form(self, request: HttpRequest, obj: Any = None, *args: Any, **kwargs: Any) -> Any:
        # The form's fields are the operation's; the model has no say in them.
        return super().get_form(request, obj, *args, **kwargs | {"fields": []})

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    @admin.display(description="text")
    def start(self, wakeup: Wakeup) -> str:
        return Truncator(wakeup.text).chars(60)

    @admin.display(description="rule")
    def description(self, wakeup: Wakeup) -> str:
        return description_of(wakeup)


@admin.register(Firing)
class FiringAdmin(ReadOnlyAdmin):
    list_display = ["due_at", "wakeup_id", "outcome", "cause", "late", "count", "reason"]
    list_filter = ["outcome", "cause", "late"]
    search_fields = ["wakeup__id__exact"]
    ordering = ["-id"]


@admin.register(Change)
class ChangeAdmin(ReadOnlyAdmin):
    list_display = ["at", "wakeup_id", "action", "actor", "note"]
    list_select_related = ["actor"]
    search_fields = ["wakeup__id__exact"]


class CheckForm(OperationForm):
    def perform(self, data: dict[str, Any]) -> Precheck:
        return prechecks.add_check(data)


@admin.register(Precheck)
class CheckAdmin(OperationAdmin):
    form = CheckForm
    fields = ["name", "url", "command", "wake_on"]
    readonly_fields = ["command"]
    list_display = ["name", "wake_on"]
    search_fields = ["name"]
    actions = ["remove"]

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    @admin.action(description="Remove")
    def remove(self, request: HttpRequest, rows: QuerySet[Precheck]) -> None:
        act_on(request, rows, prechecks.remove_check, "Removed")


@admin.register(Spending)
class SpendingAdmin(ReadOnlyAdmin):
    list_display = ["day", "subject", "usd"]
    search_fields = ["subject__exact"]


@admin.register(Heartbeat)
class HeartbeatAdmin(ReadOnlyAdmin):
    list_display = ["name", "seen_at", "is_alive"]

    @admin.display(boolean=True, description="alive")
    def is_alive(self, heartbeat: Heartbeat) -> bool:
        return timezone.now() - heartbeat.seen_at < STALE_AFTER


@admin.register(IdempotencyKey)
class IdempotencyKeyAdmin(ReadOnlyAdmin):
    list_display = ["key", "principal", "wakeup_id", "created_at"]
    list_select_related = ["principal"]

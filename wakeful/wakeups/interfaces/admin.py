from typing import Any

from django import forms
from django.contrib import admin, messages
from django.contrib.admin.helpers import ActionForm
from django.db.models import QuerySet
from django.http import HttpRequest
from django.utils.html import format_html
from django.utils.text import Truncator

from wakeful.api.admin import OperationAdmin, OperationForm, ReadOnlyAdmin, act_on
from wakeful.auth.authentication import signed_in
from wakeful.auth.callers import Caller
from wakeful.db import clock
from wakeful.errors import Conflict
from wakeful.language.fields import arguments_of
from wakeful.wakeups.explain.changes import approval_stamp, changes_in_words
from wakeful.wakeups.explain.warnings import description_of
from wakeful.wakeups.interfaces.forms import option_fields
from wakeful.wakeups.models import (
    AppliedTable,
    Change,
    Firing,
    Heartbeat,
    IdempotencyKey,
    LeaderEnding,
    PendingCount,
    Precheck,
    Spending,
    Wakeup,
)
from wakeful.wakeups.models.heartbeat import STALE_AFTER
from wakeful.wakeups.operations import checks
from wakeful.wakeups.operations.changes import Confirmation
from wakeful.wakeups.operations.verbs import VERBS
from wakeful.wakeups.options import options_of
from wakeful.wakeups.queries import is_polled
from wakeful.words import masked


class WakeupForm(OperationForm):
    """Declares the fields of a kind's create operation, apart from its options."""

    def create(self, caller: Caller, data: dict[str, Any]) -> Confirmation:
        raise NotImplementedError

    def perform(self, data: dict[str, Any]) -> Wakeup:
        created = self.create(signed_in(self.request), data)
        for warning in created.warnings(is_polled(clock.now())):
            messages.warning(self.request, warning)
        return created.wakeup


class ConversationForm(WakeupForm):
    """For a kind that is set in one of the operator's own conversations."""

    conversation = forms.ChoiceField()

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        mine = list(signed_in(self.request).conversations().values_list("id", "name")[:501])
        typed = forms.CharField(help_text="Its name or its id.")
        self.fields["conversation"] = typed if mine[500:] else forms.ChoiceField(choices=mine)


class SteeringForm(ActionForm):
    when = forms.CharField(
        required=False,
        label="By, until or to (in its zone):",
        widget=forms.TextInput({"placeholder": "30m, Monday at 9, or a name"}),
    )


def action_of(name: str) -> Any:
    verb = VERBS[name]

    def action(section: Any, request: HttpRequest, rows: QuerySet[Wakeup]) -> None:
        manager = signed_in(request).as_manager()

        def steer(wakeup: Wakeup) -> None:
            arguments = arguments_of(
                name, request.POST.get("when", ""), clock.now(), is_labelled=True
            )
            if name in ("approve", "deny"):
                arguments |= {"seen": request.POST.get(f"seen-{wakeup.id}")}
            done = verb(manager, wakeup, arguments)
            if not verb.headline(done, ""):
                raise Conflict(" ".join(done.notes))
            for note in done.notes:
                messages.warning(request, f"{wakeup}: {note}")

        act_on(request, rows, steer, verb.done)

    action.__name__ = name
    return admin.action(description=verb.label)(action)


class WakeupAdmin(OperationAdmin):
    """A kind's section. Once added, a wake-up changes through actions alone."""

    own_fields: tuple[str, ...] = ()
    list_display = ["id", "start", "status", "due_at", "conversation", "created_by"]
    list_select_related = ()
    list_filter = ["status"]
    search_fields = [
        "id__exact",
        "conversation__key__exact",
        "text",
        "name",
        "conversation__name",
        "agent__name__exact",
    ]
    ordering = ["-created_at", "-id"]
    actions = [action_of(name) for name in VERBS]
    action_form = SteeringForm

    def get_queryset(self, request: HttpRequest) -> QuerySet[Wakeup]:
        # A join would be made for every row, before the sorting that picks the page.
        return super().get_queryset(request).prefetch_related("conversation", "created_by", "agent")

    def get_fields(self, request: HttpRequest, obj: Any = None) -> list[Any]:
        if obj is None:
            return [*self.form.declared_fields, *option_fields(self.model.KIND)]
        options = ["precheck" if name == "check" else name for name in options_of(obj.kind)]
        return [
            *("id", "text", "description", "status", "due_at", "hold", "reason", *self.own_fields),
            *("conversation", "thread_id", "author", "created_by", "created_at"),
            *("runs", "streak", "depth", "proposed", *options),
        ]

    def get_form(self, request: HttpRequest, obj: Any = None, *args: Any, **kwargs: Any) -> Any:
        # The form's fields are the operation's; the model has no say in them.
        form = super().get_form(request, obj, *args, **kwargs | {"fields": []})
        if obj is None:
            form.base_fields |= option_fields(self.model.KIND)
        return form

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    @admin.display(description="text")
    def start(self, wakeup: Wakeup) -> str:
        """A request's stamp goes with its row, so that Approve is of what the list has shown."""
        text = Truncator(wakeup.text).chars(60)
        if stamp := approval_stamp(wakeup):
            field = '{}<input type="hidden" name="seen-{}" value="{}">'
            return format_html(field, text, wakeup.id, stamp)
        return text

    @admin.display(description="proposed edit")
    def proposed(self, wakeup: Wakeup) -> str:
        return (
            " ".join(changes_in_words(wakeup.proposal["fields"], wakeup))
            if wakeup.proposal
            else "-"
        )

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
        return checks.add_check(data)


@admin.register(Precheck)
class CheckAdmin(OperationAdmin):
    form = CheckForm
    readonly_fields = ["command"]
    list_display = ["name", "wake_on"]
    search_fields = ["name"]
    actions = ["remove"]

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def get_fields(self, request: HttpRequest, obj: Any = None) -> list[Any]:
        return ["name", "address" if obj else "url", "command", "wake_on"]

    def address(self, check: Precheck) -> str:
        return masked(check.url)

    @admin.action(description="Remove")
    def remove(self, request: HttpRequest, rows: QuerySet[Precheck]) -> None:
        act_on(request, rows, checks.remove_check, "Removed")


@admin.register(AppliedTable)
class AppliedTableAdmin(ReadOnlyAdmin):
    list_display = ["wakeup_id", "group", "applied_at", "made_it"]
    search_fields = ["wakeup__id__exact"]
    ordering = ["-applied_at"]


@admin.register(LeaderEnding)
class LeaderEndingAdmin(ReadOnlyAdmin):
    list_display = ["wakeup_id", "message_id"]


@admin.register(Spending)
class SpendingAdmin(ReadOnlyAdmin):
    list_display = ["day", "subject", "usd"]
    search_fields = ["subject__exact"]


@admin.register(PendingCount)
class PendingCountAdmin(ReadOnlyAdmin):
    list_display = ["agent", "at_most", "counted_at"]


@admin.register(Heartbeat)
class HeartbeatAdmin(ReadOnlyAdmin):
    list_display = ["name", "seen_at", "is_alive"]

    @admin.display(boolean=True, description="alive")
    def is_alive(self, heartbeat: Heartbeat) -> bool:
        return clock.now() - heartbeat.seen_at < STALE_AFTER[heartbeat.role]


@admin.register(IdempotencyKey)
class IdempotencyKeyAdmin(ReadOnlyAdmin):
    list_display = ["key", "principal", "wakeup_id", "created_at"]
    list_select_related = ["principal"]

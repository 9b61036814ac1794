"""The admin: the base section and forms of every kind, and firings, checks and downtimes."""

from functools import partial
from typing import Any

from django import forms
from django.contrib import admin, messages
from django.contrib.admin.helpers import ActionForm
from django.db import transaction
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.utils import timezone
from django.utils.html import format_html
from django.utils.text import Truncator

from wakeful import language
from wakeful.api.admin import (
    History,
    OperationAdmin,
    OperationForm,
    ReadOnlyAdmin,
    act_for_good,
    act_on,
)
from wakeful.auth.authentication import signed_in
from wakeful.auth.callers import Caller
from wakeful.db import clock
from wakeful.errors import Conflict, quote
from wakeful.wakeups.explain.changes import approval_stamp, changes_in_words
from wakeful.wakeups.explain.warnings import description_of
from wakeful.wakeups.firing.followers import tell_all_followers
from wakeful.wakeups.interfaces.forms import EditFields, option_fields
from wakeful.wakeups.models import ACTIVE, Downtime, Firing, Precheck, Wakeup
from wakeful.wakeups.operations import checks
from wakeful.wakeups.operations.changes import Confirmation
from wakeful.wakeups.operations.verbs import VERBS
from wakeful.wakeups.options import options_of
from wakeful.wakeups.queries import is_polled
from wakeful.words import in_words, listed, masked, sentences

FINAL = "cancel", "done", "deny", "skip"
"""Verbs that can't be undone, for which the admin asks for confirmation."""
HISTORY_SHOWN = 200


class WakeupForm(OperationForm):
    """The base of a kind's add form. A subclass declares every field except the options."""

    def create(self, caller: Caller, data: dict[str, Any]) -> Confirmation:
        raise NotImplementedError

    def perform(self, data: dict[str, Any]) -> Wakeup:
        # Leave out blank fields, or they would override the agent's defaults.
        given = {
            name: value for name, value in data.items() if value is not None and value is not False
        }
        created = self.create(signed_in(self.request), given)
        for warning in created.warnings(is_polled(clock.now())):
            messages.warning(self.request, warning)
        return created.wakeup


class ConversationForm(WakeupForm):
    """The add form of a kind that is set in one of the operator's own conversations."""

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


class EditForm(EditFields, OperationForm):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fill(signed_in(self.request).as_manager(), self.instance)

    def perform(self, data: dict[str, Any]) -> Wakeup:
        done = self.apply(self.request)
        vars(self.request)["changed_nothing"] = not done.changed
        for note in done.notes:
            messages.warning(self.request, note)
        return done.wakeup

    def _check_is_emptied(self) -> None:
        """Allow empty fields, since an option that is left empty goes back to its default."""


def action_of(name: str) -> Any:
    verb = VERBS[name]

    def action(section: Any, request: HttpRequest, rows: QuerySet[Wakeup]) -> HttpResponse | None:
        manager, when = signed_in(request).as_manager(), request.POST.get("when", "")

        def steer(wakeup: Wakeup) -> str:
            arguments = language.arguments_of(name, when, clock.now(), is_labelled=True)
            if name in ("approve", "deny"):
                arguments |= {"seen": request.POST.get(f"seen-{wakeup.id}")}
            done = verb(manager, wakeup, arguments)
            headline = verb.headline(done, "it")
            if not headline:
                raise Conflict(" ".join(done.notes))
            for note in [*done.notes, *([headline] if " until " in headline else [])]:
                tell = partial(messages.warning, request, f"The {wakeup.kind} {wakeup}: {note}")
                transaction.on_commit(tell)
            return "" if name not in FINAL else _effect_of(done.wakeup)

        if name in FINAL:
            return act_for_good(request, rows, steer, verb.done)
        act_on(request, rows, steer, verb.done)
        return None

    action.__name__ = name
    return admin.action(description=verb.label)(action)


def _effect_of(wakeup: Wakeup) -> str:
    """Describe a verb's effect on a wake-up and its followers, for the confirmation page."""
    text = quote(wakeup.text, 60)
    if wakeup.is_active:
        return f"{text} goes on, and is next due {in_words(wakeup.due_at, wakeup.zone)}."
    ids = list(Wakeup.objects.all().active().filter(after=wakeup.id).values_list("id", flat=True))
    if not ids:
        return f"{text} ends."
    tell_all_followers(clock.now())
    ended = Wakeup.objects.filter(pk__in=ids).exclude(status__in=ACTIVE)
    return f"{text} ends." + (f" So do those that follow it: {listed(ended)}." if ended else "")


class WakeupAdmin(OperationAdmin):
    """The base of a kind's section. Wake-ups change only through `edit` and the verbs."""

    own_fields: tuple[str, ...] = ()
    list_display = ["id", "start", "status", "due_at", "conversation", "user_key"]
    its_conversation = "conversation__"
    list_select_related = ()
    list_filter = ["status"]
    search_fields = ["id__exact", "text", "name", "agent__name__exact"]
    ordering = ["-created_at", "-id"]
    actions = [action_of(name) for name in VERBS]
    action_form = SteeringForm

    def get_queryset(self, request: HttpRequest) -> QuerySet[Wakeup]:
        # Prefetch, since a join would cover every row before the sort picks the page.
        return super().get_queryset(request).prefetch_related("conversation", "created_by", "agent")

    def get_fields(self, request: HttpRequest, obj: Any = None) -> list[Any]:
        if obj is None:
            return [*self.form.declared_fields, *option_fields(self.model.KIND)]
        if self.has_change_permission(request, obj):
            facts = self.get_readonly_fields(request, obj)
            edited = list(self.get_form(request, obj)(instance=obj).fields)
            return [*facts[:4], *edited[:3], *facts[4:], *edited[3:]]
        options = ["precheck" if name == "check" else name for name in options_of(obj.kind)]
        return ["text", *self.get_readonly_fields(request, obj), *options]

    def get_readonly_fields(self, request: HttpRequest, obj: Any = None) -> list[str]:
        facts = [
            *("id", "description", "status", "due_at", "hold", "reason", *self.own_fields),
            *("conversation", "user_key", "author", "created_by", "created_at", "runs", "proposed"),
        ]
        return facts if obj else []

    def get_form(self, request: HttpRequest, obj: Any = None, *args: Any, **kwargs: Any) -> Any:
        # The form declares the operation's fields, so none is generated from the model.
        kwargs |= {"fields": [], "form": EditForm if obj else self.form}
        form = super().get_form(request, obj, *args, **kwargs)
        if obj is None:
            form.base_fields |= option_fields(self.model.KIND)
        return form

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return (not obj or obj.is_active) and super().has_change_permission(request, obj)

    def history_of(self, wakeup: Wakeup) -> History:
        history: History = [(wakeup.created_at, wakeup.created_by, "Set.")]
        for change in wakeup.changes.select_related("actor")[:HISTORY_SHOWN]:
            fields = changes_in_words(change.fields, wakeup, labelled=True)
            # An edit's note only names the fields, which are described in full here.
            note = "" if change.action == "edited" else change.note
            what = sentences(change.action.capitalize(), note, *fields)
            history.append((change.at, change.actor, what))
        for firing in wakeup.firings.all()[:HISTORY_SHOWN]:
            due = in_words(firing.due_at, timezone.get_current_timezone())
            what = sentences(f"Its time of {due} was {firing.outcome}", firing.reason)
            history.append((firing.fired_at, None, what))
        return history

    @admin.display(description="text")
    def start(self, wakeup: Wakeup) -> str:
        """Show the start of the text, with a hidden stamp so that Approve covers what was shown."""
        text = Truncator(wakeup.text).chars(60)
        if stamp := approval_stamp(wakeup):
            field = '{}<input type="hidden" name="seen-{}" value="{}">'
            return format_html(field, text, wakeup.id, stamp)
        return text

    @admin.display(description="proposed edit")
    def proposed(self, wakeup: Wakeup) -> str:
        if not wakeup.proposal:
            return "-"
        return " ".join(changes_in_words(wakeup.proposal["fields"], wakeup, labelled=True))

    @admin.display(description="rule")
    def description(self, wakeup: Wakeup) -> str:
        return description_of(wakeup)


@admin.register(Firing)
class FiringAdmin(ReadOnlyAdmin):
    list_display = ["due_at", "wakeup_id", "outcome", "count", "reason"]
    list_filter = ["outcome", "cause", "late"]
    search_fields = ["wakeup__id__exact"]
    its_conversation = "wakeup__conversation__"
    ordering = ["-id"]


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
    def remove(self, request: HttpRequest, rows: QuerySet[Precheck]) -> HttpResponse | None:
        return act_for_good(request, rows, checks.remove_check, "Removed")


@admin.register(Downtime)
class DowntimeAdmin(ReadOnlyAdmin):
    list_display = ["began_at", "ended_at"]
    ordering = ["-began_at"]

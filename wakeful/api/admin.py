"""Base classes and actions that make the admin call the same operations as the API."""

import re
from collections.abc import Callable, Iterable
from copy import copy
from datetime import datetime
from typing import Any, NamedTuple, cast

from django import forms
from django.apps import apps
from django.contrib import admin, messages
from django.contrib.admin.utils import model_ngettext, unquote
from django.core.exceptions import PermissionDenied
from django.core.paginator import Paginator
from django.db import transaction
from django.db.models import Q, QuerySet
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.functional import cached_property
from django.utils.html import format_html
from django.utils.text import capfirst

from wakeful.db.rehearsal import dry_run, stamp_of
from wakeful.errors import Invalid, Refusal
from wakeful.masking import without_passwords
from wakeful.words import masked

SHOWN_FIELD = re.compile(r'(?<=<div class="readonly">).*?(?=</div>)', re.DOTALL)
MOST_AT_ONCE = 1000
MOST_REFUSALS_SHOWN = 20

Operation = Callable[[Any], object]
History = list[tuple[datetime, object, str]]
"""A list of (time, actor, description)."""


class BoundedPaginator(Paginator[Any]):
    """Counts at most 10,000 rows, since a full count is slow. Filters can reach the other rows."""

    @cached_property
    def count(self) -> int:
        return cast("QuerySet[Any]", self.object_list).order_by().values("pk")[:10_000].count()


class Section(admin.ModelAdmin[Any]):
    """The base of every model's admin. Django's delete is off: only actions delete rows."""

    paginator = BoundedPaginator
    list_per_page = 50
    show_full_result_count = False
    show_facets = admin.ShowFacets.NEVER
    change_form_template = "admin/section_form.html"

    its_conversation: str | None = None
    """The lookup prefix from a row to its conversation, for rows that a product's user can own."""
    history_of: Callable[[Any], History] | None = None
    """Returns a row's history. Django's own log has only the changes made in the admin."""

    def get_search_results(
        self, request: HttpRequest, queryset: QuerySet[Any], search_term: str
    ) -> tuple[QuerySet[Any], bool]:
        """Search conversations' names too. A user's exact key finds only that user's rows."""
        found, has_repeats = super().get_search_results(request, queryset, search_term)
        path, term = self.its_conversation, search_term.strip()
        if path is None or not term:
            return found, has_repeats
        if apps.get_model("conversations.Conversation").objects.filter(key=term).exists():
            return queryset.filter(**{f"{path}key": term}), False
        is_named = Q(**{f"{path}name__icontains": term, f"{path}key": None})
        return found | queryset.filter(is_named), has_repeats

    @admin.display(description="user's key")
    def user_key(self, row: Any) -> str:
        return str(row.conversation.key or "-")

    def history_view(
        self, request: HttpRequest, object_id: str, extra_context: Any = None
    ) -> HttpResponse:
        row = self.get_object(request, unquote(object_id))
        if not (row and self.history_of):
            raise Http404
        if not self.has_view_permission(request, row):
            raise PermissionDenied
        history = sorted(self.history_of(row), key=lambda each: each[0], reverse=True)
        shown = [(at, who, without_passwords(what)) for at, who, what in history]
        context = {"title": f"History of {row}", "history": shown, "opts": self.opts, "row": row}
        return render(
            request, "admin/history.html", self.admin_site.each_context(request) | context
        )

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def render_change_form(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        """Mask passwords in read-only fields, which Django would show as they are stored."""
        response: Any = super().render_change_form(request, *args, **kwargs)
        response.context_data["has_history"] = bool(self.history_of)
        response.content = SHOWN_FIELD.sub(
            lambda found: without_passwords(found[0]), response.rendered_content
        )
        return cast(HttpResponse, response)

    def get_actions(self, request: HttpRequest) -> dict[str, Any]:
        """Give a read-only operator no actions, since every action changes something."""
        may_change = request.user.has_perm(f"{self.opts.app_label}.change_{self.opts.model_name}")
        return super().get_actions(request) if may_change else {}


class ReadOnlyAdmin(Section):
    """An admin without add or edit forms, for history and for rows that only actions change."""

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False


class OperationForm(forms.ModelForm[Any]):
    """A form that saves by calling an operation, and shows a refusal as validation errors."""

    request: HttpRequest
    is_a_change: bool

    def perform(self, data: dict[str, Any]) -> Any:
        """Call the operation and return the object that it made or changed."""
        raise NotImplementedError

    def _post_clean(self) -> None:
        if self.errors:
            return
        try:
            with transaction.atomic():
                self.instance = self.perform(dict(self.cleaned_data))
                self._check_is_emptied()
        except Refusal as refusal:
            show_refusal(self, refusal)

    def _check_is_emptied(self) -> None:
        """Refuse if a field was cleared but kept its value, as operations ignore empty values."""
        columns = {each.name for each in self.instance._meta.concrete_fields}
        for name in columns.intersection(self.changed_data, self.data) if self.is_a_change else ():
            if self.cleaned_data[name] in (None, "") and getattr(self.instance, name):
                raise Invalid("This can be changed, but not left empty.", name)


class OperationAdmin(Section):
    """Adds and changes through an OperationForm."""

    def get_form(self, request: HttpRequest, obj: Any = None, *args: Any, **kwargs: Any) -> Any:
        form: Any = super().get_form(request, obj, *args, **kwargs)
        # Django builds a new form class for each request, so these attributes are not shared.
        form.request, form.is_a_change = request, bool(obj)
        return form

    def save_model(self, request: HttpRequest, obj: Any, form: Any, change: bool) -> None:
        """Only note whether anything changed, since the form's operation has saved the row."""
        vars(request).setdefault("changed_nothing", change and not form.has_changed())

    def message_user(self, request: HttpRequest, message: Any, *args: Any, **kwargs: Any) -> None:
        """Say so if nothing was changed, where Django would say "changed successfully"."""
        if vars(request).get("changed_nothing"):
            return messages.info(request, "Nothing was changed.")
        return super().message_user(request, message, *args, **kwargs)

    def save_related(self, request: HttpRequest, form: Any, formsets: Any, change: bool) -> None:
        """Do nothing, since the form's operation has saved the related rows."""


def hide_address(form: OperationForm, name: str) -> None:
    """Leave a stored URL out of the form, as it may hold a password. An empty field keeps it."""
    if stored := form.initial.pop(name, None):
        form.fields[name].required = False
        form.fields[name].help_text = format_html(
            "It is {}. Leave this empty to keep it.", masked(stored)
        )


def show_refusal(form: forms.BaseForm, refusal: Refusal) -> None:
    """Add a refusal's errors to the form's fields, or to the whole form if no field matches."""
    fields = refusal.fields if isinstance(refusal, Invalid) else {}
    shown = {name: texts for name, texts in fields.items() if name in form.fields}
    for name, texts in shown.items():
        form.add_error(name, forms.ValidationError([_with_labels(each, form) for each in texts]))
    if not shown:
        form.add_error(None, _with_labels(refusal.detail, form))


def _with_labels(text: str, form: forms.BaseForm) -> str:
    """Replace field names such as quiet_hours with their labels, except inside quoted text."""

    def label(found: re.Match[str]) -> str:
        return f"“{form[found[1]].label}”" if found[1] in form.fields else found[0]

    return re.sub(r"(?<!\w)'[^']*'|`?\b([a-z]+(?:_[a-z]+)+)\b`?", label, text)


def act_on(request: HttpRequest, rows: Iterable[Any], operation: Operation, done: str = "") -> None:
    """Run an operation on each row, and report refusals. With `done`, also report the counts."""
    changed, unchanged, refusals = 0, 0, []
    for row in rows:
        stored = type(row)._base_manager.filter(pk=row.pk).values()
        before, name = stored.first(), _name_of(row)
        try:
            operation(row)
        except Refusal as refusal:
            refusals.append(f"{name}: {refusal.detail}")
            continue
        is_same = stored.first() == before
        changed, unchanged = changed + (not is_same), unchanged + is_same
    for line in refusals[:MOST_REFUSALS_SHOWN]:
        messages.warning(request, line)
    if len(refusals) > MOST_REFUSALS_SHOWN:
        messages.warning(request, f"And {len(refusals) - MOST_REFUSALS_SHOWN:,} more were refused.")
    if done and changed:
        messages.success(request, f"{done}: {changed:,}.")
    if done and unchanged:
        messages.info(request, f"Unchanged, as they were already in that state: {unchanged:,}.")


class Rehearsal(NamedTuple):
    count_done: int
    lines: list[str]


def act_for_good(
    request: HttpRequest,
    rows: QuerySet[Any],
    operation: Operation,
    done: str,
    rehearse: Callable[[list[Any]], Rehearsal] | None = None,
    **more: Any,
) -> HttpResponse | None:
    """Show the plan of an irreversible action, and carry it out once the plan is confirmed.

    On confirmation the plan is recomputed for the same rows. If it has changed, it is shown again.
    """
    chosen = list(chosen_among(request, rows).order_by("pk")[: MOST_AT_ONCE + 1])
    if len(chosen) > MOST_AT_ONCE:
        messages.error(request, f"Nothing was done. Choose {MOST_AT_ONCE:,} rows at most.")
        return None
    count, lines = rehearse(chosen) if rehearse else _rehearse_each(chosen, operation)
    stamp = stamp_of([*(str(row.pk) for row in chosen), *lines])
    if request.POST.get("plan") == stamp:
        act_on(request, chosen, operation, done)
        return None
    section, opts = admin.site.get_model_admin(rows.model), rows.model._meta
    label = section.get_actions(request)[request.POST["action"]][2]
    context = {
        "title": f"{label}: {count:,} {model_ngettext(opts, count)}",
        "opts": opts,
        "count": count,
        "rows": chosen,
        "lines": lines,
        "stamp": stamp,
        "kept": [(n, v) for n, v in request.POST.items() if n.startswith(("action", "seen-"))],
    }
    return render(request, "admin/plan.html", admin.site.each_context(request) | context | more)


def chosen_among(request: HttpRequest, rows: QuerySet[Any]) -> QuerySet[Any]:
    """Narrow a confirmed action to the rows of its plan, so that newer rows are not touched."""
    if "rows" not in request.POST:
        return rows
    try:
        return rows.filter(pk__in=request.POST["rows"].split()[: MOST_AT_ONCE + 1])
    except ValueError:
        return rows.none()


def _rehearse_each(rows: list[Any], operation: Operation) -> Rehearsal:
    """Dry-run the operation on each row. If it returns a string, show that as the row's outcome."""
    lines, refusals = [], []
    for row in rows:
        name = _name_of(row)
        try:
            with dry_run():
                effect = operation(copy(row))
            lines.append(f"{name}: {effect}" if effect and isinstance(effect, str) else name)
        except Refusal as refusal:
            refusals.append(f"{name} stays as it is. {refusal.detail}")
    return Rehearsal(len(lines), refusals + lines)


def _name_of(row: Any) -> str:
    """Name a row with its model first, since the admin would capitalise a leading id or name."""
    return f"{capfirst(row._meta.verbose_name)} {row}"

"""Bases that make the admin go through the same operations as everything else."""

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
MOST_TOLD = 20

Operation = Callable[[Any], object]
History = list[tuple[datetime, object, str]]
"""When, who, and what."""


class BoundedPaginator(Paginator[Any]):
    """To count a million rows takes longer than to show a page of them. Filters reach the rest."""

    @cached_property
    def count(self) -> int:
        return cast("QuerySet[Any]", self.object_list).order_by().values("pk")[:10_000].count()


class Section(admin.ModelAdmin[Any]):
    """Nothing is deleted but by an action's operation."""

    paginator = BoundedPaginator
    list_per_page = 50
    show_full_result_count = False
    show_facets = admin.ShowFacets.NEVER
    change_form_template = "admin/section_form.html"

    its_conversation: str | None = None
    """The lookup's prefix from a row to its conversation, where rows can be a product user's."""
    history_of: Callable[[Any], History] | None = None
    """Django's own history knows only what was done in the admin."""

    def get_search_results(
        self, request: HttpRequest, queryset: QuerySet[Any], search_term: str
    ) -> tuple[QuerySet[Any], bool]:
        """A user's key finds that user's rows and no others."""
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
        """Django prints a field that can't be edited as it is stored, with any password."""
        response: Any = super().render_change_form(request, *args, **kwargs)
        response.context_data["has_history"] = bool(self.history_of)
        response.content = SHOWN_FIELD.sub(
            lambda found: without_passwords(found[0]), response.rendered_content
        )
        return cast(HttpResponse, response)

    def get_actions(self, request: HttpRequest) -> dict[str, Any]:
        """Every action changes something, so a read-only operator has none."""
        may_change = request.user.has_perm(f"{self.opts.app_label}.change_{self.opts.model_name}")
        return super().get_actions(request) if may_change else {}


class ReadOnlyAdmin(Section):
    """For history, and for state that only actions change."""

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False


class OperationForm(forms.ModelForm[Any]):
    """A form whose saving is an operation, and whose errors are that operation's refusals."""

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
        """Operations take an empty value for one that was not given, and keep the old one."""
        columns = {each.name for each in self.instance._meta.concrete_fields}
        for name in columns.intersection(self.changed_data, self.data) if self.is_a_change else ():
            if self.cleaned_data[name] in (None, "") and getattr(self.instance, name):
                raise Invalid("This can be changed, but not left empty.", name)


class OperationAdmin(Section):
    """Adds and changes through an OperationForm."""

    def get_form(self, request: HttpRequest, obj: Any = None, *args: Any, **kwargs: Any) -> Any:
        form: Any = super().get_form(request, obj, *args, **kwargs)
        form.request, form.is_a_change = request, bool(obj)  # Each request has a class of its own.
        return form

    def save_model(self, request: HttpRequest, obj: Any, form: Any, change: bool) -> None:
        """The operation has saved it."""
        vars(request).setdefault("changed_nothing", change and not form.has_changed())

    def message_user(self, request: HttpRequest, message: Any, *args: Any, **kwargs: Any) -> None:
        """Django would say "changed successfully" all the same."""
        if vars(request).get("changed_nothing"):
            return messages.info(request, "Nothing was changed.")
        return super().message_user(request, message, *args, **kwargs)

    def save_related(self, request: HttpRequest, form: Any, formsets: Any, change: bool) -> None:
        """The operation has saved them."""


def hide_address(form: OperationForm, name: str) -> None:
    """A stored address may hold a password, so its field starts empty, and empty keeps it."""
    if stored := form.initial.pop(name, None):
        form.fields[name].required = False
        form.fields[name].help_text = format_html(
            "It is {}. Leave this empty to keep it.", masked(stored)
        )


def show_refusal(form: forms.BaseForm, refusal: Refusal) -> None:
    """Put each sentence beside its field, where the form has that field."""
    fields = refusal.fields if isinstance(refusal, Invalid) else {}
    shown = {name: texts for name, texts in fields.items() if name in form.fields}
    for name, texts in shown.items():
        form.add_error(name, forms.ValidationError([_with_labels(each, form) for each in texts]))
    if not shown:
        form.add_error(None, _with_labels(refusal.detail, form))


def _with_labels(text: str, form: forms.BaseForm) -> str:
    """A page has no field called quiet_hours. What is in quotes is someone's own text."""

    def label(found: re.Match[str]) -> str:
        return f"“{form[found[1]].label}”" if found[1] in form.fields else found[0]

    return re.sub(r"(?<!\w)'[^']*'|`?\b([a-z]+(?:_[a-z]+)+)\b`?", label, text)


def act_on(request: HttpRequest, rows: Iterable[Any], operation: Operation, done: str = "") -> None:
    """Run an action's operation on each row. With `done`, count the rows that it has changed."""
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
    for line in _first_few(refusals):
        messages.warning(request, line)
    if done and changed:
        messages.success(request, f"{done}: {changed:,}.")
    if done and unchanged:
        messages.info(request, f"Unchanged, since they were so already: {unchanged:,}.")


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
    """Show what an action that can't be undone will do, and do it once that plan is confirmed.

    The plan is made again then, for the rows that were shown. If it differs, it is shown anew.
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
    """A confirmation names the rows of its plan, so that none that came since is touched."""
    if "rows" not in request.POST:
        return rows
    try:
        return rows.filter(pk__in=request.POST["rows"].split()[: MOST_AT_ONCE + 1])
    except ValueError:
        return rows.none()


def _rehearse_each(rows: list[Any], operation: Operation) -> Rehearsal:
    """An operation that returns a string says by it what becomes of that row."""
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
    """The admin capitalises its messages, so none may begin with an id or a name."""
    return f"{capfirst(row._meta.verbose_name)} {row}"


def _first_few(lines: list[str]) -> list[str]:
    more = len(lines) - MOST_TOLD
    return [*lines[:MOST_TOLD], *([f"And {more:,} more were refused."] if more > 0 else [])]

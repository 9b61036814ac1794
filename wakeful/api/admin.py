"""Bases that make the admin go through the same operations as everything else."""

import re
from collections.abc import Callable, Iterable
from typing import Any, cast

from django import forms
from django.contrib import admin, messages
from django.core.paginator import Paginator
from django.db import transaction
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.utils.functional import cached_property
from django.utils.html import format_html

from wakeful.errors import Invalid, Refusal
from wakeful.masking import without_passwords
from wakeful.words import masked

SHOWN_FIELD = re.compile(r'(?<=<div class="readonly">).*?(?=</div>)', re.DOTALL)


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

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def render_change_form(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        """Django prints a field that can't be edited as it is stored, with any password."""
        response: Any = super().render_change_form(request, *args, **kwargs)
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

    def perform(self, data: dict[str, Any]) -> Any:
        """Call the operation and return the object that it made or changed."""
        raise NotImplementedError

    def _post_clean(self) -> None:
        if self.errors:
            return
        try:
            with transaction.atomic():
                self.instance = self.perform(self.cleaned_data)
        except Refusal as refusal:
            show_refusal(self, refusal)


class OperationAdmin(Section):
    """Adds and changes through an OperationForm."""

    def get_form(self, request: HttpRequest, *args: Any, **kwargs: Any) -> Any:
        form = super().get_form(request, *args, **kwargs)
        form.request = request  # type: ignore[attr-defined]  # A new class for each request.
        return form

    def save_model(self, request: HttpRequest, obj: Any, form: Any, change: bool) -> None:
        """The operation has saved it."""
        vars(request)["changed_nothing"] = change and not form.has_changed()

    def message_user(self, request: HttpRequest, message: Any, *args: Any, **kwargs: Any) -> None:
        """Django would say "changed successfully" all the same."""
        if vars(request).get("changed_nothing"):
            return messages.info(
                request, "Nothing was changed. An empty address keeps the old one."
            )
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


def act_on(
    request: HttpRequest, rows: Iterable[Any], operation: Callable[[Any], object], done: str = ""
) -> None:
    """Run an action's operation on each row, and report the refusals one by one."""
    count = 0
    for row in rows:
        try:
            operation(row)
            count += 1
        except Refusal as refusal:
            messages.warning(request, f"{row}: {refusal.detail}")
    if count and done:
        messages.success(request, f"{done}: {count}.")

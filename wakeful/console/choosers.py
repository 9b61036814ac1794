"""Choosing one of what may be thousands: a list if they are few, and a search if not."""

from collections import Counter
from html import escape
from typing import Any

from django import forms
from django.db.models import QuerySet
from django.forms.utils import flatatt
from django.urls import reverse
from django.utils.html import format_html
from django.utils.safestring import SafeString, mark_safe

MOST_LISTED = 100


class Select(forms.Select):
    """A faster Select. Django's renders a template per option, which outweighs the whole page."""

    def render(self, name: str, value: Any, attrs: Any = None, renderer: Any = None) -> SafeString:
        options = "".join(
            f'<option value="{escape(str(key))}"{" selected" * (key == value)}>{escape(str(label))}'
            for key, label in self.choices
        )
        own = flatatt({"name": name, **self.build_attrs(self.attrs, attrs)})
        return mark_safe(f"<select{own}>{options}</select>")


class Search(forms.TextInput):
    """The server suggests names as they are typed."""

    def __init__(self, what: str, placeholder: str = "") -> None:
        self.what = what
        super().__init__({"placeholder": placeholder, "autocomplete": "off"})

    def render(self, name: str, value: Any, attrs: Any = None, renderer: Any = None) -> SafeString:
        id = f"{attrs['id']}-names"
        asks = {
            "list": id,
            "hx-get": reverse("suggest", args=[self.what, name]),
            "hx-trigger": "focus once, input delay:150ms",
            "hx-target": f"#{id}",
            "hx-swap": "innerHTML",
            "hx-sync": "this:replace",
        }
        return format_html(
            '{}<datalist id="{}"></datalist>',
            super().render(name, value, attrs | asks, renderer),
            id,
        )


def labels_of(names: list[tuple[str, str]]) -> dict[str, str]:
    """Label rows by their keys. Where several share a name, each gets the end of its key too."""
    counts = Counter(name.casefold() for _, name in names)
    return {
        key: f"{name} (…{key[-4:]})" if counts[name.casefold()] > 1 else name for key, name in names
    }


def chooser(
    what: str, rows: QuerySet[Any], key: str, blank: str = "", **field: Any
) -> forms.CharField:
    """A field whose value is a row's `key`, or its name if typed. `blank` labels "none"."""
    widget: forms.Widget = Search(what, blank or field["label"])
    if not rows.order_by()[MOST_LISTED:].exists():
        labels = labels_of(list(rows.values_list(key, "name")))
        widget = Select(choices=[*([("", blank)] if blank else []), *labels.items()])
    return forms.CharField(required=not blank, max_length=200, widget=widget, **field)

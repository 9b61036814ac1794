"""The filter bars above lists, and fields for choosing an agent or a conversation."""

import re
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime, timedelta
from html import escape
from typing import Any, TypeVar

from django import forms
from django.db.models import Q, QuerySet
from django.forms.utils import flatatt
from django.urls import reverse
from django.utils.html import format_html
from django.utils.safestring import SafeString, mark_safe

from wakeful.accounts.models import Principal
from wakeful.api.inputs import tidy_name
from wakeful.auth.callers import Caller
from wakeful.conversations.models import Execution, Message
from wakeful.errors import Refusal
from wakeful.wakeups.access import ids_like
from wakeful.wakeups.interfaces.filters import waking
from wakeful.wakeups.models import ACTIVE, ALL, Status, Wakeup, WakeupQuerySet
from wakeful.wakeups.models.wakeup import IN_TROUBLE
from wakeful.wakeups.policy import POLICIES

MOST_LISTED = 100
MOST_WORDS = 8

KINDS = [(kind, f"{kind.title()}s") for kind in POLICIES]
TRIGGERS = [(Message.CHAT, "Chat"), *((kind, each.category) for kind, each in POLICIES.items())]
TROUBLE = "trouble"

Rows = TypeVar("Rows", bound=QuerySet[Any])


class Select(forms.Select):
    """A faster Select. Django's renders a template per option, which dominates a page's cost."""

    def render(self, name: str, value: Any, attrs: Any = None, renderer: Any = None) -> SafeString:
        options = "".join(
            f'<option value="{escape(str(key))}"{" selected" * (key == value)}>{escape(str(label))}'
            for key, label in self.choices
        )
        own = flatatt({"name": name, **self.build_attrs(self.attrs, attrs)})
        return mark_safe(f"<select{own}>{options}</select>")


class Search(forms.TextInput):
    """A text input for which the server suggests names as the user types."""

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
    """Map each (key, name) to a label: the name, plus the key's end if the name is not unique."""
    counts = Counter(name.casefold() for _, name in names)
    return {
        key: f"{name} (…{key[-4:]})" if counts[name.casefold()] > 1 else name for key, name in names
    }


def chooser(
    what: str, rows: QuerySet[Any], key: str, blank: str = "", **field: Any
) -> forms.CharField:
    """Build a field to pick a row: a list of `key` values, or a name search if there are many.

    If `blank` is given, the field is optional, and `blank` labels the empty choice.
    """
    widget: forms.Widget = Search(what, blank or field["label"])
    if not rows.order_by()[MOST_LISTED:].exists():
        labels = labels_of(list(rows.values_list(key, "name")))
        widget = Select(choices=[*([("", blank)] if blank else []), *labels.items()])
    return forms.CharField(required=not blank, max_length=200, widget=widget, **field)


def choice(label: str, everything: str, choices: Any) -> forms.ChoiceField:
    offered = [("", everything), *choices]
    return forms.ChoiceField(label=label, required=False, choices=offered, widget=Select)


def search() -> forms.CharField:
    widget = forms.SearchInput({"placeholder": "Search"})
    return forms.CharField(label="Search", required=False, max_length=200, widget=widget)


def having(words: str, *columns: str) -> Q:
    """Match rows that contain every word, in any order and in any of the columns."""
    # On SQLite, `icontains` ignores the case of ASCII letters only.
    tests = (
        ("icontains", w) if w.isascii() else ("iregex", re.escape(w))
        for w in words.split()[:MOST_WORDS]
    )
    return Q(
        *(Q(*((f"{c}__{how}", word) for c in columns), _connector=Q.OR) for how, word in tests)
    )


class Filter(forms.Form):
    def __init__(self, data: Any) -> None:
        super().__init__(data, auto_id="filter-%s")

    @property
    def chosen(self) -> dict[str, Any]:
        self.is_valid()
        return {name: value for name, value in self.cleaned_data.items() if value}


class NameFilter(Filter):
    q = search()

    def narrow(self, rows: QuerySet[Any]) -> QuerySet[Any]:
        return rows.filter(having(self.chosen.get("q", ""), "name"))


class PlaceFilter(Filter):
    """Filters by agent and by conversation. An unknown name matches nothing."""

    def __init__(self, caller: Caller, data: Any) -> None:
        super().__init__(data)
        self.agents, self.conversations = caller.known_agents(), caller.conversations()
        self.fields["agent"] = chooser("agents", self.agents, "name", "Any agent", label="Agent")
        self.fields["conversation"] = chooser(
            "conversations", self.conversations, "id", "Any conversation", label="Conversation"
        )

    def in_place(self, rows: Rows, of_agent: Callable[[Principal], Q]) -> Rows:
        chosen = self.chosen
        if "agent" in chosen:
            agent = self.agents.filter(name=tidy_name(chosen["agent"])).first()
            rows = rows.filter(of_agent(agent)) if agent else rows.none()
        if "conversation" not in chosen:
            return rows
        with suppress(Refusal):
            return rows.filter(conversation=self.conversations.find(chosen["conversation"]))
        return rows.none()


class WeekFilter(PlaceFilter):
    q = search()
    kind = choice("Kind", "Any kind", KINDS)

    def narrow(self, rows: WakeupQuerySet[Wakeup]) -> WakeupQuerySet[Wakeup]:
        chosen, rows = self.chosen, self.in_place(rows, waking)
        if "q" in chosen:
            words = chosen["q"]
            there = self.conversations.filter(having(words, "name")).order_by().values("pk")
            is_named = Q(id__in=ids_like(words)) | Q(conversation__in=there)
            rows = rows.filter(having(words, "text", "name") | is_named)
        return rows.filter(kind=chosen["kind"]) if "kind" in chosen else rows


class WakeupFilter(WeekFilter):
    status = choice("Status", "Upcoming", [*Status.choices, (TROUBLE, "In trouble"), (ALL, "All")])

    @property
    def looks_ahead(self) -> bool:
        return self.chosen.get("status", Status.PENDING) in (*ACTIVE, TROUBLE)

    def narrow(self, rows: WakeupQuerySet[Wakeup]) -> WakeupQuerySet[Wakeup]:
        status = self.chosen.get("status")
        if status == TROUBLE:
            rows, status = rows.filter(IN_TROUBLE), None
        rows = super().narrow(rows.with_status(status) if status else rows.active())
        return rows if self.looks_ahead else rows.reverse()

    def ended(self, rows: WakeupQuerySet[Wakeup], now: datetime) -> WakeupQuerySet[Wakeup]:
        """Return ended wake-ups for the default view: a search's matches, or the last day's."""
        if "status" in self.chosen:
            return rows.none()
        if "q" not in self.chosen:
            rows = rows.filter(status=Status.FIRED, due_at__range=(now - timedelta(1), now))
        return super().narrow(rows.exclude(status__in=ACTIVE)).reverse()


class ExecutionFilter(PlaceFilter):
    triggered_by = choice("Trigger", "Any trigger", TRIGGERS)
    status = choice("Status", "Any status", Execution.Status.choices)

    def narrow(self, rows: QuerySet[Execution]) -> QuerySet[Execution]:
        chosen, rows = self.chosen, self.in_place(rows, lambda agent: Q(agent=agent))
        if chosen.get("status") == Execution.Status.RUNNING:
            rows = rows & Execution.objects.running()  # `running()` can use an index.
        return rows.filter(**{n: chosen[n] for n in ("triggered_by", "status") if n in chosen})

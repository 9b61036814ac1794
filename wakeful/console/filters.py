"""The bars above lists. A choice that is none of those offered counts as no choice."""

import re
from typing import Any

from django import forms
from django.db.models import Q, QuerySet

from wakeful.accounts.models import Agent
from wakeful.console.widgets import Select
from wakeful.conversations.auth.callers import Caller
from wakeful.conversations.models import Execution, Message
from wakeful.wakeups.interfaces.filters import waking
from wakeful.wakeups.models import ACTIVE, ALL, Status, Wakeup, WakeupQuerySet
from wakeful.wakeups.policy import POLICIES

KINDS = [(kind, f"{kind.title()}s") for kind in POLICIES]
TRIGGERS = [(Message.CHAT, "Chat"), *((kind, each.category) for kind, each in POLICIES.items())]


def choice(label: str, everything: str, choices: Any) -> forms.ChoiceField:
    offered = [("", everything), *choices]
    return forms.ChoiceField(label=label, required=False, choices=offered, widget=Select)


class Filter(forms.Form):
    def __init__(self, caller: Caller, data: Any) -> None:
        super().__init__(data, auto_id="filter-%s")
        agents = caller.known_agents().values_list("name", "name")
        conversations = caller.conversations().values_list("id", "name")
        self.fields["agent"] = choice("Agent", "Any agent", agents)
        self.fields["conversation"] = choice("Conversation", "Any conversation", conversations)
        self.is_valid()
        self.chosen = {name: value for name, value in self.cleaned_data.items() if value}


class WakeupFilter(Filter):
    q = forms.CharField(
        label="Search",
        required=False,
        max_length=200,
        widget=forms.SearchInput({"placeholder": "Search"}),
    )
    kind = choice("Kind", "Any kind", KINDS)
    status = choice("Status", "Upcoming", [*Status.choices, (ALL, "All")])

    @property
    def looks_ahead(self) -> bool:
        return self.chosen.get("status", Status.PENDING) in ACTIVE

    def narrow(self, rows: WakeupQuerySet[Wakeup]) -> WakeupQuerySet[Wakeup]:
        chosen = self.chosen
        rows = rows.with_status(chosen["status"]) if "status" in chosen else rows.active()
        rows = rows.filter(**{n: chosen[n] for n in ("kind", "conversation") if n in chosen})
        if "agent" in chosen:
            rows = rows.filter(waking(Agent.objects.get(name=chosen["agent"])))
        if "q" in chosen:
            rows = rows.filter(Q(text__iregex=re.escape(chosen["q"])) | Q(id=chosen["q"].lower()))
        return rows if self.looks_ahead else rows.reverse()


class ExecutionFilter(Filter):
    triggered_by = choice("Trigger", "Any trigger", TRIGGERS)
    status = choice("Status", "Any status", Execution.Status.choices)

    def narrow(self, rows: QuerySet[Execution]) -> QuerySet[Execution]:
        if self.chosen.get("status") == Execution.Status.RUNNING:
            rows = rows & Execution.objects.running()  # Which has an index.
        return rows.filter(
            **{"agent__name" if n == "agent" else n: v for n, v in self.chosen.items()}
        )

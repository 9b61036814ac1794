import re
from datetime import datetime, time
from typing import Any

from django.db.models import Q, QuerySet
from django_filters import rest_framework as filters

from wakeful.api.filters import WordFilter
from wakeful.api.inputs import tidy_name
from wakeful.conversations import keyed
from wakeful.conversations.auth.authentication import caller_of
from wakeful.conversations.auth.callers import Caller
from wakeful.conversations.executions.hooks import RUN_HOOKS
from wakeful.conversations.models import Execution, Message
from wakeful.db import clock
from wakeful.db.ids import tidy_id
from wakeful.errors import about
from wakeful.timing import find_zone, parse_instant


def instant_in_a_query(caller: Caller, name: str, text: str) -> datetime:
    """A day alone is its start, in the caller's zone."""
    # An unescaped + in a query string arrives as a space.
    text = re.sub(r"(?<=:\d\d)((?:\.\d+)?) (?=\d\d:?\d\d$)", r"\1+", text)
    with about(name):
        return parse_instant(text, find_zone(caller.zone_name), clock.now(), time.min).instant


class ByConversation(filters.FilterSet):  # type: ignore[misc]
    conversation = filters.CharFilter(method="in_conversation", help_text="Its id or name.")
    conversation_key = filters.CharFilter(method="with_key", help_text="One user of a product.")

    def filter_queryset(self, rows: QuerySet[Any]) -> Any:
        if keyed.FIELD in self.request.query_params:
            keyed.read_key(self.request.query_params[keyed.FIELD])  # A filter would skip a blank.
        return super().filter_queryset(rows)

    def with_key(self, rows: QuerySet[Any], name: str, key: str) -> QuerySet[Any]:
        return rows.filter(conversation__key=key)

    def in_conversation(self, rows: QuerySet[Any], name: str, reference: str) -> QuerySet[Any]:
        if tidy_id(reference).startswith("con_"):
            return rows.filter(conversation=tidy_id(reference))
        return rows.filter(conversation=caller_of(self.request).conversations().find(reference))


class ExecutionFilter(ByConversation):
    agent = filters.CharFilter(method="of_agent")
    wakeup = filters.CharFilter(method="of_wakeup")
    status = WordFilter(Execution.Status.values)
    triggered_by = WordFilter(RUN_HOOKS)
    keyed = filters.BooleanFilter(
        "conversation_key", "isnull", exclude=True, help_text="False leaves out a product's users."
    )
    since = filters.CharFilter(method="created", help_text="Queued at or after this time.")
    before = filters.CharFilter(method="created", help_text="Queued before this time.")

    def created(self, rows: QuerySet[Execution], name: str, text: str) -> QuerySet[Execution]:
        instant = instant_in_a_query(caller_of(self.request), name, text)
        return rows.filter(**{f"created_at__{'gte' if name == 'since' else 'lt'}": instant})

    def of_wakeup(self, rows: QuerySet[Execution], name: str, id: str) -> QuerySet[Execution]:
        return rows.filter(wakeup_id=tidy_id(id))

    def of_agent(self, rows: QuerySet[Execution], name: str, agent: str) -> QuerySet[Execution]:
        return rows.filter(agent__name=tidy_name(agent))


class MessageFilter(filters.FilterSet):  # type: ignore[misc]
    thread = filters.CharFilter(method="in_thread", help_text="A root message and its thread.")
    after = filters.CharFilter("id", "gt", help_text="Only what follows this message.")

    def in_thread(self, rows: QuerySet[Message], name: str, root: str) -> QuerySet[Message]:
        return rows.filter(Q(thread=tidy_id(root)) | Q(pk=tidy_id(root)))

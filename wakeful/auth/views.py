"""The base view set and the filters for routes whose results depend on the caller."""

import re
from datetime import datetime, time
from typing import Any

from django.db.models import QuerySet
from django_filters import rest_framework as filters
from rest_framework import mixins

from wakeful.api.outputs import Row
from wakeful.api.views import ViewSet
from wakeful.auth import keyed
from wakeful.auth.authentication import caller_of
from wakeful.auth.callers import Caller
from wakeful.db import clock
from wakeful.db.ids import tidy_id
from wakeful.errors import about
from wakeful.timing import find_zone, parse_instant


class CallerViewSet(mixins.ListModelMixin, ViewSet[Row]):
    """Lists what its caller may see."""

    lookup_field = "id"

    @property
    def caller(self) -> Caller:
        return caller_of(self.request)


def instant_in_a_query(caller: Caller, name: str, text: str) -> datetime:
    """Parse a time from a query string. A date alone means midnight in the caller's zone."""
    # An unescaped + in a query string arrives as a space.
    text = re.sub(r"(?<=:\d\d)((?:\.\d+)?) (?=\d\d:?\d\d$)", r"\1+", text)
    with about(name):
        return parse_instant(text, find_zone(caller.zone_name), clock.now(), time.min).instant


class ByConversation(filters.FilterSet):  # type: ignore[misc]
    conversation = filters.CharFilter(
        method="in_conversation", help_text="Filter by conversation id or name."
    )
    conversation_key = filters.CharFilter(
        method="with_key", help_text="Filter by the key of one user of your product."
    )

    def filter_queryset(self, rows: QuerySet[Any]) -> Any:
        if keyed.FIELD in self.request.query_params:
            # Refuse a blank key, which django-filter would silently ignore.
            keyed.read_key(self.request.query_params[keyed.FIELD])
        return super().filter_queryset(rows)

    def with_key(self, rows: QuerySet[Any], name: str, key: str) -> QuerySet[Any]:
        return rows.filter(conversation__key=key)

    def in_conversation(self, rows: QuerySet[Any], name: str, reference: str) -> QuerySet[Any]:
        if tidy_id(reference).startswith("con_"):
            return rows.filter(conversation=tidy_id(reference))
        return rows.filter(conversation=caller_of(self.request).conversations().find(reference))

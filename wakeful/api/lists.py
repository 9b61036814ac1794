"""Filters and pagination for the lists of the REST API."""

from collections.abc import Collection
from typing import Any

from django import forms
from django.core import signing
from django.db.models import Model, Q, QuerySet
from django.utils.choices import CallableChoiceIterator
from django.utils.functional import lazy
from django_filters import rest_framework as filters
from rest_framework import serializers
from rest_framework.pagination import BasePagination
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.utils.urls import replace_query_param

from wakeful.api.inputs import Input, Text
from wakeful.errors import Invalid
from wakeful.words import listed


class WordField(forms.ChoiceField):
    def to_python(self, value: Any) -> str:
        return str(value or "").strip().lower().replace("canceled", "cancelled")


class WordFilter(filters.ChoiceFilter):  # type: ignore[misc]
    """A filter that takes one of a few words, in any letter case."""

    field_class = WordField

    def __init__(self, words: Collection[str], **kwargs: Any) -> None:
        # The words are read at each use, since an app that loads later may add to them.
        choices = CallableChoiceIterator(lambda: [(word, word) for word in words])
        message = lazy(lambda: f"Send {listed(words, 'or')}.", str)()
        super().__init__(choices=choices, error_messages={"invalid_choice": message}, **kwargs)


class PageInput(Input):
    limit = serializers.IntegerField(default=100, min_value=1, max_value=1000)
    cursor = Text(required=False)


class LinkPagination(BasePagination):
    """Keyset pagination by the queryset's ordering, which must end in a unique field.

    DRF's cursor uses an offset for ties, and loses its place when thousands are due at one instant.
    """

    next_url: str | None = None

    def paginate_queryset(self, queryset: Any, request: Request, view: Any = None) -> list[Any]:
        asked = PageInput.read({n: request.query_params.get(n) for n in ("limit", "cursor")})
        ordering: list[str] = list(queryset.query.order_by or queryset.model._meta.ordering)
        if "cursor" in asked:
            queryset = _after(queryset, ordering, asked["cursor"])
        rows = list(queryset[: asked["limit"] + 1])
        if len(rows) > asked["limit"]:
            rows.pop()
            place = [str(getattr(rows[-1], name.lstrip("-"))) for name in ordering]
            cursor = signing.Signer(salt=queryset.model._meta.label).sign_object(place)
            self.next_url = replace_query_param(request.build_absolute_uri(), "cursor", cursor)
        return rows

    def get_paginated_response(self, data: Any) -> Response:
        headers = {"Link": f'<{self.next_url}>; rel="next"'} if self.next_url else {}
        return Response(data, headers=headers)

    def get_schema_operation_parameters(self, view: Any) -> list[dict[str, Any]]:
        limit = {"type": "integer", "default": 100, "minimum": 1, "maximum": 1000}
        return [
            {"name": "limit", "in": "query", "description": "Rows per page.", "schema": limit},
            {
                "name": "cursor",
                "in": "query",
                "description": 'The cursor of the next page, from the Link header with rel="next".',
                "schema": {"type": "string"},
            },
        ]


def _after(queryset: QuerySet[Model], ordering: list[str], cursor: str) -> QuerySet[Model]:
    try:
        place = signing.Signer(salt=queryset.model._meta.label).unsign_object(cursor)
    except signing.BadSignature:
        raise Invalid("Use the cursor from this list's Link header.", "cursor") from None
    beyond, tied = Q(), Q()
    for name, value in zip(ordering, place, strict=True):
        field, direction = name.lstrip("-"), "lt" if name.startswith("-") else "gt"
        beyond |= tied & Q(**{f"{field}__{direction}": value})
        tied &= Q(**{field: value})
    return queryset.filter(beyond)

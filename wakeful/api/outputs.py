"""The base serializer for responses, and fields that many responses share."""

from collections.abc import Callable
from datetime import datetime
from functools import cache, cached_property
from operator import attrgetter
from typing import Any, TypeVar

from django.db.models import Model
from rest_framework import serializers

from wakeful.masking import without_passwords
from wakeful.timing import rfc3339

Row = TypeVar("Row", bound=Model)
Reader = Callable[[Any], Any]

SHOWN_AS_THEY_ARE = (
    serializers.CharField,
    serializers.ChoiceField,
    serializers.IntegerField,
    serializers.BooleanField,
    serializers.ReadOnlyField,
)


class RowSerializer(serializers.ModelSerializer[Row]):
    def get_extra_kwargs(self) -> dict[str, Any]:
        """Make every field read-only, so the schema promises it, without a database's bounds."""
        return {name: {"read_only": True} for name in self.Meta.fields}

    def to_representation(self, instance: Row) -> dict[str, Any]:
        return {name: read(instance) for name, read in self._readers}

    @cached_property
    def _readers(self) -> list[tuple[str, Reader]]:
        readers = _readers_of(type(self))
        return [(n, getattr(self, each) if isinstance(each, str) else each) for n, each in readers]


@cache
def _readers_of(serializer: type[RowSerializer[Any]]) -> list[tuple[str, Reader | str]]:
    """Return a reader for each field, cached because DRF would rebuild them for every response."""
    return [(name, _reader_of(field)) for name, field in serializer().fields.items()]


def _reader_of(field: Any) -> Reader | str:
    """Return a function that reads the field from a row, or the name of the method that does."""
    if isinstance(field, serializers.SerializerMethodField):
        return str(field.method_name)
    if isinstance(field, serializers.ManyRelatedField):
        return lambda row: field.to_representation(field.get_attribute(row) or ())
    first, *rest = field.source_attrs
    if isinstance(field, serializers.PrimaryKeyRelatedField):
        return attrgetter(f"{first}_id")
    if type(field) in SHOWN_AS_THEY_ARE and not rest:
        return attrgetter(first)

    def read(row: Any) -> Any:
        value = getattr(row, first)
        for name in rest:
            value = None if value is None else getattr(value, name)
        if isinstance(value, datetime):
            return rfc3339(value)
        return None if value is None else field.to_representation(value)

    return read


class MaskedField(serializers.CharField):
    """A stored text, shown with the password of any address in it masked."""

    def to_representation(self, text: str) -> str:
        return without_passwords(text)


def name_of(*, many: bool = False, null: bool = False) -> "serializers.SlugRelatedField[Any]":
    """Build a field that shows a related row by its name."""
    return serializers.SlugRelatedField("name", read_only=True, many=many, allow_null=null)


def strings(**kwargs: Any) -> serializers.ListField:
    return serializers.ListField(child=serializers.CharField(), **kwargs)


def instants() -> serializers.ListField:
    return serializers.ListField(child=serializers.DateTimeField())

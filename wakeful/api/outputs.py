"""What many answers have."""

from typing import Any, TypeVar

from django.db.models import Model
from rest_framework import serializers

Row = TypeVar("Row", bound=Model)


class RowSerializer(serializers.ModelSerializer[Row]):
    """Only shows a row, so the schema promises each field, and not a database's own bounds."""

    def get_extra_kwargs(self) -> dict[str, Any]:
        return {name: {"read_only": True} for name in self.Meta.fields}


def name_of(*, many: bool = False, null: bool = False) -> "serializers.SlugRelatedField[Any]":
    """Whatever has a name is given by it."""
    return serializers.SlugRelatedField("name", read_only=True, many=many, allow_null=null)


def strings(**kwargs: Any) -> serializers.ListField:
    return serializers.ListField(child=serializers.CharField(), **kwargs)


def instants() -> serializers.ListField:
    return serializers.ListField(child=serializers.DateTimeField())

"""Fields that many answers have."""

from typing import Any

from rest_framework import serializers


def name_of(*, many: bool = False, null: bool = False) -> "serializers.SlugRelatedField[Any]":
    """Whatever has a name is given by it."""
    return serializers.SlugRelatedField("name", read_only=True, many=many, allow_null=null)


def strings(**kwargs: Any) -> serializers.ListField:
    return serializers.ListField(child=serializers.CharField(), **kwargs)


def instants() -> serializers.ListField:
    return serializers.ListField(child=serializers.DateTimeField())

"""The fields that name an event, carry its data, and filter on it."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from wakeful.api.bodies import read_json
from wakeful.api.inputs import Text, to_json_text
from wakeful.errors import Invalid, quote
from wakeful.events.matching import Match, number_in
from wakeful.exact_json import Number
from wakeful.words import grouped

NAME = re.compile(r"\w[\w.:/-]*")
LONGEST_NAME = 200
MOST_PATHS, MOST_VALUES, LONGEST_VALUE = 20, 100, 500


class EventName(Text):
    """In any letter case. It stands in messages, so it has no character that could mention."""

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(max_length=LONGEST_NAME, **kwargs)

    def to_internal_value(self, data: Any) -> str:
        if not NAME.fullmatch(name := super().to_internal_value(data).lower()):
            raise serializers.ValidationError(
                f"{quote(name)} is not an event's name. Use letters, digits, . and -, as in "
                "ci.failed."
            )
        return name


@extend_schema_field({})
class EventData(serializers.JSONField):
    """Any JSON. An object that a model has written into a string is read as that object."""

    def to_internal_value(self, data: Any) -> Any:
        if isinstance(data, str) and data.lstrip().startswith("{"):
            try:
                return read_json(data)
            except Invalid:
                return data
        return data


@extend_schema_field({"type": "object", "additionalProperties": {}})
class MatchField(serializers.JSONField):
    """An object, its JSON in a string, or `path=value` pairs with commas between."""

    def to_internal_value(self, data: Any) -> Any:
        try:
            return _checked(dict(_flat(_as_object(data), ""))) or None
        except Invalid as error:
            raise serializers.ValidationError(error.detail) from None


def as_body(data: Any) -> str:
    """The JSON that is stored. Half of a surrogate pair, which no database takes, becomes "?"."""
    try:
        text = to_json_text(data)
    except ValueError:
        raise Invalid("JSON has no NaN or infinity. Send those as strings.", "data") from None
    return text.encode(errors="replace").decode()


def _as_object(data: Any) -> Mapping[str, Any]:
    if isinstance(data, str) and data.lstrip().startswith("{"):
        data = read_json(data)
    elif isinstance(data, str) and "=" in data:
        data = grouped(part.partition("=")[::2] for part in re.split(r",(?=[^,=]+=)", data))
    if not isinstance(data, Mapping):
        raise Invalid('Send paths with their values, as in {"workflow_run.conclusion": "failure"}.')
    return data


def _flat(nested: Mapping[str, Any], prefix: str) -> Iterator[tuple[str, Any]]:
    for key, value in nested.items():
        path = prefix + str(key).strip().removeprefix("$.")
        if isinstance(value, Mapping) and value:
            yield from _flat(value, f"{path}.")
        else:
            yield path, [*map(_storable, value)] if isinstance(value, list) else _storable(value)


def _storable(wanted: Any) -> Any:
    """A number with more digits than a float has is kept as text, which matches it as well."""
    if isinstance(wanted, Number) and number_in(wanted) != number_in(float(wanted)):
        return wanted.literal
    return wanted


def _checked(match: Match) -> Match:
    if len(match) > MOST_PATHS:
        raise Invalid(f"A match has at most {MOST_PATHS} paths.")
    for path, wanted in match.items():
        values = wanted if isinstance(wanted, list) else [wanted]
        if not re.fullmatch(r"(?=.{1,200}$)[^.\[\]*]+(\.[^.\[\]*]+){0,19}", path):
            raise Invalid(f"{quote(path)} is not a path. Write it like commits.0.author.name.")
        if not 0 < len(values) <= MOST_VALUES or not all(map(_is_plain, [path, *values])):
            raise Invalid(
                f"Give {quote(path)} one line of text, a number, true, false or null, or a list "
                f"of up to {MOST_VALUES} of those."
            )
    return match


def _is_plain(value: Any) -> bool:
    if isinstance(value, str):
        return len(value) <= LONGEST_VALUE and value.isprintable()
    return value is None or (isinstance(value, int | float) and abs(value) < 2**63)

"""A tool's arguments: the schema that a model is given, and lenient parsing of what it sends."""

from collections.abc import Collection, Mapping
from typing import Any

from rest_framework import serializers

from wakeful.api.bodies import read_json
from wakeful.api.inputs import ExactJson, Input, Text, Values
from wakeful.errors import Invalid, TooLarge

TYPES = (
    (serializers.BooleanField, "boolean"),
    (serializers.IntegerField, "integer"),
    (serializers.FloatField, "number"),
    (serializers.ListField, "array"),
    (serializers.JSONField, "object"),
    (serializers.Field, "string"),
)
OTHER_IDS = ("id", "task_id")
"""Other names that are accepted for a tool's id argument."""

NOTHING = ("null", "none", "undefined", "n/a")

FOR_USERS_EDITS = {
    *("request", "text", "message", "timezone", "follow_zone"),
    *("delay_seconds", "after_seconds", "fire_at", "at", "cron"),
}
FOR_USERS = {
    *FOR_USERS_EDITS,
    *("name", "data", "status", "seconds", "until", "nag_seconds", "on_event"),
}
"""The optional arguments that a product's user is offered.

The others concern other members, the host or the product's costs, or fit in a `request`.
"""


def schema_of(
    arguments: type[Input], described: Collection[str] | None = None, for_a_user: bool = False
) -> dict[str, Any]:
    """Build a tool's JSON Schema. It has no unions, since some model servers refuse them."""
    declared = arguments._declared_fields.items()
    fields = {name: field for name, field in declared if not hasattr(field, "is_for_operators")}
    if for_a_user:
        offered = FOR_USERS if described is None else FOR_USERS_EDITS
        fields = {
            name: field for name, field in fields.items() if field.required or name in offered
        }
    properties = {name: _property(field) for name, field in fields.items()}
    for name in properties.keys() - set(properties if described is None else described):
        properties[name].pop("description", None)
    return {
        "type": "object",
        "properties": properties,
        "required": [name for name, field in fields.items() if field.required],
        "additionalProperties": False,
    }


def read_arguments(arguments: type[Input], sent: object) -> Values:
    """Validate arguments, given as an object or as JSON text. Drop a model's placeholders."""
    if isinstance(sent, str):
        TooLarge.check(sent.encode(errors="replace"))
        sent = read_json(sent) if sent.strip() else None
    if sent is None:
        sent = {}
    if not isinstance(sent, Mapping):
        raise Invalid("Send the arguments as a JSON object.")
    named = {str(name).strip().lower().replace("-", "_"): value for name, value in sent.items()}
    if len(named) < len(sent):
        raise Invalid("One argument is given twice, in two spellings.")
    fields = arguments._declared_fields
    ids = [name for name, field in fields.items() if field.required and name.endswith("_id")]
    if ids:
        named = {ids[0] if name in OTHER_IDS else name: value for name, value in named.items()}
    meant = {n: v for n, v in named.items() if not _is_placeholder(fields.get(n), v, bool(ids))}
    return arguments.read(meant)


def _property(field: Any) -> dict[str, Any]:
    schema: dict[str, Any] = {"type": next(name for cls, name in TYPES if isinstance(field, cls))}
    if isinstance(field, serializers.ListField):
        schema["items"] = _property(field.child)
    if isinstance(field, serializers.ChoiceField):
        schema["enum"] = list(field.choices)
    return schema | ({"description": field.help_text} if field.help_text else {})


def _is_placeholder(field: Any, value: object, is_an_edit: bool) -> bool:
    if field is None or field.required:
        return False
    if isinstance(field, ExactJson):
        return value is None or (is_an_edit and value in ({}, ""))
    word = str(value).strip().lower()
    if word in ("0", "0.0") and not isinstance(field, serializers.BooleanField):
        return getattr(field, "min_value", None) != 0
    # In free text, "none" may be meant literally. Short fields take it for a placeholder.
    is_free_text = type(field) is Text and (field.max_length or 0) > 1000
    return word in ("[]", "{}") or value is None or (word in NOTHING and not is_free_text)

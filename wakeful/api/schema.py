"""Additions to the OpenAPI schema: error responses, request examples and authentication."""

from typing import Any

from drf_spectacular.extensions import OpenApiAuthenticationExtension
from drf_spectacular.openapi import AutoSchema
from drf_spectacular.utils import OpenApiResponse, extend_schema_serializer
from rest_framework import serializers
from rest_framework.authentication import BaseAuthentication

JSON = ["application/json"]
EXAMPLES = {
    "AgentInput": {"name": "helper", "pull": True, "autonomy": True},
    "AgentUpdate": {"autonomy": True},
    "ChannelInput": {"conversation": "general", "url": "ntfy://my-topic"},
    "ConversationInput": {"name": "ops"},
    "EventInput": {"name": "ci.done", "conversation": "general", "data": {"result": "red"}},
    "MessageInput": {"text": "Hello"},
    "PauseInput": {"until": "next Monday"},
    "PostponeInput": {"seconds": 1800},
    "PreviewInput": {"request": "every weekday at 9 check the backups"},
    "ReminderChanges": {"delay_seconds": 7200},
    "ReminderInput": {"message": "Check the PR", "delay_seconds": 3600},
    "ScheduleChanges": {"request": "at 10am"},
    "ScheduleInput": {"conversation": "general", "request": "every weekday at 9 check the backups"},
    "TimerChanges": {"text": "Coffee"},
    "TimerInput": {"conversation": "general", "text": "Tea", "after_seconds": 600},
}
"""Example requests. Without them `/docs` fills in every field, even mutually exclusive ones."""


@extend_schema_serializer(component_name="Error")
class ErrorSerializer(serializers.Serializer[None]):
    def get_fields(self) -> dict[str, Any]:
        # These can't be class attributes, since a serializer already has one called `fields`.
        sentences = serializers.ListField(child=serializers.CharField())
        return {
            "error": serializers.CharField(help_text="An error code, such as `invalid`."),
            "detail": serializers.CharField(help_text="What was wrong and what to send instead."),
            "fields": serializers.DictField(child=sentences, required=False),
        }


class Schema(AutoSchema):
    ERRORS = {
        "4XX": "The request was refused, and nothing was changed.",
        "503": "The database is temporarily unavailable.",
    }

    def _get_response_bodies(self, direction: Any = "response") -> Any:
        errors = {
            code: self._get_response_for_code(OpenApiResponse(ErrorSerializer, meaning), code, JSON)  # type: ignore[no-untyped-call]
            for code, meaning in self.ERRORS.items()
        }
        return errors | super()._get_response_bodies(direction)

    def _map_serializer(self, serializer: Any, direction: Any, *args: Any, **kwargs: Any) -> Any:
        schema = super()._map_serializer(serializer, direction, *args, **kwargs)  # type: ignore[no-untyped-call]
        if direction != "request":
            return schema
        example = EXAMPLES.get(type(serializer).__name__)
        return schema | {"additionalProperties": False} | ({"example": example} if example else {})


class BearerScheme(OpenApiAuthenticationExtension):  # type: ignore[no-untyped-call]
    target_class = BaseAuthentication
    match_subclasses = True
    priority = 1
    name = "bearer"

    def get_security_definition(self, auto_schema: AutoSchema) -> dict[str, str]:
        description = "A key from `wakeful key create`, a user's token, or a run's token."
        return {"type": "http", "scheme": "bearer", "description": description}

"""What the OpenAPI schema says of every route."""

from typing import Any

from drf_spectacular.extensions import OpenApiAuthenticationExtension
from drf_spectacular.openapi import AutoSchema
from drf_spectacular.utils import OpenApiResponse, extend_schema_serializer
from rest_framework import serializers
from rest_framework.authentication import BaseAuthentication


@extend_schema_serializer(component_name="Error")
class ErrorSerializer(serializers.Serializer[None]):
    def get_fields(self) -> dict[str, Any]:
        # Not declared as attributes: a serializer has a `fields` of its own.
        sentences = serializers.ListField(child=serializers.CharField())
        return {
            "error": serializers.CharField(help_text="A code, such as `invalid`."),
            "detail": serializers.CharField(help_text="What was wrong and what to send instead."),
            "fields": serializers.DictField(child=sentences, required=False),
        }


class Schema(AutoSchema):
    def get_response_serializers(self) -> Any:
        responses: Any = super().get_response_serializers()
        if not isinstance(responses, dict):
            responses = {204: None} if self.method == "DELETE" else {200: responses}
        return responses | {"4XX": OpenApiResponse(ErrorSerializer, "Refused; nothing changed.")}

    def _map_serializer(self, serializer: Any, direction: Any, *args: Any, **kwargs: Any) -> Any:
        schema = super()._map_serializer(serializer, direction, *args, **kwargs)  # type: ignore[no-untyped-call]
        return schema | {"additionalProperties": False} if direction == "request" else schema


class BearerScheme(OpenApiAuthenticationExtension):  # type: ignore[no-untyped-call]
    target_class = BaseAuthentication
    match_subclasses = True
    priority = 1
    name = "bearer"

    def get_security_definition(self, auto_schema: AutoSchema) -> dict[str, str]:
        description = "A key from `wakeful key create`, or an execution's token."
        return {"type": "http", "scheme": "bearer", "description": description}

"""What a product's backend does for each of its users."""

from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from wakeful.api.views import View
from wakeful.auth import keyed, rights
from wakeful.auth.authentication import caller_of
from wakeful.auth.keyed import Token
from wakeful.members.api.export import export
from wakeful.members.erasure import erase_user, find_user


class TokenSerializer(serializers.Serializer[Token]):
    token = serializers.CharField(help_text="A bearer value for REST and MCP.")
    conversation = serializers.CharField()
    expires_at = serializers.DateTimeField()


class TokenView(View):
    @extend_schema(
        summary="Make a token for one user",
        request=keyed.TokenInput,
        responses={201: TokenSerializer},
    )
    def post(self, request: Request, name: str) -> Response:
        """Needs the agent's lasting key. The token works in that user's conversation alone."""
        token = keyed.make_token(caller_of(request), name, request.data)
        return Response(TokenSerializer(token).data, 201)


class UserView(View):
    @extend_schema(summary="Erase a user, and end their tokens", responses={204: None})
    def delete(self, request: Request, name: str, key: str) -> Response:
        """Needs the agent's lasting key, or an operator's."""
        erase_user(caller_of(request), name, key)
        return Response(status=204)


class ExportView(View):
    @extend_schema(summary="Export all that is stored of a user", responses=OpenApiTypes.OBJECT)
    def get(self, request: Request, name: str, key: str) -> Response:
        """Needs the agent's lasting key, or an operator's."""
        (caller := caller_of(request)).require(rights.EXPORT_USER)
        return Response(export(find_user(caller, name, key)))

    @extend_schema(exclude=True)
    def delete(self, request: Request, name: str, key: str) -> Response:
        """A user's key may itself end in /export."""
        erase_user(caller_of(request), name, f"{key}/export")
        return Response(status=204)

"""The REST routes for agents, teams, the caller's profile and keys."""

from typing import Any

from django.db.models import QuerySet
from drf_spectacular.utils import extend_schema, extend_schema_view
from rest_framework import mixins, serializers
from rest_framework.request import Request
from rest_framework.response import Response

from wakeful.accounts import keys, principals
from wakeful.accounts.models import Agent, Key, Team
from wakeful.accounts.principals import ME, find_agent, find_team
from wakeful.accounts.serializers import (
    AgentSerializer,
    AgentWithSecretSerializer,
    KeySerializer,
    MeSerializer,
    NewKeySerializer,
    TeamSerializer,
)
from wakeful.api.inputs import Input, tidy_name
from wakeful.api.views import View, ViewSet
from wakeful.auth import rights
from wakeful.auth.authentication import IsOperator, caller_of
from wakeful.auth.keyed import set_zone
from wakeful.auth.views import CallerViewSet
from wakeful.db.ids import tidy_id
from wakeful.errors import NotFound, OverLimit
from wakeful.members import agents
from wakeful.members.removal import remove_principal

MOST_KEYS = 100


@extend_schema_view(
    list=extend_schema(summary="List the agents"), retrieve=extend_schema(summary="Show an agent")
)
class AgentViewSet(mixins.ListModelMixin, mixins.RetrieveModelMixin, ViewSet[Agent]):
    """For operators. An agent's lasting key can only set that agent's `user_daily_budget_usd`."""

    permission_classes = [IsOperator]
    serializer_class = AgentSerializer
    lookup_field = "name"

    def check_permissions(self, request: Request) -> None:
        if not self._is_a_backends_change():
            super().check_permissions(request)

    def _is_a_backends_change(self) -> bool:
        caller, request = caller_of(self.request), self.request
        if not (self.action == "partial_update" and caller and caller.may(rights.ACT_FOR_USERS)):
            return False
        is_its_own = tidy_name(self.kwargs["name"]) in (ME, caller.principal.name)
        fields = list(request.data) if is_its_own and isinstance(request.data, dict) else []
        return fields == ["user_daily_budget_usd"]

    def get_queryset(self) -> QuerySet[Agent]:
        return Agent.objects.active()

    def get_object(self) -> Agent:
        return caller_of(self.request).agent or find_agent(self.kwargs["name"])

    @extend_schema(
        summary="Add an agent",
        request=agents.AgentInput,
        responses={201: AgentWithSecretSerializer},
    )
    def create(self, request: Request) -> Response:
        return Response(self._shown(agents.add_agent(request.data)), 201)

    @extend_schema(
        summary="Change an agent", request=agents.AgentUpdate, responses=AgentWithSecretSerializer
    )
    def partial_update(self, request: Request, name: str) -> Response:
        return Response(self._shown(agents.update_agent(self.get_object(), request.data)))

    @extend_schema(summary="Remove an agent, cancel its reminders and runs, and revoke its keys")
    def destroy(self, request: Request, name: str) -> Response:
        remove_principal(self.get_object())
        return Response(status=204)

    def _shown(self, agent: Agent) -> Any:
        serializer = AgentWithSecretSerializer if agent.shows_its_secret else AgentSerializer
        return serializer(agent).data


@extend_schema_view(
    list=extend_schema(summary="List the teams"),
    retrieve=extend_schema(summary="Show a team"),
    destroy=extend_schema(summary="Remove a team, keeping its agents"),
)
class TeamViewSet(
    mixins.ListModelMixin,
    mixins.RetrieveModelMixin,
    mixins.DestroyModelMixin,
    ViewSet[Team],
):
    """For operators."""

    permission_classes = [IsOperator]
    queryset = Team.objects.select_related("coordinator").prefetch_related("members")
    serializer_class = TeamSerializer
    lookup_field = "name"

    def get_object(self) -> Team:
        return find_team(self.kwargs["name"])

    def perform_destroy(self, instance: Team) -> None:
        agents.remove_team(instance)

    @extend_schema(summary="Add a team", request=agents.TeamInput, responses={201: TeamSerializer})
    def create(self, request: Request) -> Response:
        return Response(TeamSerializer(agents.add_team(request.data)).data, 201)

    @extend_schema(summary="Change a team", request=agents.TeamChanges)
    def partial_update(self, request: Request, name: str) -> Response:
        return Response(TeamSerializer(agents.update_team(self.get_object(), request.data)).data)


class MeView(View):
    @extend_schema(summary="Show the authenticated caller", responses=MeSerializer)
    def get(self, request: Request) -> Response:
        caller = caller_of(request)
        shown = dict(MeSerializer(caller.principal).data, read_only=caller.read_only)
        if caller.keyed:
            shown["timezone"] = caller.keyed.timezone or caller.usual_zone_name
        return Response(shown)

    @extend_schema(
        summary="Set your time zone", request=principals.ProfileInput, responses=MeSerializer
    )
    def patch(self, request: Request) -> Response:
        """In a keyed conversation, this sets the time zone of that conversation's user."""
        caller = caller_of(request)
        caller.require(rights.SET_ZONE)
        if here := caller.keyed:
            zone = principals.ProfileInput.read(request.data).get("timezone", here.timezone)
            set_zone(caller, here, zone)
        else:
            principals.update_profile(caller.principal, request.data)
        return self.get(request)


class KeyInput(Input):
    read_only = serializers.BooleanField(  # type: ignore[assignment]
        default=False, help_text="If true, the key can read but not change anything."
    )


class KeyViewSet(CallerViewSet[Key]):
    """People manage their own keys here."""

    queryset = Key.objects.none()
    serializer_class = KeySerializer

    def get_queryset(self) -> QuerySet[Key]:
        self.caller.require(rights.HOLD_KEYS)
        return Key.objects.usable().filter(principal=self.caller.principal)

    @extend_schema(summary="List your keys")
    def list(self, request: Request, *args: Any, **kwargs: Any) -> Response:
        return super().list(request)

    @extend_schema(summary="Create a key", request=KeyInput, responses={201: NewKeySerializer})
    def create(self, request: Request) -> Response:
        if self.get_queryset().count() >= MOST_KEYS:
            raise OverLimit(f"You have {MOST_KEYS} keys, the most allowed. Revoke one.")
        secret = keys.create_key(self.caller.principal, **KeyInput.read(request.data))
        return Response(
            NewKeySerializer(keys.find_key(secret), context={"secret": secret}).data, 201
        )

    @extend_schema(summary="Revoke a key")
    def destroy(self, request: Request, id: str) -> Response:
        key = self.get_queryset().filter(prefix=tidy_id(id)[: keys.PREFIX_LENGTH]).first()
        if not key:
            raise NotFound("You have no key that begins like that.")
        keys.revoke_key(key)
        return Response(status=204)

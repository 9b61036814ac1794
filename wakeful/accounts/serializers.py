"""How REST shows agents, teams, keys and the caller."""

from typing import Any

from rest_framework import serializers

from wakeful.accounts.models import Agent, Key, PermissionMode, Principal, Team
from wakeful.api.outputs import MaskedField, RowSerializer, name_of, strings
from wakeful.db import clock


class AgentSerializer(RowSerializer[Agent]):
    builtin_tools = strings()
    roots = strings()
    webhook_url = MaskedField()
    instructions = MaskedField()
    model = name_of(null=True)
    defaults = serializers.SerializerMethodField()
    warnings = serializers.SerializerMethodField()
    permission_mode = serializers.ChoiceField(
        PermissionMode.choices, allow_blank=True, help_text="Blank uses the workspace's mode."
    )

    class Meta:
        model = Agent
        fields = [
            *("name", "runner", "webhook_url", "model", "instructions", "autonomy"),
            *("builtin_tools", "permission_mode", "private", "daily_budget_usd", "max_chain_depth"),
            *("capacity", "timeout_seconds", "max_attempts", "roots", "limited_until"),
            *("down_since", "input_price", "output_price"),
            *("pull", "worker_seen_at", "max_pending", "user_daily_budget_usd"),
            *("defaults", "warnings", "created_at"),
        ]

    def get_defaults(self, agent: Agent) -> dict[str, Any]:
        return agent.defaults or {}

    def get_warnings(self, agent: Agent) -> list[str]:
        return agent.warnings(clock.now())


class AgentWithSecretSerializer(AgentSerializer):
    webhook_secret = serializers.CharField(
        required=False,
        help_text="The signing secret. Returned only when it is first created or rotated.",
    )

    class Meta(AgentSerializer.Meta):
        fields = [*AgentSerializer.Meta.fields, "webhook_secret"]


class TeamSerializer(RowSerializer[Team]):
    coordinator = name_of()
    members = name_of(many=True)

    class Meta:
        model = Team
        fields = ["name", "coordinator", "members"]


class MeSerializer(RowSerializer[Principal]):
    operator = serializers.BooleanField(source="is_operator")
    timezone = serializers.CharField(source="zone_name")

    class Meta:
        model = Principal
        fields = ["name", "is_agent", "operator", "read_only", "timezone"]


class KeySerializer(RowSerializer[Key]):
    id = serializers.CharField(source="prefix", help_text="The first characters of the key.")

    class Meta:
        model = Key
        fields = ["id", "read_only", "created_at"]


class NewKeySerializer(KeySerializer):
    key = serializers.SerializerMethodField(
        help_text="The key itself, shown only in this response."
    )

    class Meta(KeySerializer.Meta):
        fields = [*KeySerializer.Meta.fields, "key"]

    def get_key(self, key: Key) -> str:
        return str(self.context["secret"])

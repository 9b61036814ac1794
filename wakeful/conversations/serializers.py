from typing import Any, cast, get_type_hints

from drf_spectacular.plumbing import resolve_type_hint
from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from wakeful.api.outputs import RowSerializer, name_of, strings
from wakeful.conversations.keyed import Token
from wakeful.conversations.models import Conversation, Execution, Message
from wakeful.db import clock
from wakeful.runners.brief import Brief
from wakeful.timing import find_zone
from wakeful.words import in_words


class ConversationSerializer(RowSerializer[Conversation]):
    members = name_of(many=True)
    lead = name_of(null=True)
    home_of = name_of(null=True)

    class Meta:
        model = Conversation
        fields = ["id", "name", "members", "lead", "home_of", "directory", "key", "created_at"]


class MessageSerializer(RowSerializer[Message]):
    author = serializers.CharField(source="author_name", help_text="`wakeful` for a notice.")
    mentions = strings()
    wakeup = serializers.CharField(source="wakeup_id", allow_null=True)
    origin = serializers.CharField(
        help_text="`chat`, `command`, `reply`, `notice`, or a kind of wake-up."
    )

    class Meta:
        model = Message
        fields = [
            *("id", "conversation", "author", "text", "thread", "mentions"),
            *("origin", "wakeup", "scheduled_for", "created_at"),
        ]


class ExecutionSerializer(RowSerializer[Execution]):
    agent = name_of()
    thread = serializers.CharField(source="thread_id", allow_null=True)
    message = serializers.CharField(source="message.text")
    message_id = serializers.CharField(help_text="Of the message that it answers.")
    wakeup = serializers.CharField(source="wakeup_id", allow_null=True)
    scheduled_for = serializers.DateTimeField(source="message.scheduled_for", allow_null=True)
    allowed_tools = strings(allow_null=True)
    timeout_seconds = serializers.IntegerField(source="time_limit")
    notes = serializers.SerializerMethodField(help_text="Such as a tool that it was denied.")
    resume_command = serializers.CharField(
        allow_null=True, help_text="Goes on with its session in a terminal."
    )

    class Meta:
        model = Execution
        fields = [
            *("id", "agent", "status", "triggered_by", "wakeup", "scheduled_for"),
            *("conversation", "conversation_key", "thread"),
            *("message", "model", "timeout_seconds", "allowed_tools"),
            *("message_id", "history_limit", "silent", "retries"),
            *("directory", "session", "resume_command", "notes"),
            *("attempt", "reply", "error", "team", "cost_usd", "input_tokens", "output_tokens"),
            *("created_at", "started_at", "finished_at"),
        ]

    def get_notes(self, execution: Execution) -> list[str]:
        notes, until = execution.notes or [], execution.agent.limited_until
        is_next_in_line = execution.status == Execution.Status.QUEUED and not execution.limited
        if until and until > clock.now() and is_next_in_line:
            time = in_words(until, find_zone(execution.timezone))
            return [*notes, f"It waits for its agent's usage limit until {time}."]
        warning = is_next_in_line and execution.agent.worker_warning(clock.now())
        return [*notes, warning] if warning else notes


class TokenSerializer(serializers.Serializer[Token]):
    token = serializers.CharField(help_text="A bearer value for REST and MCP.")
    conversation = serializers.CharField()
    expires_at = serializers.DateTimeField()


class BriefSerializer(serializers.Serializer[Brief]):
    """What an agent is told: a webhook's body."""

    def get_fields(self) -> dict[str, Any]:
        fields: dict[str, Any] = {}
        for name, hint in get_type_hints(Brief).items():
            schema = {} if hint is Any else resolve_type_hint(hint)  # type: ignore[no-untyped-call]
            fields[name] = extend_schema_field(schema)(cast(Any, serializers.JSONField()))
        return fields

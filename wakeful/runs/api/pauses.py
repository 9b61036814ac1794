"""/api/pause and /api/resume."""

from typing import Any

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from wakeful.api.outputs import RowSerializer, name_of
from wakeful.api.views import View
from wakeful.auth.authentication import caller_of
from wakeful.conversations.models import Execution, GeneralPause
from wakeful.runs import pausing
from wakeful.timing import find_zone
from wakeful.wakeups.models import Wakeup


class GeneralPauseSerializer(RowSerializer[GeneralPause]):
    paused_by = serializers.SerializerMethodField()
    description = serializers.SerializerMethodField()

    class Meta:
        model = GeneralPause
        fields = ["conversation", "paused_by", "began_at", "until", "snapshot_at", "description"]

    def get_paused_by(self, pause: GeneralPause) -> str | None:
        """Who paused. Null for agents, which may be speaking to a product's user."""
        is_a_person = not caller_of(self.context["request"]).agent
        return pause.paused_by.name if pause.paused_by and is_a_person else None

    def get_description(self, pause: GeneralPause) -> str:
        zone = find_zone(caller_of(self.context["request"]).zone_name)
        return pause.in_words(zone, says_who=bool(self.get_paused_by(pause)))


class OverdueSerializer(RowSerializer[Wakeup]):
    fire_at = serializers.DateTimeField(source="due_at")

    class Meta:
        model = Wakeup
        fields = ["id", "kind", "name", "text", "conversation", "fire_at"]


class UnfinishedSerializer(RowSerializer[Execution]):
    agent = name_of()
    wakeup = serializers.CharField(source="wakeup_id", allow_null=True)
    text = serializers.CharField(source="message.task")

    class Meta:
        model = Execution
        fields = ["id", "agent", "wakeup", "text", "conversation", "created_at"]


class BacklogSerializer(serializers.Serializer[pausing.Backlog]):
    """The wake-ups and runs that the pause held up. Each list has at most 200."""

    pause = GeneralPauseSerializer(
        allow_null=True, help_text="The pause before this request. Null if nothing was paused."
    )
    overdue = OverdueSerializer(many=True)
    overdue_count = serializers.IntegerField()
    unfinished = UnfinishedSerializer(many=True)
    unfinished_count = serializers.IntegerField()
    description = serializers.CharField(source="in_words")
    warnings = serializers.SerializerMethodField()

    def get_warnings(self, backlog: pausing.Backlog) -> list[str]:
        return [pausing.REVOKED_KEYS] if backlog.pause and backlog.pause.snapshot_at else []


class PauseView(View):
    @extend_schema(
        summary="List workspace and conversation pauses",
        responses=GeneralPauseSerializer(many=True),
    )
    def get(self, request: Request) -> Response:
        pauses: Any = pausing.pauses_seen_by(caller_of(request))
        return Response(
            GeneralPauseSerializer(pauses, many=True, context={"request": request}).data
        )

    @extend_schema(
        summary="Pause everything", request=pausing.PauseAllInput, responses=GeneralPauseSerializer
    )
    def post(self, request: Request) -> Response:
        """People can pause their own conversations. Only operators can pause the workspace."""
        pause = pausing.pause_all(caller_of(request), request.data)
        return Response(GeneralPauseSerializer(pause, context={"request": request}).data)


class ResumeView(View):
    @extend_schema(
        summary="Resume everything", request=pausing.ResumeAllInput, responses=BacklogSerializer
    )
    def post(self, request: Request) -> Response:
        """Wake-ups that were paused individually stay paused."""
        backlog = pausing.resume_all(caller_of(request), request.data)
        return Response(BacklogSerializer(backlog, context={"request": request}).data)

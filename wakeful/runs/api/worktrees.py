"""/api/worktrees."""

from typing import Any

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from wakeful.api.views import View
from wakeful.auth.authentication import caller_of
from wakeful.runs.worktrees import has_work, worktrees_seen_by


class WorktreeSerializer(serializers.Serializer[Any]):
    path = serializers.CharField()
    branch = serializers.CharField()
    repository = serializers.CharField()
    conversation = serializers.CharField(source="conversation_id", allow_null=True)
    wakeup = serializers.CharField(source="wakeup_id", allow_null=True)
    created_at = serializers.DateTimeField()


class WorktreesView(View):
    @extend_schema(
        summary="List the worktrees that have work in them", responses=WorktreeSerializer(many=True)
    )
    def get(self, request: Request) -> Response:
        """An operator sees all of them, and anyone else those of their conversations."""
        rows = worktrees_seen_by(caller_of(request))
        return Response(WorktreeSerializer(filter(has_work, rows), many=True).data)

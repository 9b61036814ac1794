from django.db.models import QuerySet
from drf_spectacular.utils import OpenApiParameter, extend_schema, extend_schema_view
from rest_framework import mixins
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from wakeful.api.inputs import Input
from wakeful.api.views import strict
from wakeful.conversations.auth.views import CallerViewSet
from wakeful.conversations.filters import ExecutionFilter, MessageFilter
from wakeful.conversations.models import Conversation, Execution, Message
from wakeful.conversations.serializers import (
    ConversationSerializer,
    ExecutionSerializer,
    MessageSerializer,
)
from wakeful.wakeups.access import find_execution, visible_to
from wakeful.workspace import folders, membership, runs
from wakeful.workspace.chat import MessageInput, send_message
from wakeful.workspace.completion import ResultInput, complete, read_result


@extend_schema_view(
    list=extend_schema(summary="List your conversations"),
    retrieve=extend_schema(summary="Show a conversation"),
)
class ConversationViewSet(mixins.RetrieveModelMixin, CallerViewSet[Conversation]):
    """`id` may also be a name that only one of your conversations has."""

    queryset = Conversation.objects.none()
    serializer_class = ConversationSerializer

    def get_queryset(self) -> QuerySet[Conversation]:
        mine = self.caller.conversations()
        return mine.select_related("lead", "home_of").prefetch_related("members")

    def get_object(self) -> Conversation:
        return self.caller.conversations().find(self.kwargs["id"])

    @extend_schema(
        summary="Create a conversation",
        request=membership.ConversationInput,
        responses={201: ConversationSerializer},
    )
    def create(self, request: Request) -> Response:
        return self.shown(membership.create_conversation(self.caller, request.data), 201)

    @extend_schema(exclude=True)
    def folder(self, request: Request) -> Response:
        return self.shown(folders.open_folder(self.caller, request.data))

    @extend_schema(summary="Rename it or change its lead", request=membership.ConversationChanges)
    def partial_update(self, request: Request, id: str) -> Response:
        conversation = self.get_object()
        return self.shown(membership.update_conversation(self.caller, conversation, request.data))

    @extend_schema(summary="End a conversation, with its timers and executions")
    def destroy(self, request: Request, id: str) -> Response:
        membership.delete_conversation(self.caller, self.get_object())
        return Response(status=204)

    @extend_schema(
        summary="Add a member",
        request=membership.MemberInput,
        responses={201: ConversationSerializer},
    )
    @action(["POST"], detail=True)
    def members(self, request: Request, id: str) -> Response:
        conversation = self.get_object()
        membership.add_member(self.caller, conversation, request.data)
        return self.shown(conversation, 201)

    @extend_schema(summary="Remove a member, or leave")
    @action(["DELETE"], detail=True, url_path="members/<str:name>")
    def member(self, request: Request, id: str, name: str) -> Response:
        membership.remove_member(self.caller, self.get_object(), name)
        return Response(status=204)


@extend_schema(parameters=[OpenApiParameter("id", str, "path", description="The conversation.")])
@extend_schema_view(list=extend_schema(summary="List messages, oldest first"))
class MessageViewSet(CallerViewSet[Message]):
    """Threads are listed with the rest."""

    queryset = Message.objects.none()
    serializer_class = MessageSerializer
    filterset_class = MessageFilter

    @property
    def conversation(self) -> Conversation:
        return self.caller.conversations().find(self.kwargs["id"])

    def get_queryset(self) -> QuerySet[Message]:
        return self.conversation.messages.filter(silent=False).select_related("author")

    @extend_schema(
        summary="Say something", request=MessageInput, responses={201: MessageSerializer}
    )
    def create(self, request: Request, id: str) -> Response:
        """A person's `/stop` ends the discussion and its executions. `!help` lists the commands."""
        return self.shown(send_message(self.caller, self.conversation, request.data), 201)


@extend_schema_view(
    list=extend_schema(summary="List executions, newest first"),
    retrieve=extend_schema(summary="Show an execution"),
)
class ExecutionViewSet(mixins.RetrieveModelMixin, CallerViewSet[Execution]):
    """People see those of their conversations, an agent its own, an operator all."""

    queryset = Execution.objects.none()
    serializer_class = ExecutionSerializer
    filterset_class = ExecutionFilter

    def get_queryset(self) -> QuerySet[Execution]:
        return visible_to(self.caller, Execution).select_related("agent", "message", "requester")

    def get_object(self) -> Execution:
        return find_execution(self.caller, self.kwargs["id"])

    @extend_schema(summary="Run it again", request=None)
    @action(["POST"], detail=True)
    @strict
    def retry(self, request: Request, id: str) -> Response:
        """For people in its conversation, if it failed or was cancelled. 409 once its wake-up is
        cancelled.
        """
        Input.read(request.data)
        return self.shown(runs.retry(self.caller, self.get_object()))

    @extend_schema(summary="Stop it", request=None)
    @action(["POST"], detail=True)
    @strict
    def cancel(self, request: Request, id: str) -> Response:
        """For people in its conversation. Its wake-up goes on. 409 once it has a result."""
        Input.read(request.data)
        return self.shown(runs.cancel(self.caller, self.get_object()))

    @extend_schema(summary="Bring the result after a 202", request=ResultInput)
    @action(["POST"], detail=True)
    def complete(self, request: Request, id: str) -> Response:
        """409 if the attempt has timed out, been stopped, or been completed already."""
        execution = self.get_object()
        outcome = read_result(request.body, request.content_type)
        return self.shown(complete(self.caller, execution, outcome))

"""The REST routes for conversations, their members and their messages."""

from django.db.models import Q, QuerySet
from django_filters import rest_framework as filters
from drf_spectacular.utils import OpenApiParameter, extend_schema, extend_schema_view
from rest_framework import mixins, serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from wakeful.api.outputs import RowSerializer, name_of, strings
from wakeful.auth.views import CallerViewSet
from wakeful.conversations.models import Conversation, Message
from wakeful.conversations.posting import settled_up_to
from wakeful.db.ids import tidy_id
from wakeful.members import folders, membership
from wakeful.members.chat import MessageInput, send_message


class ConversationSerializer(RowSerializer[Conversation]):
    members = name_of(many=True)
    lead = name_of(null=True)
    home_of = name_of(null=True)

    class Meta:
        model = Conversation
        fields = ["id", "name", "members", "lead", "home_of", "directory", "key", "created_at"]


class MessageSerializer(RowSerializer[Message]):
    author = serializers.CharField(
        source="author_name", help_text="The author's name, or `wakeful` for a notice."
    )
    mentions = strings()
    wakeup = serializers.CharField(source="wakeup_id", allow_null=True)
    origin = serializers.CharField(
        help_text="The message's source: `chat`, `command`, `reply`, `notice` or a wake-up kind."
    )

    class Meta:
        model = Message
        fields = [
            *("id", "conversation", "author", "text", "thread", "mentions"),
            *("origin", "wakeup", "scheduled_for", "created_at"),
        ]


class MessageFilter(filters.FilterSet):  # type: ignore[misc]
    thread = filters.CharFilter(
        method="in_thread", help_text="Only this root message and the replies in its thread."
    )
    after = filters.CharFilter("id", "gt", help_text="Only messages after the one with this id.")

    def in_thread(self, rows: QuerySet[Message], name: str, root: str) -> QuerySet[Message]:
        return rows.filter(Q(thread=tidy_id(root)) | Q(pk=tidy_id(root)))


@extend_schema_view(
    list=extend_schema(summary="List your conversations"),
    retrieve=extend_schema(summary="Show a conversation"),
)
class ConversationViewSet(mixins.RetrieveModelMixin, CallerViewSet[Conversation]):
    """`id` may also be a conversation's name, if it is unique among yours."""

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

    @extend_schema(
        summary="Rename a conversation or change its lead", request=membership.ConversationChanges
    )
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


@extend_schema(
    parameters=[OpenApiParameter("id", str, "path", description="The conversation's id or name.")]
)
@extend_schema_view(list=extend_schema(summary="List messages, oldest first"))
class MessageViewSet(CallerViewSet[Message]):
    """The list includes replies in threads."""

    queryset = Message.objects.none()
    serializer_class = MessageSerializer
    filterset_class = MessageFilter

    @property
    def conversation(self) -> Conversation:
        return self.caller.conversations().find(self.kwargs["id"])

    def get_queryset(self) -> QuerySet[Message]:
        here = self.conversation
        settled = here.messages.filter(silent=False, pk__lte=settled_up_to(here.id))
        return settled.select_related("author")

    @extend_schema(
        summary="Post a message", request=MessageInput, responses={201: MessageSerializer}
    )
    def create(self, request: Request, id: str) -> Response:
        """A person's `/stop` ends the discussion and its executions. `!help` lists the commands."""
        return self.shown(send_message(self.caller, self.conversation, request.data), 201)

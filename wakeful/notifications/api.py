"""The REST routes for channels."""

from drf_spectacular.utils import extend_schema, extend_schema_view
from rest_framework import mixins, serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from wakeful.api.outputs import RowSerializer
from wakeful.api.schema import ErrorSerializer
from wakeful.api.views import ViewSet
from wakeful.auth.authentication import IsOperator
from wakeful.notifications.channels import ChannelInput, add_channel, remove_channel, try_channel
from wakeful.notifications.models import Channel


class ChannelSerializer(RowSerializer[Channel]):
    person = serializers.SerializerMethodField(
        help_text="The person whose alerts go here. Empty for a conversation's channel."
    )
    conversation = serializers.CharField(source="conversation_id", allow_null=True)
    service = serializers.CharField(help_text="The scheme of the channel's URL, such as `ntfy`.")

    class Meta:
        model = Channel
        fields = [
            *("id", "person", "conversation", "service"),
            *("failures", "failing_since", "last_sent_at"),
        ]

    def get_person(self, channel: Channel) -> str:
        return channel.person.name if channel.person else ""


@extend_schema_view(
    list=extend_schema(summary="List the alert channels"),
    destroy=extend_schema(summary="Remove an alert channel"),
)
class ChannelViewSet(mixins.ListModelMixin, mixins.DestroyModelMixin, ViewSet[Channel]):
    """For operators."""

    permission_classes = [IsOperator]
    queryset = Channel.objects.select_related("person")
    serializer_class = ChannelSerializer

    def perform_destroy(self, instance: Channel) -> None:
        remove_channel(instance)

    @extend_schema(
        summary="Add an alert channel", request=ChannelInput, responses={201: ChannelSerializer}
    )
    def create(self, request: Request) -> Response:
        return self.shown(add_channel(request.data), 201)

    @extend_schema(
        summary="Send a test message to a channel",
        request=None,
        responses={200: ChannelSerializer, 502: ErrorSerializer},
    )
    @action(["POST"], detail=True)
    def test(self, request: Request, pk: str) -> Response:
        return self.shown(try_channel(self.get_object()))

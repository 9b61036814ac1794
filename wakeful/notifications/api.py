from drf_spectacular.utils import extend_schema, extend_schema_view
from rest_framework import mixins, serializers
from rest_framework.request import Request
from rest_framework.response import Response

from wakeful.api.outputs import RowSerializer, name_of
from wakeful.api.views import IsOperator, ViewSet
from wakeful.notifications.channels import ChannelInput, add_channel
from wakeful.notifications.models import Channel


class ChannelSerializer(RowSerializer[Channel]):
    person = name_of()
    service = serializers.CharField(help_text="The scheme of its URL.")

    class Meta:
        model = Channel
        fields = ["id", "person", "service"]


@extend_schema_view(
    list=extend_schema(summary="List the ways in which people are notified"),
    destroy=extend_schema(summary="Remove one"),
)
class ChannelViewSet(mixins.ListModelMixin, mixins.DestroyModelMixin, ViewSet[Channel]):
    """For operators."""

    permission_classes = [IsOperator]
    queryset = Channel.objects.select_related("person")
    serializer_class = ChannelSerializer

    @extend_schema(summary="Add one", request=ChannelInput, responses={201: ChannelSerializer})
    def create(self, request: Request) -> Response:
        return Response(ChannelSerializer(add_channel(request.data)).data, 201)

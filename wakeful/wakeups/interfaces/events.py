"""The REST routes /api/events and /api/sources, and the sources' webhooks under /hooks."""

from typing import Any

from django.db.models import Case, F, QuerySet, TextField, When
from django.http import HttpRequest
from django_filters import rest_framework as filters
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from wakeful.api.outputs import RowSerializer
from wakeful.api.views import View, ViewSet
from wakeful.auth.authentication import IsOperator, caller_of
from wakeful.auth.keyed import placed_by_key, with_key_field
from wakeful.auth.views import ByConversation, CallerViewSet
from wakeful.db.ids import tidy_id
from wakeful.errors import NotFound, quote
from wakeful.events import LARGEST_DELIVERY, sources
from wakeful.events.models import Event, Source
from wakeful.wakeups.access import events_heard_by
from wakeful.wakeups.interfaces.serializers import EventSerializer, shown_event
from wakeful.wakeups.operations import emit

LARGEST_LISTED = 64 * 1024


class EventFilter(ByConversation):
    name = filters.CharFilter(method="named", help_text="Filter by name, ignoring case.")

    def in_conversation(self, rows: QuerySet[Any], name: str, reference: str) -> QuerySet[Any]:
        return rows.filter(conversations=caller_of(self.request).conversations().find(reference))

    def with_key(self, rows: QuerySet[Any], name: str, key: str) -> QuerySet[Any]:
        return rows.filter(
            conversations__in=caller_of(self.request).conversations().filter(key=key)
        )

    def named(self, rows: QuerySet[Event], name: str, wanted: str) -> QuerySet[Event]:
        return rows.filter(name=wanted.strip().lower())


class EventViewSet(CallerViewSet[Event]):
    """The events that the caller's conversations have received."""

    queryset = Event.objects.none()
    serializer_class = EventSerializer
    filterset_class = EventFilter

    def get_queryset(self) -> QuerySet[Event]:
        return events_heard_by(self.caller).select_related("source", "author")

    @extend_schema(summary="List events, newest first, with the wake-ups that they matched")
    def list(self, request: Request, *args: Any, **kwargs: Any) -> Response:
        short = Case(When(size__lte=LARGEST_LISTED, then=F("body")), output_field=TextField())
        events = self.get_queryset().defer("body").annotate(short=short)
        page: Any = self.paginate_queryset(self.filter_queryset(events))
        for event in page:
            event.body = event.short or "null"
        shown = EventSerializer(page, many=True, context={"caller": self.caller})
        return self.get_paginated_response(shown.data)

    @extend_schema(summary="Show an event, with all of its data")
    def retrieve(self, request: Request, id: str) -> Response:
        event = self.get_queryset().filter(pk=tidy_id(id)).first()
        if not event:
            raise NotFound(f"There is no event {quote(id)}.")
        return Response(shown_event(self.caller, event))

    @extend_schema(
        summary="Send an event",
        request=with_key_field(emit.EventInput),
        responses={202: EventSerializer},
    )
    def create(self, request: Request) -> Response:
        """The event is stored before the response. Repeating an `id` returns the first event."""
        sent = emit.emit(*placed_by_key(self.caller, request.data))
        return Response(shown_event(self.caller, sent.event), 202)


class SourceSerializer(RowSerializer[Source]):
    conversations = serializers.PrimaryKeyRelatedField[Any](many=True, read_only=True)

    class Meta:
        model = Source
        fields = ["name", "kind", "conversations", "created_at"]


class NewSourceSerializer(SourceSerializer):
    url = serializers.SerializerMethodField(
        help_text="The secret URL to send events to, shown only in this response."
    )
    secret = serializers.SerializerMethodField(
        help_text="The secret that authenticates deliveries. Null for a plain source."
    )

    class Meta(SourceSerializer.Meta):
        fields = [*SourceSerializer.Meta.fields, "url", "secret"]

    def get_url(self, source: Source) -> str:
        return str(self.context["url"])

    def get_secret(self, source: Source) -> str | None:
        return source.secret or None


class SourceViewSet(ViewSet[Source]):
    """For operators."""

    permission_classes = [IsOperator]
    queryset = Source.objects.prefetch_related("conversations")
    serializer_class = SourceSerializer
    lookup_field = "name"

    @extend_schema(summary="List the sources of events")
    def list(self, request: Request) -> Response:
        page = self.paginate_queryset(self.get_queryset())
        return self.get_paginated_response(SourceSerializer(page, many=True).data)

    @extend_schema(
        summary="Add a source", request=sources.SourceInput, responses={201: NewSourceSerializer}
    )
    def create(self, request: Request) -> Response:
        source, url = sources.add_source(request.data)
        return Response(NewSourceSerializer(source, context={"url": url}).data, 201)

    @extend_schema(
        summary="Change which conversations receive a source's events",
        request=sources.SourceChanges,
    )
    def partial_update(self, request: Request, name: str) -> Response:
        return self.shown(sources.update_source(sources.find_source(name), request.data))

    @extend_schema(summary="Remove a source and disable its URL")
    def destroy(self, request: Request, name: str) -> Response:
        sources.find_source(name).delete()
        return Response(status=204)


@extend_schema(exclude=True)
class HookView(View):
    authentication_classes = ()
    permission_classes = ()

    def options(self, request: HttpRequest, *args: Any, **kwargs: Any) -> Response:
        """Check the token. The ASGI front door calls this before it reads a delivery's body."""
        sources.source_at(kwargs["token"])
        return Response(status=204)

    def post(self, request: Request, token: str) -> Response:
        # `request.body` has the size limit of a form. The front door enforces a delivery's limit.
        body = request.stream.read(LARGEST_DELIVERY) if request.stream else b""
        received = emit.receive(token, request.headers, body)
        if not received:
            return Response({"detail": "The address and the secret are right."})
        event, is_new = received
        return Response({"id": event.id, "name": event.name, "repeat": not is_new}, 202)

from typing import Any

from django.contrib import admin, messages
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse

from wakeful.api.admin import OperationAdmin, OperationForm, ReadOnlyAdmin, act_for_good
from wakeful.events.models import Event, Source
from wakeful.events.sources import add_source, update_source


class SourceForm(OperationForm):
    def perform(self, data: dict[str, Any]) -> Source:
        join = [each.id for each in data.pop("conversations")]
        if self.instance.pk:
            leave = self.instance.conversations.open().exclude(pk__in=join)
            return update_source(self.instance, {"join": join, "leave": [c.id for c in leave]})
        source, url = add_source(data | {"join": join})
        signed = f" Its secret is {source.secret}" if source.secret else ""
        messages.warning(self.request, f"Shown this once: its address is {url}{signed}")
        return source


@admin.register(Source)
class SourceAdmin(OperationAdmin):
    form = SourceForm
    fields = ["name", "kind", "conversations"]
    list_display = ["name", "kind", "created_at"]
    autocomplete_fields = ["conversations"]
    search_fields = ["name"]
    actions = ["remove"]

    def get_readonly_fields(self, request: HttpRequest, obj: Any = None) -> list[str]:
        return ["name", "kind"] if obj else []

    @admin.action(description="Remove")
    def remove(self, request: HttpRequest, rows: QuerySet[Source]) -> HttpResponse | None:
        return act_for_good(request, rows, Source.delete, "Removed")


@admin.register(Event)
class EventAdmin(ReadOnlyAdmin):
    list_display = ["id", "name", "source", "received_at"]
    list_select_related = ["source"]
    search_fields = ["name__exact", "id__exact"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Event]:
        return super().get_queryset(request).defer("body")

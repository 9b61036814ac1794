"""The admin's sections for runs, their worktrees, and general pauses."""

from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse

from wakeful.api.admin import ReadOnlyAdmin, act_for_good, act_on
from wakeful.auth.authentication import signed_in
from wakeful.conversations.models import Execution, GeneralPause, Worktree
from wakeful.runs import control
from wakeful.wakeups.waits import with_waits


@admin.register(Worktree)
class WorktreeAdmin(ReadOnlyAdmin):
    list_display = ["branch", "path", "repository", "created_at"]


@admin.register(Execution)
class ExecutionAdmin(ReadOnlyAdmin):
    list_display = ["created_at", "agent", "conversation", "user_key", "status", "waits"]
    list_select_related = ["agent", "conversation"]
    list_filter = ["status", "silent"]
    search_fields = ["id__exact", "agent__name__exact"]
    its_conversation = "conversation__"
    actions = ["retry", "cancel"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Execution]:
        return with_waits(super().get_queryset(request))

    @admin.display(description="waiting for")
    def waits(self, run: Execution) -> str | None:
        return run.waiting_for

    @admin.action(description="Retry")
    def retry(self, request: HttpRequest, rows: QuerySet[Execution]) -> None:
        manager = signed_in(request).as_manager()
        act_on(request, rows, lambda row: control.retry(manager, row), "Queued again")

    @admin.action(description="Cancel")
    def cancel(self, request: HttpRequest, rows: QuerySet[Execution]) -> HttpResponse | None:
        manager = signed_in(request).as_manager()
        return act_for_good(request, rows, lambda row: control.cancel(manager, row), "Cancelled")


@admin.register(GeneralPause)
class GeneralPauseAdmin(ReadOnlyAdmin):
    list_display = ["began_at", "until", "conversation", "paused_by", "snapshot_at"]
    list_select_related = ["conversation", "paused_by"]

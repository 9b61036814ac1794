"""django-q2's pages, for looking only: its own would let an operator name any function to run."""

from importlib import import_module

from django.contrib import admin
from django_q.models import Failure, OrmQ, Schedule, Success

from wakeful.api.admin import ReadOnlyAdmin

import_module("django_q.admin")
admin.site.unregister([Failure, OrmQ, Schedule, Success])


@admin.register(Success, Failure)
class TaskAdmin(ReadOnlyAdmin):
    list_display = ["func", "started", "stopped", "attempt_count"]


@admin.register(Schedule)
class ScheduleAdmin(ReadOnlyAdmin):
    list_display = ["name", "func", "next_run"]


@admin.register(OrmQ)
class QueueAdmin(ReadOnlyAdmin):
    fields = list_display = ("func", "lock")

"""Read-only admin for django-q2 and Celery. Their own pages let an operator run any function."""

from importlib import import_module

from django.apps import apps
from django.contrib import admin
from django_q.models import Failure, OrmQ, Schedule, Success

from wakeful.api.admin import ReadOnlyAdmin

import_module("django_q.admin")
admin.site.unregister([Failure, OrmQ, Schedule, Success])


@admin.register(Failure)
class FailureAdmin(ReadOnlyAdmin):
    list_display = ["func", "started", "stopped", "attempt_count"]


if apps.is_installed("django_celery_beat"):
    import_module("django_celery_beat.admin")
    beat = apps.get_app_config("django_celery_beat")
    admin.site.unregister([model for model in beat.get_models() if admin.site.is_registered(model)])
    admin.site.register(
        beat.get_model("PeriodicTask"), ReadOnlyAdmin, list_display=["name", "last_run_at"]
    )

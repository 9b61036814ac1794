from django.contrib import admin

from wakeful.api.admin import ReadOnlyAdmin
from wakeful.console.models import Submission


@admin.register(Submission)
class SubmissionAdmin(ReadOnlyAdmin):
    list_display = ["sent_at", "headers"]
    ordering = ["-sent_at"]

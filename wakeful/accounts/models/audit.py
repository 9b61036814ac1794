from django.db import models

from wakeful.accounts.models.principal import Principal
from wakeful.db.ids import UNCHECKED, IdField, OptionalIdField, ordered_id

KINDS = "wakeup", "agent", "person", "key", "channel", "pause", "run"


def new_entry_id() -> str:
    return ordered_id("aud")


class AuditEntry(models.Model):
    """A record of who changed what, when, and through which interface. It holds no secrets."""

    id = IdField(primary_key=True, default=new_entry_id, editable=False)
    at = models.DateTimeField()
    actor = models.ForeignKey(Principal, models.PROTECT, null=True, related_name="+", **UNCHECKED)
    via = models.CharField(max_length=16)
    kind = models.CharField(max_length=16)
    subject = models.CharField(max_length=100, help_text="The id or name of what was changed.")
    action = models.CharField(max_length=20)
    fields = models.JSONField(default=dict, help_text="Each changed field's `from` and `to`.")
    conversation_id = OptionalIdField(null=True, help_text="It is erased with this.")

    class Meta:
        ordering = ["-id"]
        verbose_name_plural = "audit entries"
        indexes = [
            models.Index(name="audit_by_subject", fields=["subject", "id"]),
            models.Index(name="audit_by_conversation", fields=["conversation_id"]),
        ]

    def __str__(self) -> str:
        return f"{self.kind} {self.subject} {self.action}"

from typing import Self

from django.db import models
from django.utils import timezone

from wakeful.accounts.models.principal import Principal


class KeyQuerySet(models.QuerySet["Key"]):
    def usable(self) -> Self:
        return self.filter(revoked_at=None, principal__is_active=True)


class Key(models.Model):
    """A bearer key. Only its hash is kept, and enough of its start to tell it from others."""

    principal = models.ForeignKey(Principal, models.CASCADE, related_name="keys")
    prefix = models.CharField(max_length=16, unique=True, editable=False)
    digest = models.CharField(max_length=64, unique=True, editable=False)
    read_only = models.BooleanField(default=False, db_default=False, editable=False)
    created_at = models.DateTimeField(default=timezone.now, editable=False)
    revoked_at = models.DateTimeField(null=True, editable=False)

    objects = KeyQuerySet.as_manager()

    class Meta:
        ordering = ["id"]

    def __str__(self) -> str:
        return self.prefix

"""Principals (the base of people and agents), people, keys and request counts."""

from datetime import tzinfo
from typing import ClassVar, Self, TypeVar

from django.conf import settings
from django.contrib.auth.base_user import AbstractBaseUser
from django.db import models
from django.utils import timezone

from wakeful.timing import find_zone

P = TypeVar("P", bound="Principal")

SYSTEM = "wakeful"
"""The name that notices are posted under."""


class PrincipalManager(models.Manager[P]):
    def active(self) -> models.QuerySet[P]:
        return self.filter(is_active=True)

    def owner(self) -> P:
        """Return the owner, who is the first person that was created."""
        return self.filter(is_agent=False).earliest("id")

    def get_by_natural_key(self, name: str) -> P:
        """Find a person for sign-in, ignoring letter case. Agents can't sign in."""
        return self.get(name=name.strip().lower(), is_agent=False)


class Principal(AbstractBaseUser):
    """A person or an agent."""

    USERNAME_FIELD = "name"

    name = models.CharField(max_length=100, unique=True)
    is_agent = models.BooleanField(default=False, editable=False)
    is_operator = models.BooleanField("operator", default=False)
    read_only = models.BooleanField(
        default=False, db_default=False, help_text="May look, and change nothing."
    )
    is_active = models.BooleanField("active", default=True)
    created_at = models.DateTimeField(default=timezone.now, editable=False)
    timezone = models.CharField(max_length=64, blank=True, help_text="Blank: the workspace's.")

    objects: ClassVar[PrincipalManager[Self]] = PrincipalManager()

    class Meta:
        ordering = ["name"]
        constraints = [
            models.CheckConstraint(
                name="no_agent_is_an_operator", condition=~models.Q(is_agent=True, is_operator=True)
            )
        ]

    @property
    def kind(self) -> str:
        return "agent" if self.is_agent else "person"

    @property
    def zone_name(self) -> str:
        return self.timezone or settings.WAKEFUL_TIMEZONE

    @property
    def zone(self) -> tzinfo:
        return find_zone(self.zone_name)

    # Django's admin calls these. An operator has every permission, or if read-only, may only view.

    @property
    def is_staff(self) -> bool:
        return self.is_operator

    def has_perm(self, perm: str, obj: object = None) -> bool:
        return self.is_active and self.is_operator and (not self.read_only or ".view_" in perm)

    def has_module_perms(self, app_label: str) -> bool:
        return self.is_active and self.is_operator


class PersonManager(PrincipalManager["Person"]):
    def get_queryset(self) -> models.QuerySet["Person"]:
        return super().get_queryset().filter(is_agent=False)


class Person(Principal):
    objects: ClassVar[PersonManager] = PersonManager()

    class Meta:
        proxy = True
        verbose_name_plural = "people"


class KeyQuerySet(models.QuerySet["Key"]):
    def usable(self) -> Self:
        return self.filter(revoked_at=None, principal__is_active=True)


class Key(models.Model):
    """A bearer key. Only its hash is stored, with a prefix that identifies it."""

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


class Rate(models.Model):
    """One key's request count in one minute, as reported so far by the web processes."""

    digest = models.CharField(max_length=64, primary_key=True)
    began_at = models.DateTimeField()
    count = models.PositiveIntegerField(default=0)

    def __str__(self) -> str:
        return self.digest[:10]

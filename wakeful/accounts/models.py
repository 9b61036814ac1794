from datetime import tzinfo
from pathlib import Path
from typing import ClassVar, Self, TypeVar

from django.conf import settings
from django.contrib.auth.base_user import AbstractBaseUser
from django.db import models
from django.utils import timezone

from wakeful.timing import find_zone

P = TypeVar("P", bound="Principal")


class PrincipalManager(models.Manager[P]):
    def active(self) -> models.QuerySet[P]:
        return self.filter(is_active=True)

    def owner(self) -> P:
        """The first person."""
        return self.filter(is_agent=False).earliest("id")

    def get_by_natural_key(self, name: str) -> P:
        """Who may sign in: people, in any letter case."""
        return self.get(name=name.strip().lower(), is_agent=False)


class Principal(AbstractBaseUser):
    """A person or an agent."""

    USERNAME_FIELD = "name"

    name = models.CharField(max_length=100, unique=True)
    is_agent = models.BooleanField(default=False, editable=False)
    is_operator = models.BooleanField("operator", default=False)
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
    def zone_name(self) -> str:
        return self.timezone or settings.WAKEFUL_TIMEZONE

    @property
    def zone(self) -> tzinfo:
        return find_zone(self.zone_name)

    # What the admin asks of a user. An operator may do everything there.

    @property
    def is_staff(self) -> bool:
        return self.is_operator

    def has_perm(self, perm: str, obj: object = None) -> bool:
        return self.is_active and self.is_operator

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


class ToolGroup(models.TextChoices):
    REMINDERS = "reminders"
    TASK_COLLABORATION = "task_collaboration"
    SCHEDULER = "scheduler"


class Agent(Principal):
    class Runner(models.TextChoices):
        NONE = "none"
        COMMAND = "command"
        WEBHOOK = "webhook"

    runner = models.CharField(max_length=16, choices=Runner, default=Runner.NONE)
    command = models.JSONField(default=list, blank=True, help_text="Set on the host alone.")
    pass_env = models.JSONField("variables passed", default=list, blank=True)
    webhook_url = models.CharField("webhook URL", max_length=2000, blank=True)
    webhook_secret = models.CharField(max_length=100, editable=False)
    autonomy = models.BooleanField(default=False, help_text="While off, its reminders are held.")
    builtin_tools = models.JSONField(default=list, blank=True)
    capacity = models.PositiveIntegerField(default=3, help_text="Executions at once.")
    timeout_seconds = models.PositiveIntegerField(
        default=900, help_text="The longest that a run may take."
    )
    max_attempts = models.PositiveIntegerField(
        default=3, help_text="Tries of a run that is lost with its worker. 1: never repeat."
    )

    @property
    def tool_groups(self) -> list[str]:
        """Every agent has reminders."""
        return list(dict.fromkeys([ToolGroup.REMINDERS.value, *self.builtin_tools]))

    @property
    def workspace(self) -> Path:
        return settings.WAKEFUL_HOME / "workspaces" / self.name


class KeyQuerySet(models.QuerySet["Key"]):
    def usable(self) -> Self:
        return self.filter(revoked_at=None, principal__is_active=True)


class Key(models.Model):
    """A bearer key. Only its hash is kept, and enough of its start to tell it from others."""

    principal = models.ForeignKey(Principal, models.CASCADE, related_name="keys")
    prefix = models.CharField(max_length=16, unique=True, editable=False)
    digest = models.CharField(max_length=64, unique=True, editable=False)
    created_at = models.DateTimeField(default=timezone.now, editable=False)
    revoked_at = models.DateTimeField(null=True, editable=False)

    objects = KeyQuerySet.as_manager()

    class Meta:
        ordering = ["id"]

    def __str__(self) -> str:
        return self.prefix

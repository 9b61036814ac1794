from datetime import UTC, datetime, tzinfo
from typing import Any, ClassVar, Self, TypeVar

from django.db import models
from django.db.models import Q

from wakeful.accounts.models import Agent, Principal
from wakeful.conversations.models import Conversation, RunOptions
from wakeful.db.drafts import columns
from wakeful.db.ids import IdField, OptionalIdField
from wakeful.errors import Invalid
from wakeful.timing import RULE_TYPES, Once, Rule, find_zone, load_rule
from wakeful.wakeups.models.options import Options
from wakeful.wakeups.models.progress import ACTIVE, ALL, Progress, Status

W = TypeVar("W", bound="Wakeup")


class BrokenRule(Exception):
    """The stored rule can't be read. Trying again would not help."""


class WakeupQuerySet(models.QuerySet[W]):
    def active(self) -> Self:
        return self.filter(status__in=ACTIVE)

    def pending(self) -> Self:
        return self.filter(status=Status.PENDING)

    def with_status(self, status: str) -> Self:
        return self if status == ALL else self.filter(status=status)

    def with_names(self) -> Self:
        return self.select_related("created_by", "author", "agent", "precheck")

    def due(self, now: datetime) -> Self:
        return self.filter(look_at__lte=now).order_by("look_at")

    def claim(self, limit: int) -> models.QuerySet[W, Any]:
        """Their columns, locked until the commit. Passes over any that another poller has."""
        claimed = self.select_for_update(skip_locked=True, no_key=True)
        return claimed.values_list(*columns(self.model))[:limit]

    def locked(self) -> Self:
        """Waits for a poller that has them, and then sees what it did."""
        return self.select_for_update(no_key=True, of=["self"]).order_by("id")

    def next_look(self) -> datetime | None:
        waiting = self.filter(look_at__isnull=False).order_by("look_at")
        return waiting.values_list("look_at", flat=True).first()


class WakeupManager(models.Manager[W]):
    """On a kind's proxy model, the rows of that kind. Named queries start from `all()`."""

    def get_queryset(self) -> WakeupQuerySet[W]:
        rows: WakeupQuerySet[W] = WakeupQuerySet(self.model, using=self._db)
        return rows.filter(kind=self.model.KIND) if self.model._meta.proxy else rows

    def all(self) -> WakeupQuerySet[W]:
        return self.get_queryset()


class Wakeup(RunOptions, Options, Progress):
    """A stored intention to post later. Each kind is a proxy of this table."""

    KIND: ClassVar[str]

    id = IdField(primary_key=True, editable=False)
    kind = models.CharField(max_length=16)
    text = models.TextField()

    # Where it posts, as whom, and whom it wakes.
    conversation = models.ForeignKey(
        Conversation, models.CASCADE, related_name="wakeups", db_index=False
    )
    thread_id = OptionalIdField(null=True)
    author = models.ForeignKey(
        Principal, models.PROTECT, null=True, related_name="+", db_index=False
    )
    agent = models.ForeignKey(Agent, models.PROTECT, null=True, related_name="+", db_index=False)
    mentions = models.JSONField(default=list)
    discussion_seconds = models.PositiveIntegerField(null=True)

    rule_type = models.CharField(max_length=16)
    rule_spec = models.TextField()
    runs_per_day = models.FloatField(default=0)

    created_by = models.ForeignKey(
        Principal, models.PROTECT, null=True, related_name="+", db_index=False
    )
    caused_by = OptionalIdField(null=True, help_text="The firing in whose execution it was set.")
    replaced = models.JSONField(null=True, help_text="What an edit that awaits approval undoes to.")
    created_at = models.DateTimeField()

    objects: ClassVar[WakeupManager[Self]] = WakeupManager()

    class Meta:
        verbose_name = "wake-up"
        ordering = ["due_at", "id"]
        indexes = [
            models.Index(
                name="wakeup_poll", fields=["look_at"], condition=Q(look_at__isnull=False)
            ),
            models.Index(name="wakeup_by_conversation", fields=["conversation", "status"]),
            models.Index(
                name="wakeup_by_agent",
                fields=["agent", "created_at"],
                condition=Q(agent__isnull=False),
            ),
            models.Index(
                name="wakeup_agenda", fields=["due_at", "id"], condition=Q(status__in=ACTIVE)
            ),
            models.Index(name="wakeup_gated", fields=["look_at"], condition=Q(gated=True)),
            models.Index(
                name="wakeup_awaiting_reply",
                fields=["conversation"],
                condition=Q(unless_reply__isnull=False),
            ),
            models.Index(name="wakeup_held", fields=["kind", "hold"], condition=~Q(hold="")),
        ]
        constraints = [
            models.CheckConstraint(name="wakeup_status", condition=Q(status__in=Status.values)),
            models.CheckConstraint(
                name="wakeup_rule_type", condition=Q(rule_type__in=list(RULE_TYPES))
            ),
            models.CheckConstraint(
                name="waiting_wakeup_is_polled",
                condition=~Q(status__in=["pending", "awaiting_approval"], look_at__isnull=True),
            ),
            models.CheckConstraint(
                name="ended_wakeup_is_not_polled",
                condition=Q(status__in=ACTIVE) | Q(look_at__isnull=True),
            ),
            # A proxy model can't add constraints, so those of the kinds stand here.
            models.CheckConstraint(
                name="wakeup_fits_its_kind",
                condition=Q(kind="reminder", agent__isnull=False, rule_type="once")
                | Q(kind="timer", agent__isnull=True, rule_type__in=["once", "cron"])
                | Q(kind="schedule", agent__isnull=True),
            ),
        ]

    def __str__(self) -> str:
        return self.id

    @property
    def rule(self) -> Rule:
        try:
            return load_rule(self.rule_type, self.rule_spec, self.timezone)
        except Exception as error:
            raise BrokenRule(f"Its stored rule can't be read: {error}") from error

    @property
    def zone(self) -> tzinfo:
        """Even a row that can't fire must be shown."""
        try:
            return find_zone(self.timezone)
        except Invalid:
            return UTC

    @property
    def is_active(self) -> bool:
        return self.status in ACTIVE

    @property
    def recurring(self) -> bool:
        return self.rule_type != Once.type

    def set_rule(self, rule: Rule, due_at: datetime) -> None:
        self.rule_type, self.rule_spec, self.timezone = rule.type, rule.spec, str(rule.zone)
        self.rule_at = self.due_at = due_at

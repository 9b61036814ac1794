"""The one table of reminders, timers and schedules, with its queries and constraints."""

import re
from datetime import datetime
from typing import ClassVar, Self, TypeVar

from django.db import models
from django.db.models import Q

from wakeful.accounts.models import Agent, Principal
from wakeful.api.inputs import tidy_label
from wakeful.conversations.models import Conversation, RunOptions
from wakeful.conversations.models.message import MaskedText
from wakeful.db.ids import UNCHECKED, IdField, OptionalIdField
from wakeful.masking import MASK
from wakeful.timing import (
    RULE_TYPES,
    Cron,
    Interval,
    NoTimes,
    Once,
    Recurrence,
    Rule,
    load_rule,
    rfc3339,
)
from wakeful.timing.parts import Parts
from wakeful.timing.rules import Shifted
from wakeful.timing.timetable import Timetable
from wakeful.wakeups.models.options import Options
from wakeful.wakeups.models.progress import Finding, Progress
from wakeful.wakeups.models.progress_columns import ProgressColumns
from wakeful.wakeups.models.states import ACTIVE, ALL, ANY_ACTIVE, Status

W = TypeVar("W", bound="Wakeup")

IN_TROUBLE = (
    Q(status="awaiting_approval")
    | Q(findings__isnull=False)
    | Q(streak__gt=0)
    | Q(failures__gt=0)
    | Q(hold__in=["autonomy", "budget", "bridge_down", "unverified"])
    | Q(pause__in=["failing", "agent_left", "author_left"])
)
"""An active wake-up that matches this condition needs a person's attention."""


class BrokenRule(Exception):
    """The stored rule can't be read. Trying again would not help."""


class WakeupQuerySet(models.QuerySet[W]):
    def active(self) -> Self:
        return self.filter(status__in=ACTIVE)

    def pending(self) -> Self:
        return self.filter(status=Status.PENDING)

    def with_findings(self) -> Self:
        return self.active().filter(findings__isnull=False, silent=True)

    def with_status(self, status: str) -> Self:
        if status == ANY_ACTIVE:
            return self.active()
        return self if status == ALL else self.filter(status=status)

    def named(self, name: str) -> Self:
        # On SQLite, `iexact` ignores the case of ASCII letters only.
        pattern = f"^{re.escape(tidy_label(name[:200]))}$"
        return self.filter(name__isnull=False, name__iregex=pattern)

    def with_names(self) -> Self:
        return self.select_related("created_by", "author", "agent", "precheck", "conversation")

    def due(self, now: datetime) -> Self:
        return self.filter(look_at__lte=now).order_by("look_at")

    def locked(self) -> Self:
        """Lock the rows in id order, waiting for any poller that holds one."""
        return self.select_for_update(no_key=True, of=["self"]).order_by("id")


class WakeupManager(models.Manager[W]):
    """Limits a proxy model to the rows of its kind.

    Reach the queryset's methods through `all()`.
    """

    def get_queryset(self) -> WakeupQuerySet[W]:
        rows: WakeupQuerySet[W] = WakeupQuerySet(self.model, using=self._db)
        return rows.filter(kind=self.model.KIND) if self.model._meta.proxy else rows

    def all(self) -> WakeupQuerySet[W]:
        return self.get_queryset()


class Wakeup(MaskedText, RunOptions, Options, ProgressColumns):
    """A stored intention to post later. Each kind is a proxy of this table."""

    KIND: ClassVar[str]

    id = IdField(primary_key=True, editable=False)
    kind = models.CharField(max_length=16)

    # Where it posts, as whom, and whom it wakes.
    conversation = models.ForeignKey(
        Conversation, models.CASCADE, related_name="wakeups", db_index=False
    )
    thread_id = OptionalIdField(null=True)
    author = models.ForeignKey(Principal, models.PROTECT, null=True, related_name="+", **UNCHECKED)
    agent = models.ForeignKey(Agent, models.PROTECT, null=True, related_name="+", **UNCHECKED)
    mentions = models.JSONField(default=list)
    discussion_seconds = models.PositiveIntegerField(null=True)

    lead_in = models.CharField(
        max_length=32, null=True, help_text="Such as `remind me to`, if its request began so."
    )

    rule_type = models.CharField(max_length=16)
    rule_spec = models.TextField()
    rule_parts = models.JSONField(null=True, help_text="Set if the rule was said in words.")
    starts_at = models.DateTimeField(null=True)
    rule_read_at = models.DateTimeField(
        null=True, help_text="A rule such as `every 3 days` counts from here."
    )
    runs_per_day = models.FloatField(default=0)

    created_by = models.ForeignKey(
        Principal, models.PROTECT, null=True, related_name="+", **UNCHECKED
    )
    caused_by = OptionalIdField(null=True, help_text="The firing whose run set this wake-up.")
    created_at = models.DateTimeField()

    objects: ClassVar[WakeupManager[Self]] = WakeupManager()

    class Meta:
        verbose_name = "wake-up"
        ordering = ["due_at", "id"]
        indexes = [
            models.Index(
                name="wakeup_poll", fields=["look_at"], condition=Q(look_at__isnull=False)
            ),
            models.Index(
                name="wakeup_poll_single",
                fields=["look_at"],
                condition=Q(look_at__isnull=False, rule_type=Once.type),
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
            models.Index(
                name="wakeup_by_event",
                fields=["on_event", "conversation", "status"],
                condition=Q(on_event__isnull=False),
            ),
            models.Index(name="wakeup_follows", fields=["after"], condition=Q(after__isnull=False)),
            models.Index(name="wakeup_in_trouble", fields=["id"], condition=IN_TROUBLE),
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
            models.CheckConstraint(
                name="awaiting_wakeup_has_a_deadline",
                condition=Q(status="awaiting_approval", approve_by__isnull=False)
                | (~Q(status="awaiting_approval") & Q(approve_by=None, proposal__isnull=True)),
            ),
            models.CheckConstraint(
                name="stopped_wakeup_says_why",
                condition=~Q(status="paused", pause="")
                & ~Q(status__in=["cancelled", "failed"], ending=""),
            ),
            # A proxy model can't add constraints, so those of each kind are declared here.
            models.CheckConstraint(
                name="wakeup_fits_its_kind",
                condition=Q(kind="reminder", agent__isnull=False, rule_type="once")
                | Q(kind="timer", agent__isnull=True, rule_type__in=["once", "cron"])
                | Q(kind="schedule", agent__isnull=True),
            ),
        ]

    def __str__(self) -> str:
        return self.id

    @classmethod
    def edited_columns(cls) -> list[str]:
        """Return the columns that an edit may write: all but the id and the progress."""
        others = {"id", "look_at", *Progress._fields}
        return [field.name for field in cls._meta.concrete_fields if field.name not in others]

    @property
    def rule(self) -> Rule:
        try:
            return load_rule(self.rule_type, self.rule_spec, self.timezone)
        except Exception as error:
            raise BrokenRule(f"Its stored rule can't be read: {error}") from error

    @property
    def cadence(self) -> Rule:
        """The rule, with each time delayed by this wake-up's spread offset."""
        rule = self.rule
        return Shifted(rule.zone, rule, self.offset) if self.spread_seconds else rule

    @property
    def is_active(self) -> bool:
        return self.status in ACTIVE

    @property
    def open_findings(self) -> list[Finding]:
        """The open findings. An ended wake-up has none, since it could never clear them."""
        return list((self.findings or {}).values()) if self.is_active and self.silent else []

    @property
    def finding(self) -> str | None:
        return "\n\n".join(each["text"] for each in self.open_findings) or None

    @property
    def finding_since(self) -> datetime | None:
        return min((datetime.fromisoformat(e["since"]) for e in self.open_findings), default=None)

    @property
    def lacks_a_password(self) -> bool:
        """True if the text was copied with a password masked, so the real password is missing."""
        return any(MASK in each for each in (self.passwords or {}).values())

    @property
    def recurring(self) -> bool:
        return self.rule_type != Once.type

    @property
    def has_no_times(self) -> bool:
        return self.rule_type == NoTimes.type

    @property
    def listens(self) -> bool:
        """Whether an event could still make it fire."""
        is_open = self.listens_until if self.recurring else self.rule_at
        return self.takes_events and self.is_active and bool(is_open)

    @property
    def paces_itself(self) -> bool:
        """True for a loop with no cadence, whose next time counts from the end of its last run."""
        return self.back_to_back or (self.until_done and not self.recurring)

    @property
    def cron(self) -> str | None:
        return self.rule_spec if self.rule_type == Cron.type else None

    @property
    def rrule(self) -> str | None:
        return self.rule_spec if self.rule_type == Recurrence.type else None

    @property
    def every_seconds(self) -> int | None:
        seconds = self.rule_spec.rpartition("/")[2]
        return int(seconds) if self.rule_type == Interval.type and seconds.isdigit() else None

    @property
    def start(self) -> str | None:
        """`starts_at` in the API's form. An interval keeps its start in its rule."""
        if self.rule_type == Interval.type:
            return self.rule_spec.partition("/")[0]
        return rfc3339(self.starts_at) if self.starts_at else None

    def namesake(self, name: str | None) -> "Wakeup | None":
        """Return another active wake-up with this name in the same conversation, if any."""
        others = Wakeup.objects.all().active().filter(conversation=self.conversation_id)
        return others.named(name).exclude(pk=self.pk).first() if name else None

    @property
    def timetable(self) -> Timetable:
        parts = self.rule_parts and Parts.from_json(self.rule_parts)
        return Timetable(self.rule, self.starts_at, parts)

    def set_timetable(self, timetable: Timetable) -> None:
        rule, parts = timetable.rule, timetable.stated_parts
        self.rule_type, self.rule_spec, self.timezone = rule.type, rule.spec, str(rule.zone)
        self.rule_parts, self.starts_at = parts and parts.as_json(), timetable.starts_at

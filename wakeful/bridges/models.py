"""The tables of the bridges: bots, rooms, linked users, events and deliveries."""

from datetime import timedelta

from django.db import models
from django.utils import timezone

from wakeful.accounts.models import Principal
from wakeful.conversations.models import Conversation, Message
from wakeful.db import clock
from wakeful.db.ids import UNCHECKED, IdField, OptionalIdField, ordered_id

STALE_AFTER = timedelta(seconds=45)


def new_delivery_id() -> str:
    return ordered_id("del")


class Bot(models.Model):
    """The account that a service's bridge is signed in as, with its read position and lease."""

    service = models.CharField(max_length=16, primary_key=True)
    server = models.CharField(max_length=2000)
    user_id = models.CharField(max_length=255)
    name = models.CharField(max_length=255)
    device_id = models.CharField(max_length=255, blank=True)
    token = models.TextField(editable=False)
    socket_token = models.TextField(blank=True, editable=False)
    signed_in_at = models.DateTimeField(default=timezone.now)
    position = models.TextField(blank=True, editable=False)
    synced_at = models.DateTimeField(null=True)
    trouble = models.TextField(blank=True)
    holder = models.TextField(default="", db_default="", help_text="The bridge that has the lease.")
    leased_until = models.DateTimeField(null=True)

    def __str__(self) -> str:
        return self.name

    def while_leased(self) -> models.QuerySet["Bot"]:
        """Return a query that matches this bot only while the same holder still has the lease."""
        return Bot.objects.filter(pk=self.pk, holder=self.holder, leased_until__gt=clock.now())

    @property
    def is_connected(self) -> bool:
        is_fresh = self.synced_at and clock.now() - self.synced_at < STALE_AFTER
        return bool(is_fresh and not self.trouble)


class AllowedChat(models.Model):
    """A group that an operator allows the bot in. The row outlives the group's conversation."""

    service = models.CharField(max_length=16)
    room_id = models.CharField(max_length=255)
    agents = models.JSONField(default=list, help_text="With none, a mention brings in any.")

    class Meta:
        constraints = [models.UniqueConstraint(name="allowed_once", fields=["service", "room_id"])]

    def __str__(self) -> str:
        return self.room_id


class Room(models.Model):
    conversation = models.OneToOneField(Conversation, models.CASCADE, primary_key=True)
    service = models.CharField(max_length=16)
    room_id = models.CharField(max_length=255)
    former_id = models.CharField(
        max_length=255, blank=True, help_text="A room that it replaced, whose members still count."
    )
    person = models.ForeignKey(
        Principal, models.CASCADE, null=True, related_name="+", help_text="Set for a private chat."
    )
    opened_at = models.DateTimeField(default=timezone.now)
    is_behind = models.BooleanField(
        default=False, db_default=False, help_text="What was said in it is still being read."
    )

    class Meta:
        constraints = [models.UniqueConstraint(name="room_once", fields=["service", "room_id"])]

    def __str__(self) -> str:
        return self.room_id


class User(models.Model):
    """The link between a chat service's user and a person."""

    service = models.CharField(max_length=16)
    user_id = models.CharField(max_length=255)
    person = models.ForeignKey(Principal, models.CASCADE, related_name="+")

    class Meta:
        constraints = [
            models.UniqueConstraint(name="user_once", fields=["service", "user_id"]),
            models.UniqueConstraint(name="person_once", fields=["service", "person"]),
        ]

    def __str__(self) -> str:
        return self.user_id


class LinkCode(models.Model):
    """A code that links whoever sends it to the bot to a person. Only its hash is stored."""

    digest = models.CharField(max_length=64, unique=True, editable=False)
    service = models.CharField(max_length=16)
    person = models.ForeignKey(Principal, models.CASCADE, related_name="+")
    expires_at = models.DateTimeField()

    def __str__(self) -> str:
        return f"{self.service} for {self.person}"


class Event(models.Model):
    """The link between a service's event and a message. It stops an event being processed twice."""

    room_id = models.CharField(max_length=255)
    event_id = models.CharField(max_length=255)
    message = models.ForeignKey(Message, models.CASCADE, related_name="+", db_constraint=False)
    is_running = models.BooleanField(default=False, help_text="A command, not yet answered.")

    class Meta:
        constraints = [models.UniqueConstraint(name="event_once", fields=["room_id", "event_id"])]

    def __str__(self) -> str:
        return self.event_id


class Relay(models.Model):
    """Forwards a thread's replies to the private chat from which a person answered its notice."""

    room = models.ForeignKey(Room, models.CASCADE, related_name="+")
    conversation = models.ForeignKey(Conversation, models.CASCADE, related_name="+")
    thread_id = OptionalIdField(null=True)
    root = models.CharField(max_length=255, help_text="The event to answer under.")
    until = models.DateTimeField()

    def __str__(self) -> str:
        return f"{self.conversation_id} to {self.room_id}"


class Delivery(models.Model):
    """One event to send. Pending rows are the outbox, written in their message's transaction."""

    class Status(models.TextChoices):
        PENDING = "pending"
        SENT = "sent"
        HELD = "held", "Needs reconciliation"
        FAILED = "failed"
        DROPPED = "dropped"

    id = IdField(primary_key=True, default=new_delivery_id, editable=False)
    room = models.ForeignKey(Room, models.CASCADE, related_name="deliveries", **UNCHECKED)
    message = models.ForeignKey(
        Message, models.CASCADE, null=True, related_name="+", db_constraint=False
    )
    transaction_id = models.CharField(max_length=100, blank=True)
    speaker = models.CharField(max_length=255, blank=True, help_text="If not its message's author.")
    text = models.TextField(help_text="Its part of the message.")
    notify = models.BigIntegerField(null=True, help_text="A person who is meant, if unmentioned.")
    root = models.CharField(max_length=255, blank=True, help_text="If not its thread's event.")
    buttons = models.JSONField(default=list)
    status = models.CharField(max_length=16, choices=Status, default=Status.PENDING.value)

    # These are fixed before the first attempt, so that every retry sends the same thing.
    content = models.JSONField(null=True)
    device_id = models.CharField(max_length=255, blank=True)
    first_tried_at = models.DateTimeField(null=True)

    unanswered = models.PositiveIntegerField(default=0, help_text="Tries that may have arrived.")
    outages = models.PositiveIntegerField(
        default=0, db_default=0, help_text="Tries that got a 5xx, and are unlikely to have arrived."
    )
    failures = models.PositiveIntegerField(default=0, help_text="Times that it was refused.")
    try_at = models.DateTimeField()
    error = models.TextField(blank=True)

    class Meta:
        ordering = ["id"]
        verbose_name_plural = "deliveries"
        indexes = [
            models.Index(
                name="bridge_outbox",
                fields=["room", "id"],
                condition=models.Q(status__in=["pending", "held"]),
            )
        ]

    def __str__(self) -> str:
        return self.id

    @property
    def may_have_arrived(self) -> bool:
        return bool(self.unanswered or self.outages)

    @property
    def own_message(self) -> Message | None:
        """Return the message, or None if there is none or it comes from another conversation."""
        is_own = self.message and self.message.conversation_id == self.room_id
        return self.message if is_own else None

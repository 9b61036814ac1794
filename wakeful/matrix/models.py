from datetime import timedelta

from django.db import models
from django.utils import timezone

from wakeful.accounts.models import Principal
from wakeful.conversations.models import Conversation, Message
from wakeful.db.ids import IdField, ordered_id
from wakeful.db.references import UNCHECKED

ROOM_PREFIX = "con_mx"
"""Starts the id of a room's conversation, so that firing needs no query to tell one."""
STALE_AFTER = timedelta(seconds=45)


def is_a_room(conversation_id: str) -> bool:
    return conversation_id.startswith(f"{ROOM_PREFIX}_")


def new_delivery_id() -> str:
    return ordered_id("del")


class Bot(models.Model):
    """The one account that the bridge is signed in as, and how far it has read."""

    user_id = models.CharField(max_length=255, primary_key=True)
    homeserver = models.CharField(max_length=2000)
    device_id = models.CharField(max_length=255)
    access_token = models.TextField(editable=False)
    position = models.TextField(blank=True, editable=False, help_text="The sync token.")
    synced_at = models.DateTimeField(null=True)
    trouble = models.TextField(blank=True)

    def __str__(self) -> str:
        return self.user_id

    @property
    def is_connected(self) -> bool:
        is_fresh = self.synced_at and timezone.now() - self.synced_at < STALE_AFTER
        return bool(is_fresh and not self.trouble)


class Room(models.Model):
    conversation = models.OneToOneField(Conversation, models.CASCADE, primary_key=True)
    room_id = models.CharField(max_length=255, unique=True)

    def __str__(self) -> str:
        return self.room_id


class User(models.Model):
    """Which person a Matrix user is."""

    user_id = models.CharField(max_length=255, primary_key=True)
    person = models.OneToOneField(Principal, models.CASCADE, related_name="+")

    def __str__(self) -> str:
        return self.user_id


class Event(models.Model):
    """Which message an event is. One that has a row is never taken in again."""

    event_id = models.CharField(max_length=255, primary_key=True)
    message = models.ForeignKey(Message, models.CASCADE, related_name="+", db_constraint=False)
    is_running = models.BooleanField(default=False, help_text="A command, not yet answered.")

    def __str__(self) -> str:
        return self.event_id


class Delivery(models.Model):
    """One event to send. The pending rows are the outbox, written with their message."""

    class Status(models.TextChoices):
        PENDING = "pending"
        SENT = "sent"
        HELD = "held", "Needs reconciliation"
        FAILED = "failed"
        DROPPED = "dropped"

    id = IdField(primary_key=True, default=new_delivery_id, editable=False)
    room = models.ForeignKey(Room, models.CASCADE, related_name="deliveries", **UNCHECKED)
    message = models.ForeignKey(Message, models.CASCADE, related_name="+", db_constraint=False)
    transaction_id = models.CharField(max_length=100)
    text = models.TextField(help_text="Its part of the message.")
    notify = models.BigIntegerField(null=True, help_text="A person who is meant, if unmentioned.")
    status = models.CharField(max_length=16, choices=Status, default=Status.PENDING.value)

    # Frozen before the first try.
    content = models.JSONField(null=True)
    device_id = models.CharField(max_length=255, blank=True)
    first_tried_at = models.DateTimeField(null=True)

    failures = models.PositiveIntegerField(default=0, help_text="Times that it was refused.")
    try_at = models.DateTimeField()
    error = models.TextField(blank=True)

    class Meta:
        ordering = ["id"]
        verbose_name_plural = "deliveries"
        indexes = [
            models.Index(
                name="delivery_outbox",
                fields=["room", "id"],
                condition=models.Q(status__in=["pending", "held"]),
            )
        ]

    def __str__(self) -> str:
        return self.id

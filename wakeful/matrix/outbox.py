"""The states of a delivery. Each becomes one event, however often it is tried."""

import logging
from collections.abc import Sequence
from datetime import datetime, timedelta

from django.conf import settings
from django.db import transaction
from django.db.models import Min, Q
from django.utils import timezone

from wakeful.conversations.chat.posting import Post
from wakeful.conversations.models import Message
from wakeful.db.bells import Bell
from wakeful.errors import Conflict
from wakeful.matrix.content import content_of, parts_of, transaction_id
from wakeful.matrix.models import Delivery, Event, User, is_a_room
from wakeful.wakeups.firing.results import count_as_undelivered

logger = logging.getLogger(__name__)

Status = Delivery.Status
senders = Bell("wakeful_matrix")
REMEMBERED_FOR = timedelta(hours=23)
"""Synapse knows a transaction id for 24 hours."""


def queue_deliveries(posts: Sequence[Post], **signal: object) -> None:
    if not (posts := [post for post in posts if is_a_room(post.message.conversation_id)]):
        return
    deliveries = [
        Delivery(
            room_id=post.message.conversation_id,
            message_id=post.message.id,
            transaction_id=transaction_id(post.message, part),
            text=text,
            # A routine report calls for nobody, unless it mentions them.
            notify=None if post.message.origin == Message.REPLY else post.notify,
            try_at=post.message.created_at,
        )
        for post in posts
        for part, text in enumerate(parts_of(post.message.text))
    ]
    Delivery.objects.bulk_create(deliveries)
    senders.ring()


def first_of_each_room() -> list[Delivery]:
    pending = Delivery.objects.filter(status=Status.PENDING).order_by()
    firsts = pending.values("room").annotate(first=Min("id")).values("first")
    return list(Delivery.objects.filter(pk__in=firsts).select_related("room", "message__author"))


def prepare(delivery: Delivery, device_id: str, now: datetime) -> bool:
    """Freeze it before its first try. False if another try could post it a second time."""
    if delivery.first_tried_at is None:
        delivery.content = delivery.content or _content(delivery)
        frozen = {"content": delivery.content, "device_id": device_id, "first_tried_at": now}
        return _change(delivery, **frozen)
    if delivery.device_id != device_id:
        doubt = "The bot's device has changed since it was first tried."
    elif now - delivery.first_tried_at > REMEMBERED_FOR:
        doubt = "The homeserver may have forgotten its transaction id."
    else:
        return True
    ids = {"delivery": delivery.id, "room": delivery.room.room_id, "reason": doubt}
    logger.error("Needs reconciliation", extra={"ids": ids})
    _change(delivery, status=Status.HELD, error=doubt)
    return False


@transaction.atomic
def acknowledge(delivery: Delivery, event_id: str) -> None:
    Delivery.objects.filter(pk=delivery.pk).update(status=Status.SENT, error="")
    Event.objects.get_or_create(pk=event_id, defaults={"message_id": delivery.message_id})


def postpone(delivery: Delivery, seconds: float, error: str) -> None:
    """No failure: it was told to wait, or it may even have arrived."""
    _change(delivery, try_at=timezone.now() + timedelta(seconds=seconds), error=error)


@transaction.atomic
def count_refusal(delivery: Delivery, error: str) -> None:
    failures, now = delivery.failures + 1, timezone.now()
    logger.warning("Refused", extra={"ids": {"delivery": delivery.id, "error": error}})
    postpone(delivery, settings.WAKEFUL_DELIVERY_RETRY_SECONDS, error)
    _change(delivery, failures=failures)
    if failures >= settings.WAKEFUL_DELIVERY_ATTEMPTS and _change(delivery, status=Status.FAILED):
        reason = f"Delivery {failures} failed. {error}"
        count_as_undelivered(delivery.message, reason, now)


def resend(delivery: Delivery) -> None:
    """An operator has looked, and it is not in the room."""
    afresh = {"first_tried_at": None, "failures": 0, "error": "", "try_at": timezone.now()}
    stopped = Delivery.objects.filter(pk=delivery.pk, status__in=[Status.HELD, Status.FAILED])
    if not stopped.update(status=Status.PENDING, **afresh):
        raise Conflict("Only one that is held or has failed can be resent.")
    senders.ring()


def drop(delivery: Delivery) -> None:
    unsent = Delivery.objects.filter(pk=delivery.pk).exclude(status=Status.SENT)
    if not unsent.update(status=Status.DROPPED):
        raise Conflict("It has been sent.")
    senders.ring()


def _change(delivery: Delivery, **changes: object) -> bool:
    return bool(Delivery.objects.filter(pk=delivery.pk, status=Status.PENDING).update(**changes))


def _content(delivery: Delivery) -> dict[str, object]:
    message = delivery.message
    # If its root never reached the room, it goes to the room itself.
    roots = Event.objects.filter(message=message.thread_id) if message.thread_id else []
    meant = User.objects.filter(Q(person__name__in=message.mentions) | Q(person=delivery.notify))
    root = min((each.event_id for each in roots), default=None)
    return content_of(message, delivery.text, root, sorted(user.user_id for user in meant))

"""The outbox of the bridges: queueing deliveries, and recording the result of each attempt."""

import logging
import time
from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Any

from django.conf import settings
from django.db import transaction
from django.db.models import Min, Q, QuerySet

from wakeful.bridges.base import SERVICES, Json, NoAnswer, Outage, Outgoing, Service, service_of
from wakeful.bridges.buttons import buttons_for, offered
from wakeful.bridges.models import Bot, Delivery, Event, Room, User
from wakeful.conversations.models import Execution, Member, Message
from wakeful.conversations.posting import OWNER, About, Post, Severity, notice
from wakeful.db import clock
from wakeful.db.notifiers import Notifier
from wakeful.errors import Conflict, quote
from wakeful.notifications.outbox import announce
from wakeful.wakeups import transitions
from wakeful.wakeups.firing.record import commit
from wakeful.wakeups.models import Firing, Wakeup
from wakeful.wakeups.models import Status as WakeupStatus

logger = logging.getLogger(__name__)

Status = Delivery.Status
senders = Notifier("wakeful_bridges")

LONGEST_BACK_OFF = 30
HELD = "A message may not have reached "

LOOKS, SECONDS_APART = 10, 0.2


def queue_posts(posts: Sequence[Post], **signal: object) -> None:
    deliveries = []
    for post in posts:
        message, service = post.message, service_of(post.message.conversation_id)
        if service and (service.sends_silent_triggers or not message.silent):
            # An agent's reply pings only the people that it mentions.
            notify = None if message.origin == Message.REPLY else post.notify
            buttons = buttons_for(message, post.about.buttons)
            here = message.conversation_id
            deliveries += parts_for(here, message, message.text, buttons, notify=notify)
    queue(deliveries)


def parts_for(
    room_id: str, message: Message | None, text: str, buttons: Sequence[str] = (), **fields: Any
) -> list[Delivery]:
    service = service_of(room_id)
    assert service
    fields |= {"room_id": room_id, "message_id": message and message.id}
    deliveries = [
        Delivery(text=part, transaction_id=_transaction_id(message, n), **fields)
        for n, part in enumerate(service.parts_of(text))
    ]
    deliveries[-1].buttons = list(buttons)
    return deliveries


def queue(deliveries: Sequence[Delivery]) -> None:
    if deliveries:
        now = clock.now()
        for each in deliveries:
            each.try_at = now
        Delivery.objects.bulk_create(deliveries)
        senders.notify()


def first_of_each_room(service: Service) -> list[Delivery]:
    pending = Delivery.objects.filter(status=Status.PENDING, room__service=service.name)
    pending = pending.filter(room__conversation__dissolved_at=None).order_by()
    firsts = pending.values("room").annotate(first=Min("id")).values("first")
    return list(Delivery.objects.filter(pk__in=firsts).select_related("room", "message__author"))


@transaction.atomic
def prepare(delivery: Delivery, bot: Bot, now: datetime) -> bool:
    """Count an attempt in advance, and fix the content at the first. Return whether to send."""
    # Locking the bot's row keeps the lease from changing hands until the attempt is counted.
    if not bot.while_leased().select_for_update().exists():
        return False
    if not _may_be_read(delivery):
        _change(delivery, status=Status.DROPPED, error="Its person has left that conversation.")
        return False
    if delivery.first_tried_at is None:
        delivery.content = delivery.content or _content(delivery, bot)
        delivery.device_id, delivery.first_tried_at = bot.device_id, now
    elif doubt := SERVICES[bot.service].doubt_about(delivery, bot, now):
        _hold(delivery, doubt, now)
        return False
    frozen = {name: getattr(delivery, name) for name in ("content", "device_id", "first_tried_at")}
    return _change(delivery, unanswered=delivery.unanswered + 1, **frozen)


def _hold(delivery: Delivery, doubt: str, now: datetime) -> None:
    ids = {"delivery": delivery.id, "room": delivery.room.room_id, "reason": doubt}
    logger.error("Needs reconciliation", extra={"ids": ids})
    _change(delivery, status=Status.HELD, error=doubt)
    message, title = delivery.own_message, SERVICES[delivery.room.service].title
    # A held notice raises no alert, since the alert is a notice too and could be held in turn.
    if not message or message.origin == Message.NOTICE:
        return
    news = f"{HELD}{title}. {doubt} An operator resends or drops it in the admin, under Deliveries."
    _firings_of(message).update(reason=news)
    wakeup = Wakeup.objects.filter(pk=message.wakeup_id or message.answers_wakeup).first()
    told = (wakeup and wakeup.requester_id) or OWNER
    text = f"{news} It begins: {quote(message.text, 100)}"
    announce([notice(delivery.room_id, None, text, now, told, About(Severity.WARNING))])


def _firings_of(message: Message) -> QuerySet[Firing]:
    """Return the firing that posted this message or, for a reply, the last firing before it."""
    its_own = Firing.objects.filter(wakeup=message.wakeup_id or message.answers_wakeup)
    posted = its_own.filter(message_id__lte=message.id)
    return Firing.objects.filter(pk__in=list(posted.values_list("pk", flat=True)[:1]))


@transaction.atomic
def acknowledge(delivery: Delivery, event_id: str) -> None:
    """Record a delivery as sent, unless it has been deleted meanwhile."""
    row = Delivery.objects.filter(pk=delivery.pk)
    if row.update(status=Status.SENT, error="") and delivery.message_id:
        event = {"room_id": delivery.room.room_id, "event_id": event_id}
        Event.objects.get_or_create(**event, defaults={"message_id": delivery.message_id})


def postpone(delivery: Delivery, error: NoAnswer) -> None:
    """Schedule a retry without counting a failure, since the delivery was not refused."""
    outages = delivery.outages + isinstance(error, Outage)
    unanswered = delivery.unanswered + (not (error.is_surely_undone or isinstance(error, Outage)))
    back_off = 0 if error.is_surely_undone else min(2 ** (outages + unanswered), LONGEST_BACK_OFF)
    again = _in(max(error.wait, back_off))
    _change(delivery, unanswered=unanswered, outages=outages, try_at=again, error=str(error))


@transaction.atomic
def count_refusal(delivery: Delivery, error: str) -> None:
    failures, again = delivery.failures + 1, _in(settings.WAKEFUL_DELIVERY_RETRY_SECONDS)
    logger.warning("Refused", extra={"ids": {"delivery": delivery.id, "error": error}})
    _change(delivery, failures=failures, unanswered=delivery.unanswered, try_at=again, error=error)
    is_last = failures >= settings.WAKEFUL_DELIVERY_ATTEMPTS
    if is_last and _change(delivery, status=Status.FAILED) and (message := delivery.own_message):
        count_as_undelivered(message, f"Delivery {failures} failed. {error}", clock.now())


def resend(delivery: Delivery) -> None:
    """Queue a held or failed delivery again, once an operator has seen that it never arrived."""
    afresh = {"first_tried_at": None, "unanswered": 0, "outages": 0, "failures": 0, "error": ""}
    stopped = Delivery.objects.filter(pk=delivery.pk, status__in=[Status.HELD, Status.FAILED])
    if not stopped.update(status=Status.PENDING, try_at=clock.now(), **afresh):
        raise Conflict("Only a delivery that is held or has failed can be resent.")
    if message := delivery.own_message:
        _firings_of(message).filter(reason__startswith=HELD).update(reason="It was sent again.")
    senders.notify()


def drop(delivery: Delivery) -> None:
    unsent = Delivery.objects.filter(pk=delivery.pk).exclude(status=Status.SENT)
    if not unsent.update(status=Status.DROPPED):
        raise Conflict("This delivery has already been sent.")
    senders.notify()


def event_of(room_id: str, message_id: str | None) -> str | None:
    """Return the id of a message's event, or of its first event if it was split."""
    events = Event.objects.filter(room_id=room_id, message=message_id).order_by("pk")
    return events.values_list("event_id", flat=True).first() if message_id else None


def wait_for_event(room: Room, event_id: str) -> None:
    """Wait briefly for an unknown event to be recorded, if it may be a delivery that is under way.

    A service can hand over a reply before it has answered the request that sent the message.
    """
    known = Event.objects.filter(room_id=room.room_id, event_id=event_id)
    under_way = Delivery.objects.filter(room=room, status=Status.PENDING, unanswered__gt=0)
    for _ in range(LOOKS):
        if known.exists() or not under_way.exists():
            break
        time.sleep(SECONDS_APART)


def _transaction_id(message: Message | None, part: int) -> str:
    if message and message.wakeup_id and message.scheduled_for:
        return f"{message.wakeup_id}.{message.scheduled_for:%Y%m%dT%H%M%S.%f}.{part}"
    return f"{message.id}.{part}" if message else ""


def _may_be_read(delivery: Delivery) -> bool:
    if not delivery.message or delivery.own_message:
        return True
    there = Member.objects.filter(conversation=delivery.message.conversation_id)
    return there.filter(principal=delivery.room.person_id, conversation__dissolved_at=None).exists()


def _content(delivery: Delivery, bot: Bot) -> Json:
    service, room, message = SERVICES[bot.service], delivery.room, delivery.message
    author = message.author if message else None
    text = delivery.text if author else service.spell(delivery.text, bot, bool(room.person_id))
    root, meant = delivery.root or None, []
    if own := delivery.own_message:
        # If the thread has no event, the message goes to the room itself.
        root = event_of(room.room_id, own.thread_id)
        users = User.objects.filter(service=service.name).select_related("person")
        called = users.filter(Q(person__name__in=own.mentions) | Q(person=delivery.notify))
        meant = [] if room.person_id else list(called.order_by("user_id"))
    speaker = delivery.speaker or (author.name if author else "")
    buttons = offered(delivery.buttons)
    return service.content_of(Outgoing(delivery, speaker, text, root, meant, buttons))


def _change(delivery: Delivery, **changes: object) -> bool:
    return bool(Delivery.objects.filter(pk=delivery.pk, status=Status.PENDING).update(**changes))


def _in(seconds: float) -> datetime:
    return clock.now() + timedelta(seconds=seconds)


def count_as_undelivered(message: Message, reason: str, now: datetime) -> None:
    """Fail the firing whose message a bridge has given up on. Call this inside a transaction."""
    wakeup = Wakeup.objects.all().locked().filter(pk=message.wakeup_id).first()
    posted = Firing.objects.filter(
        wakeup=message.wakeup_id, message_id=message.id, outcome=Firing.Outcome.POSTED
    )
    was_posted = posted.update(outcome=Firing.Outcome.FAILED, reason=reason)
    if wakeup and was_posted and wakeup.status not in (WakeupStatus.CANCELLED, WakeupStatus.FAILED):
        commit([transitions.fail_to_deliver(wakeup, reason, now)], now)


def ids_of(run: Execution, *, may_wait: bool) -> dict[str, str | None]:
    """Return the chat service's ids for a run's room, thread and message.

    `may_wait` waits briefly for the message to be sent, since a quick agent can finish first.
    """
    room = Room.objects.filter(pk=run.conversation_id).first()
    if not room:
        return {}
    unsent = Delivery.objects.filter(message=run.message_id, status=Status.PENDING)
    for _ in range(LOOKS if may_wait else 0):
        if not unsent.exists():
            break
        time.sleep(SECONDS_APART)
    return {
        "service": room.service,
        "service_room_id": room.room_id,
        "service_thread_id": event_of(room.room_id, run.thread_id),
        "service_event_id": event_of(room.room_id, run.message_id),
    }

"""The django-q2 task that sends notifications. A schedule runs it again for those that failed."""

import logging
import time
from datetime import timedelta

from django.conf import settings
from django.db import transaction
from django_q.tasks import async_task

from wakeful.auth.callers import Caller
from wakeful.conversations.models import Conversation
from wakeful.db import clock
from wakeful.notifications.channels import note_attempt
from wakeful.notifications.models import Notification
from wakeful.notifications.services import hand_on
from wakeful.timing import find_zone
from wakeful.words import in_words

logger = logging.getLogger(__name__)

MOST_ATTEMPTS = 8
"""A minute apart, then two, then four: about two hours in all."""

LATE = timedelta(minutes=1)

SECONDS_A_TASK = 30
"""Well within django-q2's time-out, at which it would kill the worker and its executions."""


def send_due() -> int:
    deadline, sent = time.monotonic() + SECONDS_A_TASK, 0
    broken: set[int] = set()
    while notification := _take_next(broken):
        if not _may_be_read(notification):
            notification.delete()
        elif _send(notification):
            sent += 1
        else:
            broken.add(notification.channel_id)  # The rest of its backlog delays no other.
        if time.monotonic() > deadline:
            async_task(send_due)
            break
    return sent


@transaction.atomic
def _take_next(broken: set[int]) -> Notification | None:
    """The attempt is counted, and the next one set, before it is made."""
    now = clock.now()
    due = Notification.objects.filter(try_at__lte=now).exclude(channel__in=broken)
    if notification := due.select_for_update(skip_locked=True).order_by("try_at", "id").first():
        notification.attempts += 1
        wait = timedelta(minutes=2 ** (notification.attempts - 1))
        notification.try_at = now + wait if notification.attempts < MOST_ATTEMPTS else None
        notification.save(update_fields=["attempts", "try_at"])
    return notification


def _may_be_read(notification: Notification) -> bool:
    """Checked before each attempt, since its person may have left or been removed meanwhile."""
    channel, id = notification.channel, notification.conversation_id
    if not (person := channel.person):
        return not id or Conversation.objects.open().filter(pk=id).exists()
    return person.is_active and (not id or Caller(person).conversations().filter(pk=id).exists())


def _send(notification: Notification) -> bool:
    channel, now, footer = notification.channel, clock.now(), notification.footer
    if now - notification.created_at > LATE:  # It may come after a newer one.
        written = in_words(notification.created_at, find_zone(settings.WAKEFUL_TIMEZONE))
        footer = f"This is from {written}.\n{footer}"
    is_sent = hand_on(notification, footer)
    its_row = Notification.objects.filter(pk=notification.pk)
    if is_sent:
        its_row.update(sent_at=now, try_at=None)
    else:
        logger.warning(
            "%s failed by %s, at attempt %d.", notification, channel, notification.attempts
        )
        its_row.filter(try_at=None).update(finding_of=None)  # The next repeat is news again.
    note_attempt(channel, is_sent)
    return is_sent

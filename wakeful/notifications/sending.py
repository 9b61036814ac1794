"""The django-q2 task that sends notifications. A schedule runs it again for those that failed."""

import logging
import time
from datetime import timedelta

from django.db import transaction
from django.utils import timezone
from django_q.tasks import async_task

from wakeful.conversations.auth.callers import Caller
from wakeful.notifications.channels import apprise_for
from wakeful.notifications.models import Notification

logger = logging.getLogger(__name__)

MOST_ATTEMPTS = 8
"""A minute apart, then two, then four: about two hours in all."""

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
    now = timezone.now()
    due = Notification.objects.filter(try_at__lte=now).exclude(channel__in=broken)
    if notification := due.select_for_update(skip_locked=True).order_by("try_at", "id").first():
        notification.attempts += 1
        wait = timedelta(minutes=2 ** (notification.attempts - 1))
        notification.try_at = now + wait if notification.attempts < MOST_ATTEMPTS else None
        notification.save(update_fields=["attempts", "try_at"])
    return notification


def _may_be_read(notification: Notification) -> bool:
    """Checked before each attempt, since its person may have left or been removed meanwhile."""
    person, id = notification.channel.person, notification.conversation_id
    return person.is_active and (not id or Caller(person).conversations().filter(pk=id).exists())


def _send(notification: Notification) -> bool:
    channel = notification.channel
    if apprise_for(channel.url).notify(notification.body, notification.title, body_format="text"):
        Notification.objects.filter(pk=notification.pk).update(sent_at=timezone.now(), try_at=None)
        return True
    logger.warning("%s failed by %s, at attempt %d.", notification, channel, notification.attempts)
    return False

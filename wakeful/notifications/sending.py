"""The django-q2 task that sends notifications. It also runs on a schedule, to retry failures."""

import logging
import time
from copy import copy
from datetime import timedelta
from itertools import accumulate

from django.conf import settings
from django_q.tasks import async_task

from wakeful.accounts.addresses import public_url
from wakeful.auth.callers import Caller
from wakeful.conversations.models import Conversation
from wakeful.conversations.posting import Severity
from wakeful.db import clock
from wakeful.db.locks import exclusively
from wakeful.notifications.channels import hand_on, note_attempt
from wakeful.notifications.models import Notification
from wakeful.notifications.outbox import LONGEST_BODY
from wakeful.timing import find_zone
from wakeful.words import in_words

logger = logging.getLogger(__name__)

MOST_ATTEMPTS = 8
"""Retries wait one minute, then two, then four, and so on: about two hours in all."""

LATE = timedelta(minutes=1)

SECONDS_A_TASK = 30
"""This is well within django-q2's timeout, which would kill the worker and its runs."""


def send_due() -> int:
    deadline, sent = time.monotonic() + SECONDS_A_TASK, 0
    broken: set[int] = set()
    while taken := _take_next(broken):
        readable = [each for each in taken if _may_be_read(each)]
        Notification.objects.filter(pk__in=[e.pk for e in taken if e not in readable]).delete()
        if readable and _send(readable):
            sent += 1
        elif readable:
            # Skip the rest of this channel's backlog, so that it delays no other channel.
            broken.add(taken[0].channel_id)
        if time.monotonic() > deadline:
            async_task(send_due)
            break
    return sent


@exclusively("notifications")
def _take_next(broken: set[int]) -> list[Notification]:
    """Claim the next due notification or, if it reports a change, all such for its channel.

    The attempt is counted and its retry scheduled before anything is sent.
    """
    now = clock.now()
    due = Notification.objects.filter(try_at__lte=now).exclude(channel__in=broken)
    taken = list(due.order_by("try_at", "id")[:1])
    if taken and taken[0].is_of_a_change:
        taken = list(due.filter(channel=taken[0].channel_id, is_of_a_change=True).order_by("id"))
    for each in taken:
        each.attempts += 1
        wait = timedelta(minutes=2 ** (each.attempts - 1))
        each.try_at = now + wait if each.attempts < MOST_ATTEMPTS else None
    Notification.objects.bulk_update(taken, ["attempts", "try_at"])
    return taken


def _as_one(several: list[Notification]) -> Notification:
    whole = copy(several[0])
    sizes = accumulate(len(each.body) + 2 for each in several)
    shown = max(1, sum(size < LONGEST_BODY for size in sizes))
    rest = [f"And {len(several) - shown} more."] if several[shown:] else []
    whole.title = f"Wakeful: {len(several)} changes to wake-ups"
    whole.body = "\n\n".join([*(each.body for each in several[:shown]), *rest])
    whole.severity = max((Severity(each.severity) for each in several), key=list(Severity).index)
    whole.footer, whole.message_id, whole.buttons = f"{public_url()}/timers", None, []
    return whole


def _may_be_read(notification: Notification) -> bool:
    """Check access before each attempt, since the person may have left or been removed."""
    channel, id = notification.channel, notification.conversation_id
    if not (person := channel.person):
        return not id or Conversation.objects.open().filter(pk=id).exists()
    return person.is_active and (not id or Caller(person).conversations().filter(pk=id).exists())


def _send(taken: list[Notification]) -> bool:
    notification = _as_one(taken) if taken[1:] else taken[0]
    channel, now, footer = notification.channel, clock.now(), notification.footer
    # Date a late notification, since it may arrive after a newer one.
    if now - notification.created_at > LATE:
        written = in_words(notification.created_at, find_zone(settings.WAKEFUL_TIMEZONE))
        footer = f"This is from {written}.\n{footer}"
    is_sent = hand_on(notification, footer)
    rows = Notification.objects.filter(pk__in=[each.pk for each in taken])
    if is_sent:
        rows.update(sent_at=now, try_at=None)
    else:
        logger.warning(
            "%s failed by %s, at attempt %d.", notification, channel, notification.attempts
        )
        # After the last attempt, forget the finding so that its next repeat is sent.
        rows.filter(try_at=None).update(finding_of=None)
    note_attempt(channel, is_sent)
    return is_sent

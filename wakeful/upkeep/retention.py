"""Delete old history, in batches so small that firing never waits long for one."""

import time
from collections.abc import Iterator
from datetime import datetime, timedelta
from itertools import islice, takewhile
from typing import Any

from axes.models import AccessAttempt
from django.conf import settings
from django.contrib.sessions.models import Session
from django.db import transaction
from django.db.models import Exists, Max, OuterRef, Q, QuerySet, Subquery
from django.dispatch import Signal
from django_q.models import OrmQ, Task

from wakeful.accounts.models import AuditEntry, Rate
from wakeful.bridges.models import Delivery, LinkCode, Relay
from wakeful.console.models import Submission
from wakeful.conversations.models import Activity, Conversation, Execution, GeneralPause, Message
from wakeful.conversations.models.conversation import keyed_workspace, remove_keyed_workspace
from wakeful.db import clock
from wakeful.db.ids import first_id_at
from wakeful.events.models import Event
from wakeful.members.erasure import empty_write_ahead_log
from wakeful.members.removal import finish_removals
from wakeful.notifications.models import Channel, Notification
from wakeful.runs import inbox
from wakeful.wakeups.models import (
    Change,
    Downtime,
    Firing,
    IdempotencyKey,
    Spending,
    Status,
    Wakeup,
)
from wakeful.wakeups.operations.idempotency import KEY_LIFETIME

BATCH_SIZE = 500
TIME_LIMIT_SECONDS = 60
"""How long one pruning may take, within django-q2's timeout. The next one continues the work."""
PAUSE_SECONDS = 0.02

forgetting = Signal()
"""Sent with `cutoff`, so that the kinds of wake-up that keep history in files can prune it."""


def prune() -> int:
    deadline, pruned = time.monotonic() + TIME_LIMIT_SECONDS, 0
    for rows in takewhile(lambda _: time.monotonic() < deadline, _expired(clock.now())):
        while time.monotonic() < deadline and (count := _delete_some(rows)):
            pruned += count
            time.sleep(PAUSE_SECONDS)
    _remove_erased_workspaces()
    finish_removals()
    inbox.forget_old()
    transaction.on_commit(empty_write_ahead_log)
    return pruned


def _remove_erased_workspaces() -> None:
    """Remove the folders of erased conversations that a crash has left behind."""
    folders = (each.name for each in keyed_workspace("").glob("con_*"))
    while ids := set(islice(folders, BATCH_SIZE)):
        for id in ids - set(Conversation.objects.filter(pk__in=ids).values_list("id", flat=True)):
            remove_keyed_workspace(id)


def _delete_some(rows: QuerySet[Any]) -> int:
    if ids := list(rows.order_by().values_list("pk", flat=True)[:BATCH_SIZE]):
        # Filter again under a lock, since a row may have been retried or snoozed meanwhile.
        with transaction.atomic():
            still = rows.filter(pk__in=ids).select_for_update(skip_locked=True, of=["self"])
            ids = list(still.values_list("pk", flat=True))
            rows.model._base_manager.filter(pk__in=ids).only("pk").delete()
    return len(ids)


def _expired(now: datetime) -> Iterator[QuerySet[Any]]:
    yield IdempotencyKey.objects.filter(created_at__lt=now - KEY_LIFETIME)
    yield Submission.objects.filter(sent_at__lt=now - timedelta(1))
    yield Rate.objects.filter(began_at__lt=now - timedelta(hours=1))
    yield Session.objects.filter(expire_date__lt=now)
    yield Relay.objects.filter(until__lt=now)
    yield LinkCode.objects.filter(expires_at__lt=now - timedelta(7))
    yield Channel.objects.filter(conversation__dissolved_at__lt=now - timedelta(1))
    yield AccessAttempt.objects.filter(attempt_time__lt=now - timedelta(1))
    # When only Celery runs, nothing takes tasks from django-q2's queue.
    yield OrmQ.objects.filter(lock__lt=now - timedelta(1))
    if days := min(settings.WAKEFUL_EVENT_DAYS, 100 * 366):
        yield _events_before(now - timedelta(days))
    # Retention is at least a day, which is as far back as caps and idempotency keys look.
    if days := min(settings.WAKEFUL_RETENTION_DAYS, 100 * 366):
        yield from _history_before(now - timedelta(days))


def _events_before(cutoff: datetime) -> QuerySet[Event]:
    """Return the old events that no waiting wake-up or unfinished run still needs."""
    if not (old := Event.objects.filter(pk__lt=first_id_at("evt", cutoff))).exists():
        return old.none()
    waiting = Wakeup.objects.filter(heard__isnull=False).values_list("heard", flat=True)
    unfinished = Execution.objects.unfinished().exclude(event_id=None).values("event_id")
    old = old.exclude(pk__in=[each["event"] for heard in waiting for each in heard or ()])
    return old.exclude(pk__in=unfinished)


def _history_before(cutoff: datetime) -> Iterator[QuerySet[Any]]:
    forgetting.send(None, cutoff=cutoff)
    active = Wakeup.objects.all().active()
    # Check `due_at` too, since a time that was skipped long ago may still be in the future.
    yield Firing.objects.filter(pk__lt=first_id_at("fir", cutoff), due_at__lt=cutoff)
    yield _events_before(cutoff)
    yield AuditEntry.objects.filter(pk__lt=first_id_at("aud", cutoff))
    yield Change.objects.filter(at__lt=cutoff)
    yield Spending.objects.filter(day__lt=cutoff.date() - timedelta(1))
    stands = Exists(active.filter(pk=OuterRef("finding_of")))
    yield Notification.objects.filter(~stands, pk__lt=first_id_at("not", cutoff), try_at=None)
    yield Delivery.objects.filter(pk__lt=first_id_at("del", cutoff), message=None)
    yield Task.objects.filter(stopped__lt=cutoff)
    yield GeneralPause.objects.filter(until__lt=cutoff)
    yield Downtime.objects.filter(ended_at__lt=cutoff)
    yield Activity.objects.filter(message_id__lt=first_id_at("msg", cutoff))
    # Keep an active wake-up's last run, since its reply is passed to the next run.
    is_last = Exists(active.filter(pk=OuterRef("wakeup_id"), last_message_id=OuterRef("message")))
    runs = Execution.objects.filter(pk__lt=first_id_at("exe", cutoff), finished_at__lt=cutoff)
    yield runs.filter(~is_last)
    yield from _messages_before(cutoff)
    ended = Wakeup.objects.filter(status__in=[Status.FIRED, Status.CANCELLED, Status.FAILED])
    # Keep ended wake-ups that came from a file, or applying it again would recreate them.
    is_in_no_file = Q(applied=None) | Q(conversation__dissolved_at__isnull=False)
    yield ended.filter(
        is_in_no_file,
        ~Exists(Firing.objects.filter(wakeup=OuterRef("pk"))),
        ~Exists(Change.objects.filter(wakeup=OuterRef("pk"))),
        created_at__lt=cutoff,
        due_at__lt=cutoff,
    )


def _messages_before(cutoff: datetime) -> Iterator[QuerySet[Message]]:
    """Yield batches of old messages, except those in the history that a wake-up's agent gets."""
    old = Message.objects.filter(pk__lt=first_id_at("msg", cutoff)).order_by("pk")
    after, columns = "", ("pk", "conversation", "thread", "silent")
    while rows := list(old.filter(pk__gt=after).values_list(*columns)[: 10 * BATCH_SIZE]):
        after, ids = rows[-1][0], []
        told_from = _history_of_wakeups({conversation for _, conversation, *_ in rows})
        for id, conversation, thread, is_silent in rows:
            first_told = told_from.get((conversation, thread))
            if is_silent or first_told is None or id < first_told:
                ids.append(id)
        for start in range(0, len(ids) or 1, BATCH_SIZE):
            yield _unneeded(Message.objects.filter(pk__in=ids[start : start + BATCH_SIZE]))


def _history_of_wakeups(conversation_ids: set[str]) -> dict[tuple[str, str | None], str]:
    """Map each (conversation, thread) with an active wake-up to its history's first message id."""
    active = Wakeup.objects.all().active().filter(conversation__in=conversation_ids)
    active = active.filter(notify_only=False).order_by()
    longest = active.aggregate(limit=Max("history_limit"))["limit"] or 0
    last = max(longest, settings.WAKEFUL_HISTORY_LIMIT, 1) - 1
    told_from = {}
    for wakeups, history in (
        (active.filter(thread_id=None), Message.objects.newest_in(OuterRef("conversation"))),
        (active.exclude(thread_id=None), Message.objects.newest_in(thread=OuterRef("thread_id"))),
    ):
        first = Subquery(history.values("id")[last : last + 1])
        for conversation, thread, id in wakeups.values_list("conversation", "thread_id", first):
            told_from[conversation, thread] = id or ""
    return told_from


def _unneeded(messages: QuerySet[Message]) -> QuerySet[Message]:
    """Leave out messages that have a run, an unsent delivery, or a thread that is still in use."""
    it = OuterRef("pk")
    in_threads = Wakeup.objects.all().active().filter(conversation=OuterRef("conversation"))
    return messages.filter(
        ~Exists(Execution.objects.filter(message=it)),
        ~Exists(Message.objects.filter(thread=it)),
        ~Exists(in_threads.filter(thread_id=it)),
        ~Exists(Delivery.objects.filter(message=it, status__in=["pending", "held"])),
    )

"""The fast path of firing: the reads and writes that a whole batch of wake-ups shares."""

from collections.abc import Collection, Sequence
from datetime import datetime
from functools import partial
from typing import Any

from django.db.models import Count, Exists, Min, Q, QuerySet, Value

from wakeful.conversations.models import Execution
from wakeful.db import bulk
from wakeful.db.compiled import compiled
from wakeful.db.drafts import columns, draft, load
from wakeful.wakeups.models import ACTIVE, Cue, Firing, Heartbeat, Progress, Status, Wakeup
from wakeful.wakeups.models.heartbeat import STALE_AFTER

Rows = QuerySet[Any, Any]

IS_ACTIVE = ~Q(status__in=[each for each in Status.values if each not in ACTIVE])
"""Said so, it keeps a database with stale statistics from reading the index of all active ones."""

new_firing = partial(draft, Firing)


def claim_due(now: datetime, limit: int) -> list[Wakeup]:
    """Locked until the commit. Rows that another poller holds are passed over."""
    return load(Wakeup, _claim_due(now, limit=limit))


def claim_gated(limit: int) -> list[Wakeup]:
    return load(Wakeup, _claim_gated(limit=limit))


def lock_affected(ids: Collection[str], surely: Collection[str]) -> list[Wakeup]:
    """Of `ids`, those that a finished run changes; and all of `surely`."""
    return load(Wakeup, _lock_affected([*ids, *surely], surely)) if ids or surely else []


def insert(wakeups: Sequence[Wakeup]) -> None:
    bulk.insert(wakeups)


def with_texts(conversation_ids: Collection[str], texts: Collection[str]) -> list[Wakeup]:
    """Active ones, and no more than are worth comparing."""
    return load(Wakeup, _with_texts(conversation_ids, texts))


@compiled
def _with_texts(conversation_ids: Collection[str], texts: Collection[str]) -> Rows:
    active = Wakeup.objects.all().active().filter(conversation__in=conversation_ids, text__in=texts)
    return active.order_by().values_list(*columns(Wakeup))[:1000]


@compiled
def names_in(conversation_ids: Collection[str]) -> Rows:
    active = Wakeup.objects.all().active().filter(conversation__in=conversation_ids)
    return active.filter(name__isnull=False).order_by().values_list("conversation", "name")


@compiled
def taken(ids: Collection[str]) -> Rows:
    return Wakeup.objects.filter(pk__in=ids).order_by().values_list("id")


def save(progress: Sequence[tuple[str, Progress]], firings: Sequence[Firing]) -> None:
    bulk.insert(firings)
    rows = [
        dict(zip(Progress._fields, p, strict=True), id=id, look_at=p.look_at) for id, p in progress
    ]
    bulk.update(Wakeup, rows)


@compiled
def due_beyond(now: datetime, *, count: int) -> Rows:
    """One row, if more than `count` wake-ups are due."""
    return Wakeup.objects.all().due(now).values_list("look_at")[count : count + 1]


def next_look(now: datetime) -> datetime | None:
    """When the poller next has something to do."""
    ((look_at, is_cued),) = _next_look()
    return now if is_cued else look_at


@compiled
def first_cue() -> Rows:
    return Cue.objects.values_list("id")[:1]


@compiled
def listening_for(name: str, conversation_ids: Collection[str]) -> Rows:
    active = Wakeup.objects.all().active().filter(on_event=name, on_event__isnull=False)
    return active.filter(conversation__in=conversation_ids).order_by().values_list("id", "match")


@compiled
def followed(wakeup_ids: Collection[str]) -> Rows:
    """Of these, those that an active wake-up follows. One may be given more than once."""
    followers = Wakeup.objects.filter(IS_ACTIVE, after__in=wakeup_ids, after__isnull=False)
    return followers.order_by().values_list("after")


@compiled
def _next_look() -> Rows:
    """Grouped by a constant, it has one row even if nothing waits."""
    waiting = Wakeup.objects.filter(look_at__isnull=False).order_by().values(all=Value(1))
    return waiting.annotate(first=Min("look_at")).values_list("first", Exists(Cue.objects.all()))


@compiled
def awaiting_replies(conversation_ids: Collection[str]) -> Rows:
    waiting = Wakeup.objects.filter(IS_ACTIVE, unless_reply__isnull=False)
    return waiting.filter(conversation__in=conversation_ids).order_by().values_list("id")


@compiled
def unanswered(message_ids: Collection[str]) -> Rows:
    runs = Execution.objects.unfinished().filter(message__in=message_ids)
    return runs.order_by().values_list("wakeup_id", "agent")


def queued_firings(wakeup_ids: Collection[str], agent_ids: Collection[int]) -> dict[Any, int]:
    """How many of each wake-up's messages wait for an agent. The outbox is indexed by agent."""
    runs = Execution.objects.queued().filter(agent__in=agent_ids, wakeup_id__in=wakeup_ids)
    return dict(runs.order_by().values_list("wakeup_id").annotate(Count("message", distinct=True)))


@compiled
def _claim_due(now: datetime, *, limit: int) -> Rows:
    return _claimed(Wakeup.objects.all().due(now), limit)


@compiled
def _claim_gated(*, limit: int) -> Rows:
    return _claimed(Wakeup.objects.filter(gated=True).order_by("due_at"), limit)


def _claimed(rows: QuerySet[Wakeup], limit: int) -> Rows:
    claimed = rows.select_for_update(skip_locked=True, no_key=True)
    return claimed.values_list(*columns(Wakeup))[:limit]


@compiled
def _lock_affected(ids: Collection[str], surely: Collection[str]) -> Rows:
    is_affected = Q(status=Status.FIRING) | Q(streak__gt=0) | Q(pk__in=surely)
    affected = Wakeup.objects.all().filter(is_affected, pk__in=ids)
    return affected.locked().values_list(*columns(Wakeup))


def is_polled(now: datetime) -> bool:
    """Whether a cluster is alive."""
    return bool(_seen_after(now - STALE_AFTER))


@compiled
def _seen_after(instant: datetime) -> Rows:
    return Heartbeat.objects.filter(seen_at__gt=instant).values_list("name")[:1]


@compiled
def active_in(conversation_id: str, kind: str) -> Rows:
    here = Wakeup.objects.all().active().filter(conversation=conversation_id, kind=kind)
    return here.order_by().values("kind").annotate(count=Count("*")).values_list("count")

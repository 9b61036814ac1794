"""The fast path of firing: the reads and writes that a whole batch of wake-ups shares."""

from collections.abc import Collection, Sequence
from datetime import datetime
from functools import partial
from typing import Any

from django.db.models import Count, Exists, Min, Q, QuerySet, Value

from wakeful.conversations.models import Execution, WaitingFor
from wakeful.conversations.models.execution import AGENT_ID
from wakeful.db import bulk
from wakeful.db.compiled import compiled
from wakeful.db.drafts import columns, draft, load
from wakeful.timing import Once
from wakeful.wakeups.models import (
    ACTIVE,
    Firing,
    Heartbeat,
    LeaderEnding,
    Progress,
    Role,
    Status,
    Wakeup,
)
from wakeful.wakeups.models.heartbeat import STALE_AFTER

Rows = QuerySet[Any, Any]

IS_ACTIVE = ~Q(status__in=[each for each in Status.values if each not in ACTIVE])
"""Written as a negation, so a planner with stale statistics won't scan the index of active rows."""

new_firing = partial(draft, Firing)
new_wakeup = draft


def claim_due(now: datetime, limit: int) -> list[Wakeup]:
    """Lock and load due wake-ups, skipping rows that another poller has locked.

    If the batch is full and has repeats in it, due one-time wake-ups are claimed as well, so that
    they don't wait behind a backlog.
    """
    due = load(Wakeup, _claim_due(now, limit=limit))
    if len(due) < limit or not any(each.recurring for each in due):
        return due
    singles = load(Wakeup, _claim_single_times(now, limit=limit))
    return list({each.id: each for each in (*singles, *due)}.values())


def claim_gated(limit: int) -> list[Wakeup]:
    return load(Wakeup, _claim_gated(limit=limit))


def lock_affected(ids: Collection[str], surely: Collection[str]) -> list[Wakeup]:
    """Lock all of `surely`, and those of `ids` that a run's end changes: the firing or failing."""
    return load(Wakeup, _lock_affected([*ids, *surely], surely)) if ids or surely else []


def insert(wakeups: Sequence[Wakeup]) -> None:
    bulk.insert(wakeups)


def with_texts(conversation_ids: Collection[str], texts: Collection[str]) -> list[Wakeup]:
    """Load up to 1000 active wake-ups that have one of these texts, to look for duplicates."""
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
    # A time that was not posted may have a firing already. That must not make a cancel fail.
    bulk.insert([each for each in firings if each.outcome == Firing.Outcome.POSTED])
    bulk.insert([each for each in firings if each.outcome != Firing.Outcome.POSTED], if_new=True)
    rows = [
        dict(zip(Progress._fields, p, strict=True), id=id, look_at=p.look_at) for id, p in progress
    ]
    bulk.update(Wakeup, rows)


@compiled
def due_beyond(now: datetime, *, count: int) -> Rows:
    """Return one row if more than `count` wake-ups are due, and otherwise none."""
    return Wakeup.objects.all().due(now).values_list("look_at")[count : count + 1]


def next_look(now: datetime) -> datetime | None:
    """Return when the poller next has something to do."""
    ((look_at, has_endings),) = _next_look()
    return now if has_endings else look_at


@compiled
def first_leader_ending() -> Rows:
    return LeaderEnding.objects.values_list("id")[:1]


@compiled
def listening_for(name: str, conversation_ids: Collection[str]) -> Rows:
    active = Wakeup.objects.all().active().filter(on_event=name, on_event__isnull=False)
    return active.filter(conversation__in=conversation_ids).order_by().values_list("id", "match")


@compiled
def followed(wakeup_ids: Collection[str]) -> Rows:
    """Find which of these wake-ups have an active follower. The result may repeat an id."""
    followers = Wakeup.objects.filter(IS_ACTIVE, after__in=wakeup_ids, after__isnull=False)
    return followers.order_by().values_list("after")


@compiled
def _next_look() -> Rows:
    """Group by a constant, so that there is one row even if no wake-up is waiting."""
    waiting = Wakeup.objects.filter(look_at__isnull=False).order_by().values(all=Value(1))
    return waiting.annotate(first=Min("look_at")).values_list(
        "first", Exists(LeaderEnding.objects.all())
    )


@compiled
def awaiting_replies(conversation_ids: Collection[str]) -> Rows:
    waiting = Wakeup.objects.filter(IS_ACTIVE, unless_reply__isnull=False)
    return waiting.filter(conversation__in=conversation_ids).order_by().values_list("id")


@compiled
def unanswered(message_ids: Collection[str], wakeup_ids: Collection[str]) -> Rows:
    """Find the unfinished runs of these messages, and the wake-ups' runs that wait for a person."""
    asking = Execution.objects.queued().filter(put_off_for=WaitingFor.PERSON)
    last, others = (
        runs.order_by().values_list("wakeup_id", "agent", "put_off_for")
        for runs in (
            Execution.objects.unfinished().filter(message__in=message_ids),
            asking.filter(wakeup_id__in=wakeup_ids),
        )
    )
    return last.union(others, all=True)


def queued_firings(wakeup_ids: Collection[str], agent_ids: Collection[int]) -> dict[Any, int]:
    """Count each wake-up's messages that have a queued run. `agent_ids` lets it use an index."""
    runs = Execution.objects.queued().filter(agent__in=agent_ids, wakeup_id__in=wakeup_ids)
    return dict(runs.order_by().values_list("wakeup_id").annotate(Count("message", distinct=True)))


def waiting_for_agents(wakeup_ids: Collection[str], agent_ids: Collection[int]) -> set[Any]:
    """Find the (wake-up id, agent id) pairs, among these, that have an unfinished run."""
    runs = Execution.objects.unfinished_of(wakeup_ids).alias(whose=AGENT_ID)
    return set(runs.filter(whose__in=agent_ids).order_by().values_list("wakeup_id", "agent"))


@compiled
def _claim_due(now: datetime, *, limit: int) -> Rows:
    return _claimed(Wakeup.objects.all().due(now), limit)


@compiled
def _claim_single_times(now: datetime, *, limit: int) -> Rows:
    return _claimed(Wakeup.objects.all().due(now).filter(rule_type=Once.type), limit)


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
    """Return whether any poller has a fresh heartbeat."""
    return bool(_seen_after(now - STALE_AFTER[Role.POLLER]))


@compiled
def _seen_after(instant: datetime) -> Rows:
    return Heartbeat.objects.filter(role=Role.POLLER.value, seen_at__gt=instant).values_list(
        "name"
    )[:1]


@compiled
def active_in(conversation_ids: Collection[str], kind: str) -> Rows:
    here = Wakeup.objects.all().active().filter(conversation__in=conversation_ids, kind=kind)
    return here.order_by().values_list("conversation").annotate(count=Count("*"))

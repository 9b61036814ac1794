"""Precompiled queries that nearly every request makes, and the bulk insert of audit entries."""

from collections.abc import Collection, Sequence
from typing import Any

from django.db.models import QuerySet, prefetch_related_objects

from wakeful.accounts.models import Agent, AuditEntry, Key, Principal
from wakeful.db import bulk
from wakeful.db.compiled import compiled
from wakeful.db.drafts import columns, load

Rows = QuerySet[Any, Any]


def key_with(digest: str) -> Key | None:
    """Return the usable key with this digest, with its principal loaded, or None."""
    split = len(columns(Key))
    for row in _key_with(digest):
        (key,) = load(Key, [row[:split]])
        (key.principal,) = load(Principal, [row[split:]])
        return key
    return None


def agents_by_id(ids: Collection[int]) -> dict[int, Agent]:
    """Return the agents by id, with their model aliases loaded."""
    agents = load(Agent, _agents(ids))
    prefetch_related_objects([each for each in agents if each.model_id], "model")
    return {each.pk: each for each in agents}


def owner() -> Principal:
    """Return `Principal.objects.owner()` ten times as fast, since an agent's create needs it."""
    return load(Principal, _owner())[0]


@compiled
def _owner() -> Rows:
    people = Principal.objects.filter(is_agent=False)
    return people.order_by("id").values_list(*columns(Principal))[:1]


@compiled
def lock_active(ids: Collection[int]) -> Rows:
    active = Principal.objects.active().filter(pk__in=ids).order_by("id")
    return active.select_for_update(no_key=True).values_list("id")


@compiled
def _key_with(digest: str) -> Rows:
    its_holder = (f"principal__{name}" for name in columns(Principal))
    return Key.objects.usable().filter(digest=digest).values_list(*columns(Key), *its_holder)


@compiled
def _agents(ids: Collection[int]) -> Rows:
    return Agent.objects.filter(pk__in=ids).order_by().values_list(*columns(Agent))


def insert_entries(entries: Sequence[AuditEntry]) -> None:
    bulk.insert(entries)

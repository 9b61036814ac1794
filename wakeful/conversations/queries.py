"""The fast path of posting: the reads and writes that every firing and every reply makes."""

from collections.abc import Collection, Sequence
from datetime import datetime
from functools import partial
from typing import Any

from django.db.models import BooleanField, ExpressionWrapper, Max, Q, QuerySet

from wakeful.conversations.models import (
    Activity,
    Conversation,
    Discussion,
    Execution,
    GeneralPause,
    Member,
    Message,
)
from wakeful.db import bulk
from wakeful.db.compiled import compiled
from wakeful.db.drafts import columns, draft, load
from wakeful.errors import NotFound, quote

new_message = partial(draft, Message)
new_execution = partial(draft, Execution)
new_discussion = partial(draft, Discussion)
new_activity = partial(draft, Activity)
save_activity = partial(bulk.insert, replacing=True)


def insert_posts(
    messages: Sequence[Message], executions: Sequence[Execution], discussions: Sequence[Discussion]
) -> None:
    bulk.insert(messages)
    bulk.insert(executions)
    bulk.insert(discussions, replacing=True)


def keyed_conversations(agent_id: int, keys: Collection[str]) -> dict[str, Conversation]:
    return {str(each.key): each for each in load(Conversation, _keyed(agent_id, keys))}


def insert_keyed(agent_id: int, keys: Collection[str]) -> dict[str, Conversation]:
    """Create and return the conversations for these keys. Sorting the keys prevents deadlocks."""
    new = [draft(Conversation, name=key[:100], key=key, lead_id=agent_id) for key in sorted(keys)]
    bulk.insert(new, if_new=True)
    found = keyed_conversations(agent_id, keys)
    made = {each.id for each in new} & {each.id for each in found.values()}
    bulk.insert([draft(Member, conversation_id=id, principal_id=agent_id) for id in made])
    return found


def pauses_beyond(instant: datetime) -> list[GeneralPause]:
    """Load the general pauses that had not ended at this instant. There are seldom any."""
    return load(GeneralPause, _pauses_beyond(instant))


@compiled
def _pauses_beyond(instant: datetime) -> QuerySet[Any, Any]:
    return (
        GeneralPause.objects.lasting_beyond(instant).order_by().values_list(*columns(GeneralPause))
    )


@compiled
def _keyed(agent_id: int, keys: Collection[str]) -> QuerySet[Any, Any]:
    rows = Conversation.objects.filter(key__in=keys, lead=agent_id)
    return rows.order_by().values_list(*columns(Conversation))


@compiled
def lock_open(conversation_ids: Collection[str]) -> QuerySet[Any, Any]:
    rows = Conversation.objects.open().filter(pk__in=conversation_ids)
    return rows.select_for_update(no_key=True).order_by("id").values_list("id")


@compiled
def last_rounds(conversation_ids: Collection[str]) -> QuerySet[Any, Any]:
    runs = Execution.objects.unfinished().filter(conversation__in=conversation_ids)
    return runs.order_by().values_list("conversation").annotate(Max("round"))


@compiled
def members_of(conversation_ids: set[str]) -> QuerySet[Any, Any]:
    members = Member.objects.filter(conversation__in=conversation_ids, principal__is_active=True)
    return members.values_list(
        *("conversation", "conversation__lead", "conversation__key", "conversation__directory"),
        *("principal", "principal__name"),
        *("principal__is_agent", "principal__agent__autonomy"),
        *("principal__agent__daily_budget_usd", "principal__agent__user_daily_budget_usd"),
        "principal__agent__runner",
        ExpressionWrapper(Q(principal__agent__down_since__isnull=False), BooleanField()),
    )


def conversation_of(member_id: int, id: str) -> Conversation | None:
    return next(iter(load(Conversation, _conversation_of(member_id, id))), None)


@compiled
def _conversation_of(member_id: int, id: str) -> QuerySet[Any, Any]:
    rows = Conversation.objects.open().filter(members=member_id, pk=id)
    return rows.order_by().values_list(*columns(Conversation))


def home_of(agent_id: int) -> Conversation:
    return load(Conversation, _home_of(agent_id))[0]


@compiled
def _home_of(agent_id: int) -> QuerySet[Any, Any]:
    rows = Conversation.objects.filter(home_of=agent_id)
    return rows.order_by().values_list(*columns(Conversation))


def last_message_id() -> str:
    return next((id for (id,) in _last_message()), "")


@compiled
def _last_message() -> QuerySet[Any, Any]:
    return Message.objects.order_by("-id").values_list("id")[:1]


def lock_conversation(id: str) -> Conversation:
    """Lock a conversation, so that its members and caps can't change. Posting is not blocked."""
    for locked in load(Conversation, _lock_conversation(id)):
        return locked
    raise NotFound(f"There is no conversation {quote(id)}.")


@compiled
def _lock_conversation(id: str) -> QuerySet[Any, Any]:
    rows = Conversation.objects.open().filter(pk=id).order_by()
    return rows.select_for_update(no_key=True).values_list(*columns(Conversation))


@compiled
def last_costs(agent: int, *, limit: int) -> QuerySet[Any, Any]:
    return Execution.objects.filter(agent=agent).values_list("cost_usd")[:limit]

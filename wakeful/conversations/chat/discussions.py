"""The bounds on agents waking each other."""

from collections.abc import Collection, Iterable
from datetime import datetime
from typing import Any

from django.conf import settings
from django.db.models import Count

from wakeful.conversations.chat.mentions import names_in
from wakeful.conversations.chat.posting import Post, wake
from wakeful.conversations.models import Conversation, Discussion, Execution, Message
from wakeful.conversations.rosters import Seat, roster_of


def agent_post(message: Message, lineage: dict[str, Any]) -> Post:
    """An agent's message wakes the agents that it mentions, as far as the discussion allows."""
    if not (names := names_in(message.text)):
        return Post(message)
    roster = roster_of(message.conversation_id, names)
    message.mentions = [name for name in names if name in roster]
    others = [seat for seat in roster.agents(names) if seat.id != message.author_id]
    wakeable = _with_replies_left(others, message.conversation_id, message.created_at)
    return Post(message, wake(wakeable, message, **lineage))


def lock_for(texts: Iterable[tuple[str, str]]) -> None:
    """Lock the conversations before `agent_post` counts replies, so that no other slips past."""
    if ids := [conversation_id for conversation_id, text in texts if "@" in text]:
        list(Conversation.objects.select_for_update(no_key=True).filter(pk__in=ids).order_by("id"))


def end_discussions(conversations: Collection[Conversation], now: datetime) -> None:
    Discussion.objects.filter(conversation__in=conversations, ends_at__gt=now).update(ends_at=now)


def _with_replies_left(agents: list[Seat], conversation_id: str, now: datetime) -> list[Seat]:
    discussion = Discussion.objects.filter(conversation=conversation_id, ends_at__gt=now).first()
    if discussion is None:
        return []
    since = Execution.objects.filter(
        conversation=conversation_id, message__gte=discussion.first_message_id
    )
    replies = dict(since.order_by().values_list("agent").annotate(Count("id")))
    return [a for a in agents if replies.get(a.id, 0) < settings.WAKEFUL_DISCUSSION_MAX_REPLIES]

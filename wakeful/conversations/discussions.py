"""The bounds on agents waking each other."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from datetime import datetime
from typing import Any

from django.conf import settings
from django.db.models import Count, F

from wakeful.conversations.mentions import names_in
from wakeful.conversations.models import Conversation, Discussion, Execution, Message
from wakeful.conversations.posting import Post, wake
from wakeful.conversations.rosters import rosters_of


def agent_posts(said: Sequence[tuple[Message, dict[str, Any]]], now: datetime) -> list[Post]:
    """Make a post of each agent's message, which comes with the lineage of the runs it causes.

    A message wakes the agents that it mentions, as far as its discussion allows.
    """
    names = {message.id: names_in(message.text) for message, _ in said if "@" in message.text}
    places = {message.conversation_id for message, _ in said if names.get(message.id)}
    rosters = rosters_of(places, (name for each in names.values() for name in each))
    replies, posts = _replies_so_far(places, now), []
    for message, lineage in said:
        here, woken = message.conversation_id, []
        if mentioned := names.get(message.id):
            message.mentions = [name for name in mentioned if name in rosters[here]]
        if mentioned and here in replies:
            woken = [
                agent
                for agent in rosters[here].agents(mentioned)
                if agent.id != message.author_id
                and replies[here][agent.id] < settings.WAKEFUL_DISCUSSION_MAX_REPLIES
            ]
            replies[here].update(agent.id for agent in woken)
        posts.append(Post(message, wake(woken, message, **lineage)))
    return posts


def lock_for(texts: Iterable[tuple[str, str]]) -> None:
    """Lock the conversations before `agent_posts` counts replies, so that no other slips past."""
    if ids := [conversation_id for conversation_id, text in texts if "@" in text]:
        Conversation.objects.filter(pk__in=ids).lock_ids()


def end_discussions(conversations: Collection[Conversation], now: datetime) -> None:
    Discussion.objects.filter(conversation__in=conversations, ends_at__gt=now).update(ends_at=now)


def _replies_so_far(conversation_ids: Collection[str], now: datetime) -> dict[str, Counter[int]]:
    """Count each agent's runs, in each of these conversations whose discussion is open."""
    if not conversation_ids:
        return {}
    discussions = Discussion.objects.filter(conversation__in=conversation_ids, ends_at__gt=now)
    replies = {id: Counter[int]() for id in discussions.values_list("conversation", flat=True)}
    runs = Execution.objects.filter(
        conversation__in=replies, message__gte=F("conversation__discussion__first_message_id")
    )
    counts = runs.order_by().values_list("conversation", "agent").annotate(Count("id"))
    for here, agent, count in counts:
        replies[here][agent] = count
    return replies

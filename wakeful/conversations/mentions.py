"""Finding whom a message mentions, and limiting how often agents wake each other."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from datetime import datetime
from typing import Any

from django.conf import settings
from django.db.models import Count, F

from wakeful.accounts.models import Principal, Team
from wakeful.accounts.principals import NAME
from wakeful.conversations.models import Conversation, Discussion, Execution, Message
from wakeful.conversations.posting import Post, wake
from wakeful.conversations.rosters import Roster, roster_of, rosters_of
from wakeful.conversations.signals import mentioning
from wakeful.errors import Invalid, about, quote
from wakeful.words import listed

MENTION = re.compile(
    rf"```.*?```|`[^`\n]*`|(?<![\w@/.+-])(?<!:\*\*\*)@({NAME})(?![\w/]|\.\w)", re.DOTALL
)
"""A mention does not count in code, an e-mail address, a URL or a package's scope."""

AFTER_A_CONDITION = re.compile(
    r"(?i)\b(?:if|when|whenever)\b[^@`\n]{1,300}(?:,|\bthen) (?=@[\w-]+ (?!and\b|or\b))"
)
"""Matches up to the name in "if it is down, @ops restart it"."""

MOST_NAMES = 200


def names_in(text: str) -> list[str]:
    names = dict.fromkeys(name.lower() for name in MENTION.findall(text) if name)
    return list(names)[:MOST_NAMES]


def announce_mentions(
    asker: Principal, conversation: Conversation, text: str, also: Iterable[str] = ()
) -> None:
    text = " ".join([*(f"@{name}" for name in also), text])
    mentioning.send(Conversation, asker=asker, conversation=conversation, text=text)


def read_mentions(
    conversation_id: str, text: str, also: Sequence[str] = ()
) -> tuple[Roster, list[str]]:
    roster = roster_of(conversation_id, [*also, *names_in(text)])
    return roster, mentions_in(text, also, roster)


def mentions_in(text: str, also: Sequence[str], roster: Roster) -> list[str]:
    """Return the members and teams that are mentioned, and refuse any from outside.

    An @word in the text that is nobody's name is ignored.
    """
    names = names_in(text)
    with about("mentions"):
        check_members(also, roster)
    with about("text"):
        # A product's user doesn't know the workspace's names, and may type one by chance.
        if not roster.key and (unknown := [name for name in names if name not in roster]):
            for rows in (Principal.objects.active(), Team.objects.all()):
                check_members(rows.filter(name__in=unknown).values_list("name", flat=True), roster)
        mentions = [name for name in dict.fromkeys([*also, *names]) if name in roster]
        _check_teams_are_whole(mentions, roster)
    return mentions


def check_members(names: Iterable[str], roster: Roster) -> None:
    if absent := [quote(name) for name in names if name not in roster]:
        raise Invalid(
            f"{listed(absent)} can't be mentioned: not a member of this conversation. "
            f"Its members are {listed(roster.names[:30])}."
        )


def check_addressee(task: str, roster: Roster) -> None:
    """Refuse a task that gives an order to an unknown @name, since a typo would wake the lead."""
    for at in (0, *(found.end() for found in AFTER_A_CONDITION.finditer(task))):
        if not roster.key and (addressee := MENTION.match(task, at)):
            check_members(names_in(addressee[0]), roster)


def _check_teams_are_whole(mentions: list[str], roster: Roster) -> None:
    names = roster.teams.keys() & mentions
    for team in Team.objects.filter(name__in=names) if names else ():
        if absent := [agent for agent in team.agents if agent.name not in roster]:
            raise Invalid(f"The team {team} lacks {listed(absent)} in this conversation.")


def agent_posts(said: Sequence[tuple[Message, dict[str, Any]]], now: datetime) -> list[Post]:
    """Build a post for each agent's message. `said` pairs it with the lineage for its runs.

    A message wakes the agents that it mentions, within the limits of the open discussion.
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
    """Lock the conversations whose texts may mention someone. `texts` has (id, text) pairs.

    Call this before `agent_posts`, or concurrent replies could exceed a discussion's limit.
    """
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

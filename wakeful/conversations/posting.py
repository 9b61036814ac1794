"""The one way in which a message, and the work that it causes, gets into a conversation."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from enum import StrEnum
from typing import Any

from django.db import transaction

from wakeful.conversations.models import Discussion, Execution, Message
from wakeful.conversations.models.message import new_message_id
from wakeful.conversations.queries import (
    insert_posts,
    last_message_id,
    last_rounds,
    new_discussion,
    new_execution,
)
from wakeful.conversations.rosters import Participant
from wakeful.conversations.signals import dispatchers, posted
from wakeful.db.locks import begin_writing, wait_for_writers
from wakeful.errors import quote
from wakeful.markup import with_quotations_as_text
from wakeful.masking import without_passwords

OWNER = 0
"""Stands for the owner's id in `notify`, so that posting needs no query for it."""


class Severity(StrEnum):
    INFO = "info"
    SUCCESS = "success"
    WARNING = "warning"
    FAILURE = "failure"


@dataclass(frozen=True, slots=True)
class About:
    """What a notification says besides its text. Its reader has nothing else at hand."""

    severity: Severity = Severity.INFO
    subject: str = ""
    """Such as "schedule backups (sch_4f2k9q)"."""
    page: str = ""
    """The path that it links to, if not its conversation's."""
    footer: str = ""
    finding: tuple[str, int | None] | None = None
    """A silent run's wake-up and agent. Their finding is not sent again until it changes."""
    buttons: tuple[str, ...] = ()
    """Buttons, for a chat service that has them."""
    is_of_a_change: bool = False
    """Set if it tells what someone's act has done to a wake-up. One act may touch dozens."""


@dataclass(frozen=True, slots=True)
class Post:
    message: Message
    executions: Sequence[Execution] = ()
    discussion_seconds: int | None = None
    """Set if it counts as a person's message, which starts the discussion anew."""
    notify: int | None = None
    """If set, it also goes to its conversation's channels, and this person's or the OWNER's."""
    for_members_only: bool = True
    """False if it says nothing of the conversation, so that an outsider may be notified."""
    about: About = About()


def subject_of(kind: str, id: str, name: str | None, text: str) -> str:
    return f"{kind} {name or quote(' '.join(text[:200].split()), 40)} ({id})"


def wake(agents: Sequence[Participant], message: Message, **options: Any) -> list[Execution]:
    team_members = sum(1 for agent in agents if agent.team and not agent.coordinates)
    return [
        new_execution(
            agent_id=agent.id,
            conversation_id=message.conversation_id,
            wakeup_id=message.wakeup_id,
            message_id=message.id,
            triggered_by=message.origin if message.wakeup_id else Message.CHAT,
            created_at=message.created_at,
            team=agent.team,
            coordinates=agent.coordinates,
            members_left=team_members if agent.coordinates else 0,
            **{"thread_id": message.thread_id, **options},
        )
        for agent in agents
    ]


def notice(
    conversation_id: str,
    thread_id: str | None,
    text: str,
    now: datetime,
    notify: int | None = None,
    about: About = About(Severity.WARNING),
) -> Post:
    """Something that Wakeful itself has to say. It wakes nobody."""
    message = Message(
        conversation_id=conversation_id,
        thread_id=thread_id,
        text=with_quotations_as_text(without_passwords(text)),
        origin=Message.NOTICE,
        created_at=now,
    )
    return Post(message, notify=notify, about=about)


@transaction.atomic(savepoint=False)
def publish(posts: Sequence[Post]) -> None:
    """Write the posts, with a number of queries that does not grow with theirs."""
    # A due time's message is in order already, since its firing names it.
    _put_in_order([post for post in posts if not post.message.scheduled_for])
    executions = [execution for post in posts for execution in post.executions]
    _take_turns([each for each in executions if each.conversation_key])
    insert_posts([post.message for post in posts], executions, _discussions(posts))
    if posts:
        posted.send(Message, posts=posts)
    if executions:
        dispatchers.notify()


def _put_in_order(posts: Sequence[Post]) -> None:
    """Renew the messages' ids if another message was posted, or the clock set back, meanwhile."""
    last = begin_posting(post.message.conversation_id for post in posts) if posts else ""
    for post in posts if any(each.message.id <= last for each in posts) else ():
        last = post.message.id = new_message_id(after=last)
        for execution in post.executions:
            execution.message_id = last


def _take_turns(keyed: Sequence[Execution]) -> None:
    """A user's second run waits behind the first of every other user."""
    rounds = dict(last_rounds({each.conversation_id for each in keyed})) if keyed else {}
    for each in keyed:
        each.round = rounds[each.conversation_id] = rounds.get(each.conversation_id, -1) + 1


def _discussions(posts: Sequence[Post]) -> list[Discussion]:
    latest = {p.message.conversation_id: p for p in posts if p.discussion_seconds is not None}
    return [
        new_discussion(
            conversation_id=conversation_id,
            first_message_id=post.message.id,
            ends_at=post.message.created_at + timedelta(seconds=post.discussion_seconds or 0),
        )
        # Sorted, or two pollers could each hold a row that the other waits for.
        for conversation_id, post in sorted(latest.items())
    ]


def begin_posting(conversation_ids: Iterable[str]) -> str:
    """Return the id that this transaction's messages must follow. Messages are listed in the order
    of their ids, so none may appear behind one that has been listed.
    """
    begin_writing(conversation_ids)
    return last_message_id()


def settled_up_to(conversation_id: str) -> str:
    """Return an id up to which the conversation will get no more messages."""
    last = last_message_id()
    wait_for_writers(conversation_id)
    return last


CUT = f"\n\n[Cut at {Message.LONGEST:,} characters.]"


def storable(text: str) -> str:
    """Make an agent's text fit to store. A database takes no NUL, and no half a surrogate pair."""
    text = text.replace("\0", "").replace("\r\n", "\n").strip()
    if len(text) > Message.LONGEST:
        text = text[: Message.LONGEST - len(CUT)] + CUT
    return text.encode(errors="replace").decode()

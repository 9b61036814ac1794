"""Posting messages and queuing the runs that they cause. Every message goes through here."""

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
"""A placeholder for the owner's id in `Post.notify`, which saves a query."""
CUT = f"\n\n[Cut at {Message.LONGEST:,} characters.]"


class Severity(StrEnum):
    INFO = "info"
    SUCCESS = "success"
    WARNING = "warning"
    FAILURE = "failure"


@dataclass(frozen=True, slots=True)
class About:
    """The context that a notification gives besides its text, since it is read on its own."""

    severity: Severity = Severity.INFO
    subject: str = ""
    """What the notification concerns, such as "schedule backups (sch_4f2k9q)"."""
    page: str = ""
    """The path to link to. The default is the conversation's page."""
    footer: str = ""
    finding: tuple[str, int | None] | None = None
    """The ids of a silent run's wake-up and agent, by which a repeated finding is sent once."""
    buttons: tuple[str, ...] = ()
    """Buttons, for a chat service that has them."""
    is_of_a_change: bool = False
    """True if someone's action changed a wake-up. Such notifications are sent as a batch."""


@dataclass(frozen=True, slots=True)
class Post:
    message: Message
    executions: Sequence[Execution] = ()
    discussion_seconds: int | None = None
    """Set if the post counts as a person's message, which restarts the discussion."""
    notify: int | None = None
    """The id of a person to notify, or OWNER. The conversation's channels are notified too."""
    for_members_only: bool = True
    """False if the post reveals nothing of the conversation, so a non-member may be notified."""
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
    """Build a post from Wakeful itself, which wakes nobody."""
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
    """Write the posts, in a constant number of queries."""
    # A due time's message keeps its id, which is in order already and which its firing refers to.
    _put_in_order([post for post in posts if not post.message.scheduled_for])
    executions = [execution for post in posts for execution in post.executions]
    _take_turns([each for each in executions if each.conversation_key])
    insert_posts([post.message for post in posts], executions, _discussions(posts))
    if posts:
        posted.send(Message, posts=posts)
    if executions:
        dispatchers.notify()


def _put_in_order(posts: Sequence[Post]) -> None:
    """Give the messages new ids if a later id exists, after another post or a clock change."""
    if not posts:
        return
    last = begin_posting(post.message.conversation_id for post in posts)
    if all(post.message.id > last for post in posts):
        return
    for post in posts:
        last = post.message.id = new_message_id(after=last)
        for execution in post.executions:
            execution.message_id = last


def _take_turns(keyed: Sequence[Execution]) -> None:
    """Number each user's runs, so that their second waits behind every other user's first."""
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
        # Sorting keeps two pollers from deadlocking on these rows.
        for conversation_id, post in sorted(latest.items())
    ]


def begin_posting(conversation_ids: Iterable[str]) -> str:
    """Register this transaction as a writer, and return the id that its messages must follow.

    Messages are listed by id, so a new one must never sort before one that was already listed.
    """
    begin_writing(conversation_ids)
    return last_message_id()


def settled_up_to(conversation_id: str) -> str:
    """Wait for posts in progress, and return an id below which no message can still appear."""
    last = last_message_id()
    wait_for_writers(conversation_id)
    return last


def storable(text: str) -> str:
    """Cut an agent's text to size, and remove what a database refuses: NULs, lone surrogates."""
    text = text.replace("\0", "").replace("\r\n", "\n").strip()
    if len(text) > Message.LONGEST:
        text = text[: Message.LONGEST - len(CUT)] + CUT
    return text.encode(errors="replace").decode()

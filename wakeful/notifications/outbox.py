"""Posting messages that a person is also to get away from the conversation."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from pathlib import Path

from django.db import transaction
from django_q.tasks import async_task

from wakeful.accounts.addresses import public_url
from wakeful.accounts.models import Agent, Principal
from wakeful.conversations.chat.posting import OWNER, Post, notice, publish
from wakeful.conversations.models import Conversation
from wakeful.notifications.models import Notification, StandingAlert
from wakeful.notifications.queries import channels
from wakeful.notifications.sending import send_due

LONGEST_BODY = 4000


def announce(posts: Sequence[Post]) -> None:
    """Publish the posts, and queue a notification for each that names a person to notify."""
    publish(posts)
    wanted = {post.notify for post in posts} - {None}
    if not (wanted and (all_channels := channels())):
        return
    owner = Principal.objects.owner().pk if OWNER in wanted else None
    people = {person: owner if person == OWNER else person for person in wanted}
    to_send = [
        (post, channel_id)
        for channel_id, person_id in all_channels
        if person_id in people.values()
        for post in posts
        if person_id == people.get(post.notify)
    ]
    if to_send:
        here = Conversation.objects.filter(pk__in={p.message.conversation_id for p, _ in to_send})
        # Nothing that is said in a keyed conversation leaves it.
        folders = dict(here.filter(key=None).values_list("id", "directory"))
        to_send = [each for each in to_send if each[0].message.conversation_id in folders]
    if to_send:
        Notification.objects.bulk_create(
            _notification(post, channel_id, folders.get(post.message.conversation_id))
            for post, channel_id in to_send
        )
        async_task(send_due)


def tell_owner(agent: Agent, text: str, now: datetime) -> None:
    """In the agent's home. The text must hold nothing of any user's."""
    for home in Conversation.objects.filter(home_of=agent):
        announce([notice(home.id, None, text, now, OWNER)])


@transaction.atomic
def tell_owner_once(agent: Agent, trouble: str, text: str, now: datetime) -> None:
    """At most once in 24 hours for each trouble."""
    subject = f"{trouble} {agent.pk}"
    _, is_new = StandingAlert.objects.get_or_create(subject=subject, defaults={"told_at": now})
    stale = StandingAlert.objects.filter(subject=subject, told_at__lte=now - timedelta(days=1))
    if is_new or stale.update(told_at=now):
        tell_owner(agent, f"{text} You are told of this at most once a day.", now)


def _notification(post: Post, channel_id: int, directory: str | None) -> Notification:
    message = post.message
    link = f"{public_url()}/conversations/{message.conversation_id}"
    link += f"?thread={message.thread_id}" if message.thread_id else ""
    sender = f"Wakeful, in {Path(directory).name[:60]}" if directory else "Wakeful"
    footer = [f"Folder: {directory}" if directory else "", post.footer, link]
    return Notification(
        conversation_id=message.conversation_id if post.for_members_only else None,
        channel_id=channel_id,
        title=" ".join(f"{sender}: {' '.join(message.text[:200].split())[:70]}".split()),
        body=f"{message.text[:LONGEST_BODY]}\n\n" + "\n".join(filter(None, footer)),
        created_at=message.created_at,
        try_at=message.created_at,
    )

"""Posting messages that a person is also to get away from the conversation."""

from collections.abc import Sequence

from django_q.tasks import async_task

from wakeful.accounts.addresses import public_url
from wakeful.accounts.models import Principal
from wakeful.conversations.chat.posting import OWNER, Post, publish
from wakeful.notifications.models import Notification
from wakeful.notifications.queries import channels
from wakeful.notifications.sending import send_due

LONGEST_BODY = 4000


def announce(posts: Sequence[Post]) -> None:
    """Publish the posts, and queue a notification for each that names a person to notify."""
    publish(posts)
    if not (wanted := {post.notify for post in posts} - {None}):
        return
    owner = Principal.objects.owner().pk if OWNER in wanted else None
    people = {person: owner if person == OWNER else person for person in wanted}
    notifications = [
        _notification(post, channel_id)
        for channel_id, person_id in channels()
        if person_id in people.values()
        for post in posts
        if person_id == people.get(post.notify)
    ]
    if notifications:
        Notification.objects.bulk_create(notifications)
        async_task(send_due)


def _notification(post: Post, channel_id: int) -> Notification:
    message = post.message
    link = f"{public_url()}/conversations/{message.conversation_id}"
    return Notification(
        conversation_id=message.conversation_id if post.for_members_only else None,
        channel_id=channel_id,
        title=f"Wakeful: {' '.join(message.text[:200].split())[:70]}",
        body=f"{message.text[:LONGEST_BODY]}\n\n{link}",
        created_at=message.created_at,
        try_at=message.created_at,
    )

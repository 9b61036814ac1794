from collections.abc import Sequence
from typing import Any

from django.db.models import QuerySet
from django.dispatch import receiver
from django_q.tasks import async_task

from wakeful.accounts.addresses import public_url
from wakeful.accounts.models import Principal
from wakeful.conversations.posting import OWNER, Post
from wakeful.conversations.signals import posted
from wakeful.db import bulk
from wakeful.db.compiled import compiled
from wakeful.db.drafts import draft
from wakeful.notifications.models import Channel, Notification
from wakeful.notifications.sending import send_due

LONGEST_BODY = 4000


@receiver(posted)
def queue_notifications(posts: Sequence[Post], **kwargs: Any) -> None:
    if not (wanted := {post.notify for post in posts} - {None}):
        return
    owner = Principal.objects.owner().pk if OWNER in wanted else None
    people = {person: owner if person == OWNER else person for person in wanted}
    notifications = [
        _notification(post, channel_id)
        for channel_id, person_id in _channels()
        if person_id in people.values()
        for post in posts
        if person_id == people.get(post.notify)
    ]
    if notifications:
        bulk.insert(notifications)
        async_task(send_due)


@compiled
def _channels() -> QuerySet[Any, Any]:
    return Channel.objects.filter(person__is_active=True).values_list("id", "person")


def _notification(post: Post, channel_id: int) -> Notification:
    message = post.message
    link = f"{public_url()}/conversations/{message.conversation_id}"
    return draft(
        Notification,
        channel_id=channel_id,
        title=f"Wakeful: {' '.join(message.text[:200].split())[:70]}",
        body=f"{message.text[:LONGEST_BODY]}\n\n{link}",
        created_at=message.created_at,
        try_at=message.created_at,
    )

from collections.abc import Sequence
from typing import Any

from django.db.models import Q
from django.dispatch import receiver
from django_q.tasks import async_task

from wakeful.accounts.addresses import public_url
from wakeful.accounts.models import Principal
from wakeful.conversations.posting import OWNER, Post
from wakeful.conversations.signals import posted
from wakeful.db import bulk
from wakeful.db.drafts import draft
from wakeful.notifications.models import Channel, Notification
from wakeful.notifications.sending import send_due

LONGEST_BODY = 4000


@receiver(posted)
def queue_notifications(posts: Sequence[Post], **kwargs: Any) -> None:
    if not (wanted := {post.notify for post in posts} - {None}):
        return
    owner = Principal.objects.owner().pk if OWNER in wanted else None
    channels = list(
        Channel.objects.filter(Q(person__in=wanted) | Q(person=owner), person__is_active=True)
    )
    notifications = [
        _notification(post, channel)
        for channel in channels
        for post in posts
        if channel.person_id == (owner if post.notify == OWNER else post.notify)
    ]
    if notifications:
        bulk.insert(notifications)
        async_task(send_due)


def _notification(post: Post, channel: Channel) -> Notification:
    message = post.message
    link = f"{public_url()}/conversations/{message.conversation_id}"
    return draft(
        Notification,
        channel_id=channel.pk,
        title=f"Wakeful: {' '.join(message.text[:200].split())[:70]}",
        body=f"{message.text[:LONGEST_BODY]}\n\n{link}",
        created_at=message.created_at,
        try_at=message.created_at,
    )

from collections.abc import Sequence
from typing import Any

from django.dispatch import receiver

from wakeful.conversations.posting import Post
from wakeful.conversations.signals import posted
from wakeful.matrix import outbox
from wakeful.matrix.models import is_a_room


@receiver(posted)
def queue_deliveries(posts: Sequence[Post], **kwargs: Any) -> None:
    if for_rooms := [post for post in posts if is_a_room(post.message.conversation_id)]:
        outbox.queue(for_rooms)

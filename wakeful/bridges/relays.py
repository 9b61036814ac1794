"""Sends a person's notifications to their private chat, and relays the replies both ways."""

from collections.abc import Sequence
from datetime import timedelta

from wakeful.auth.callers import Caller
from wakeful.bridges import outbox, queries
from wakeful.bridges.base import SERVICES
from wakeful.bridges.buttons import buttons_for
from wakeful.bridges.models import Relay, Room
from wakeful.bridges.rooms import open_rooms
from wakeful.conversations.models import Conversation, Message
from wakeful.conversations.posting import Post
from wakeful.db import clock
from wakeful.errors import Forbidden
from wakeful.notifications.models import Notification

LASTS = timedelta(days=1)
ANSWERS = Message.REPLY, Message.NOTICE


def carry(notification: Notification, footer: str) -> bool:
    """Queue a notification for its person's private chat. Return False if they have none."""
    channel = notification.channel
    service = SERVICES[channel.service.removesuffix("-chat")]
    room = open_rooms(service).filter(person=channel.person_id).first()
    if not room:
        return False
    message = Message.objects.filter(pk=notification.message_id).first()
    # The private chat already has the messages of its own conversation.
    if not message or message.conversation_id != room.pk:
        text = f"{notification.body}\n\n{footer}"
        buttons = buttons_for(message, notification.buttons)
        outbox.queue(outbox.parts_for(room.pk, message, text, buttons, speaker=notification.title))
    return True


def place_of(answered: Message, caller: Caller) -> tuple[Conversation, str | None]:
    there = caller.conversations().filter(pk=answered.conversation_id).first()
    if not there:
        raise Forbidden("You are no longer a member of that conversation, so nothing was sent.")
    return there, answered.thread_id


def follow(room: Room, message: Message, root: str) -> None:
    place = {
        "room": room,
        "conversation_id": message.conversation_id,
        "thread_id": message.thread_id,
    }
    Relay.objects.filter(**place).delete()
    Relay.objects.create(**place, root=root, until=message.created_at + LASTS)


def relay_answers(posts: Sequence[Post], **signal: object) -> None:
    """Forward replies to a private chat, until its person posts in the thread some other way."""
    said = [post for post in posts if not (post.message.wakeup_id or post.message.silent)]
    if not said:
        return
    for id, room_id, person_id, root, *place in queries.relays(clock.now()):
        for post in said:
            message = post.message
            if [message.conversation_id, message.thread_id] != place:
                continue
            if message.author_id == person_id:
                Relay.objects.filter(pk=id).delete()
            # A post with `notify` reaches the chat as a notification anyway.
            elif message.origin in ANSWERS and post.notify is None:
                outbox.queue(outbox.parts_for(room_id, message, message.text, root=root))

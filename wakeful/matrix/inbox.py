"""What people say in a room becomes messages, each once."""

import re
from dataclasses import dataclass
from typing import Any

from django.db import transaction
from django.utils import timezone

from wakeful.conversations.auth.callers import Caller
from wakeful.conversations.chat import commands
from wakeful.conversations.chat.posting import Post, notice, publish
from wakeful.conversations.chat.texts import storable
from wakeful.conversations.models import Conversation, Message
from wakeful.errors import Refusal
from wakeful.matrix.models import Delivery, Event
from wakeful.matrix.people import is_allowed, person_of
from wakeful.matrix.rooms import bring_in_mentioned, open_conversation, see_out
from wakeful.workspace import membership
from wakeful.workspace.chat import awaits_answer, post_message

QUOTED_REPLY = re.compile(r"\A> <@.*\n(?:>.*\n)*")
UNREADABLE = "A message could not be decrypted, so nothing was done. Please send it again."
INTERRUPTED = "Wakeful stopped while it ran that command. See whether it took effect."


@dataclass(frozen=True)
class Said:
    event_id: str
    sender: str
    text: str | None
    """None if it could not be decrypted."""
    root: str | None


def said_in(event: dict[str, Any]) -> Said | None:
    """Only new text counts: no notice, which is how bots speak, and no edit."""
    content = event.get("content") or {}
    if not isinstance(relation := content.get("m.relates_to"), dict):
        relation = {}
    root = str(relation.get("event_id"))[:255] if relation.get("rel_type") == "m.thread" else None
    if relation.get("rel_type") == "m.replace":
        return None
    if event.get("type") == "m.room.encrypted" and content:
        return Said(event["event_id"], event["sender"], None, root)
    if event.get("type") != "m.room.message" or content.get("msgtype") != "m.text":
        return None
    text = storable(QUOTED_REPLY.sub("", str(content.get("body", ""))))
    return Said(event["event_id"], event["sender"], text, root) if text else None


def take(room_id: str, said: Said) -> None:
    conversation = open_conversation(room_id)
    if not (conversation and (person := person_of(said.sender))):
        return
    if seen := Event.objects.filter(pk=said.event_id).first():
        # It may have been run, and must not be run twice.
        if seen.is_running:
            _answer(seen, _notice(conversation, seen.message.thread_id, INTERRUPTED))
        return
    event = _record(Caller(person), conversation, said)
    if event.is_running:
        _answer(event, commands.answer(Caller(person), event.message))


@transaction.atomic
def take_departure(room_id: str, event_id: str, user_id: str) -> None:
    """Once: read again after a crash, it would end what they have set since coming back."""
    conversation = open_conversation(room_id)
    if conversation and is_allowed(user_id) and not Event.objects.filter(pk=event_id).exists():
        publish([post := _notice(conversation, None, f"`{user_id}` has left the room.")])
        _as_event(post.message, event_id)
        see_out(room_id, user_id)


@transaction.atomic
def _record(caller: Caller, conversation: Conversation, said: Said) -> Event:
    if not conversation.members.contains(caller.principal):
        membership.admit(conversation, caller.principal)
    thread = said.root and _root_message(conversation, said.root)
    try:
        if said.text is None:
            raise Refusal(UNREADABLE)
        bring_in_mentioned(caller.principal, conversation, said.text)
        message = post_message(caller, conversation, {"text": said.text, "thread": thread})
    except Refusal as refusal:
        publish([post := _notice(conversation, thread, refusal.detail)])
        return Event.objects.create(pk=said.event_id, message=post.message)
    return _as_event(message, said.event_id)


def _root_message(conversation: Conversation, event_id: str) -> str | None:
    """A thread may start from an event that is no message here, such as a picture."""
    if known := Event.objects.filter(pk=event_id).first():
        is_here = known.message.conversation_id == conversation.id
        return (known.message.thread_id or known.message_id) if is_here else None
    publish([stand_in := _notice(conversation, None, "A thread in Matrix.")])
    return _as_event(stand_in.message, event_id).message_id


def _as_event(message: Message, event_id: str) -> Event:
    Delivery.objects.filter(message=message).delete()  # It is in the room already.
    return Event.objects.create(pk=event_id, message=message, is_running=awaits_answer(message))


@transaction.atomic
def _answer(event: Event, post: Post) -> None:
    Event.objects.filter(pk=event.pk).update(is_running=False)
    publish([post])


def _notice(conversation: Conversation, thread: str | None, text: str) -> Post:
    return notice(conversation.id, thread, text, timezone.now())

"""From a Matrix event to what was said, and from a message to events. Pure."""

import json
import re
from datetime import UTC, datetime
from functools import partial
from html import escape
from typing import Any

from wakeful.bridges.inbox import Said
from wakeful.bridges.texts import split
from wakeful.conversations.markdown import as_html
from wakeful.conversations.models import Message
from wakeful.conversations.posting import storable
from wakeful.timing import rfc3339

SILENT_TRIGGER = "wakeful.silent_trigger"
LARGEST_CONTENT = 44_000
"""Bytes of JSON. An event may have 65,536, and encryption adds a third."""
LARGEST_PART = 15_000
"""It is sent twice, as text and as HTML."""
QUOTED_REPLY = re.compile(r"\A> <@.*\n(?:>.*\n)*")
UNREADABLE = "A message could not be decrypted, so nothing was done. Please send it again."


def said_in(room_id: str, event: dict[str, Any]) -> Said | None:
    """Only new text counts: no notice, which is how bots speak, no edit and no reaction."""
    content = event.get("content") or {}
    if not isinstance(relation := content.get("m.relates_to"), dict):
        relation = {}
    if relation.get("rel_type") in ("m.replace", "m.annotation"):
        return None
    root = str(relation.get("event_id"))[:255] if relation.get("rel_type") == "m.thread" else None
    said = partial(Said, room_id, event["event_id"], event["sender"], root=root)
    if event.get("type") == "m.room.encrypted" and content:
        return said("", fault=UNREADABLE)
    if event.get("type") != "m.room.message" or content.get("msgtype") != "m.text":
        return None
    text = storable(QUOTED_REPLY.sub("", str(content.get("body", ""))))
    sent_at = datetime.fromtimestamp(event["origin_server_ts"] / 1000, UTC)
    return said(text, sent_at=sent_at) if text else None


def parts_of(text: str) -> list[str]:
    return split(text, _size, LARGEST_PART)


def event_type(message: Message) -> str:
    return SILENT_TRIGGER if message.silent else "m.room.message"


def content_of(message: Message, text: str, root: str | None, meant: list[str]) -> dict[str, Any]:
    due_at = message.scheduled_for and rfc3339(message.scheduled_for)
    content: dict[str, Any] = {
        "body": f"{message.author_name}: {text}",
        # Always given: without it, every name in the text would notify.
        "m.mentions": {"user_ids": meant} if meant and not message.silent else {},
        "wakeful": {"message": message.id, "wakeup": message.wakeup_id, "scheduled_for": due_at},
    }
    if message.silent:
        return content
    content["msgtype"] = "m.notice" if message.origin == Message.NOTICE else "m.text"
    if root:
        thread = {"rel_type": "m.thread", "event_id": root, "is_falling_back": True}
        content["m.relates_to"] = thread | {"m.in_reply_to": {"event_id": root}}
    html = {"format": "org.matrix.custom.html", "formatted_body": _html(message.author_name, text)}
    return content | html if _size(content | html) <= LARGEST_CONTENT else content


def _html(speaker: str, text: str) -> str:
    name, html = f"<p><strong>{escape(speaker)}:</strong>", as_html(text)
    return f"{name} {html[3:]}" if html.startswith("<p>") else f"{name}</p>{html}"


def _size(value: object) -> int:
    return len(json.dumps(value))

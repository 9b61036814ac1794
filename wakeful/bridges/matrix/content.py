"""Pure conversions: a Matrix event to an incoming message, and an outgoing one to events."""

import json
import re
from datetime import UTC, datetime
from functools import partial
from html import escape, unescape
from typing import Any
from urllib.parse import unquote

from wakeful.bridges.base import Json
from wakeful.bridges.inbox import EDITED, NO_TEXT, Said, unread
from wakeful.bridges.texts import split
from wakeful.conversations.markdown import as_html
from wakeful.conversations.models import Message
from wakeful.conversations.posting import storable
from wakeful.timing import rfc3339

SILENT_TRIGGER = "wakeful.silent_trigger"
LARGEST_CONTENT = 44_000
"""The limit in bytes of JSON. An event may have 65,536, and encryption adds a third."""
LARGEST_PART = 15_000
"""A part is much smaller than an event, since it is sent both as text and as HTML."""
QUOTED_REPLY = re.compile(r"\A> <@.*\n(?:>.*\n)*")
LINK = re.compile(r"""href=["'](?!https://matrix\.to/)(https?://[^"'<>\s]+)""")
PILL = re.compile(r'<a href="https://matrix\.to/#/([^"]+)">([^<]*)</a>')
"""Matches a mention of a user in the HTML. The plain text has only the display name."""
UNREADABLE = "A message could not be decrypted, so nothing was done. Please send it again."


def said_in(room_id: str, event: Json, bot: str = "", is_alone: bool = False) -> Said | None:
    """Parse an event. Only new text is read; reactions and notices, which bots send, are ignored.

    `is_alone` is set if the bot and the sender are the room's only members.
    """
    content = event.get("content") or {}
    relation = content.get("m.relates_to")
    if not isinstance(relation, dict):
        relation = {}
    kind, is_an_edit = content.get("msgtype"), relation.get("rel_type") == "m.replace"
    root = str(relation.get("event_id"))[:255] if relation.get("rel_type") == "m.thread" else None
    said = partial(Said, room_id, event["event_id"], event["sender"], root=root)
    if event.get("type") == "m.room.encrypted" and content:
        is_new = relation.get("rel_type") not in ("m.replace", "m.annotation")
        return said("", fault=UNREADABLE) if is_new else None
    is_a_message = event.get("type") in ("m.room.message", "m.sticker")
    if not is_a_message or kind == "m.notice" or not content:
        return None
    is_addressed = bot in ((content.get("m.mentions") or {}).get("user_ids") or ())
    if is_an_edit or kind not in ("m.text", "m.emote"):
        text = _text_of(content.get("m.new_content") or {})
        other = said(text, is_addressed=is_addressed or is_alone)
        return unread(other, EDITED if is_an_edit else NO_TEXT)
    text = _text_of(content)
    pill = PILL.match(str(content.get("formatted_body", "")))
    if is_addressed and pill and unquote(pill[1]) == bot:
        text = text.removeprefix(unescape(pill[2])).lstrip(":, ")
    sent_at = datetime.fromtimestamp(event["origin_server_ts"] / 1000, UTC)
    if not (text or is_addressed):
        return None
    return said(text or "!help", sent_at=sent_at, is_addressed=is_addressed)


def _text_of(content: Json) -> str:
    """Return the plain text, plus the URLs of links that some clients put only in the HTML."""
    text = QUOTED_REPLY.sub("", str(content.get("body", "")))
    html = str(content.get("formatted_body", "")).rpartition("</mx-reply>")[2]
    addresses = dict.fromkeys(map(unescape, LINK.findall(html)))
    lost = [f"({each})" for each in addresses if each.partition("://")[2].rstrip("/") not in text]
    return storable(" ".join([text, *lost]))


def parts_of(text: str) -> list[str]:
    return split(text, _size, LARGEST_PART)


def event_type(message: Message) -> str:
    return SILENT_TRIGGER if message.silent else "m.room.message"


def content_of(message: Message, text: str, root: str | None, meant: list[str]) -> dict[str, Any]:
    due_at = message.scheduled_for and rfc3339(message.scheduled_for)
    content: dict[str, Any] = {
        "body": f"{message.author_name}: {text}",
        # Always send this key: without it, every name in the text would trigger a notification.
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

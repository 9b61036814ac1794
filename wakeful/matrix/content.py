"""A message as Matrix events. Pure."""

import json
import re
from collections.abc import Iterator
from html import escape
from typing import Any

from wakeful.conversations.chat.markdown import as_html
from wakeful.conversations.models import Message
from wakeful.timing import rfc3339

SILENT_TRIGGER = "wakeful.silent_trigger"
LARGEST_CONTENT = 44_000
"""Bytes of JSON. An event may have 65,536, and encryption adds a third."""
LARGEST_PART = 15_000
"""It is sent twice, as text and as HTML."""
FENCE = re.compile(r"^ {0,3}(```+|~~~+).{0,40}$", re.MULTILINE)


def parts_of(text: str) -> list[str]:
    """Cut at line ends where there are any. A code block that is cut is opened again."""
    parts, size = [""], 0
    for piece in _pieces(text):
        if size + _size(piece) > LARGEST_PART:
            fences = [found[0] for found in FENCE.finditer(parts[-1])]
            parts.append(f"{fences[-1]}\n" if len(fences) % 2 else "")
            size = 0
        parts[-1] += piece
        size += _size(piece)
    return parts


def transaction_id(message: Message, part: int) -> str:
    if message.wakeup_id and message.scheduled_for:
        return f"{message.wakeup_id}.{message.scheduled_for:%Y%m%dT%H%M%S.%f}.{part}"
    return f"{message.id}.{part}"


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


def _pieces(text: str) -> Iterator[str]:
    """Lines, or words of a long one. Each character may take 12 bytes."""
    return (found[0] for found in re.finditer(r"(?s)[^\n]{0,999}\n|.{0,999} |.{1,1000}", text))


def _size(value: object) -> int:
    return len(json.dumps(value))

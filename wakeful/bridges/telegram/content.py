"""Pure conversions: a Telegram update to an incoming message, and an outgoing one to HTML."""

import re
import time
from datetime import UTC, datetime
from html import escape
from typing import Any

from wakeful.bridges.base import Json, Outgoing
from wakeful.bridges.inbox import EDITED, NO_TEXT, Said, unread
from wakeful.bridges.models import Bot
from wakeful.bridges.texts import Markup, split
from wakeful.chat_commands import is_command
from wakeful.conversations.posting import storable

LONGEST_PART = 3300
"""A message holds 4,096 characters. Leave room for the speaker, mentions and the repeat mark."""
WIDEST_ROW = 30
"""The most label characters in one row of buttons. A phone would truncate a wider row."""
MOST_MEANT = 5
TOPIC = "topic "
COMMAND = re.compile(r"/([\w-]+)(?:@(\w+))?(?=[\s:]|$)")
NOT_TEXT = {
    *("animation", "audio", "document", "live_photo", "paid_media", "photo", "sticker", "story"),
    *("video", "video_note", "voice", "contact", "dice", "game", "poll", "venue", "location"),
    *("checklist", "rich_message"),
}
"""The kinds of content that a person can send without text. Any other is a service message."""
WORDS_OF_A_NODE = "summary", "text", "alternative_text", "expression", "caption", "credit"
HTML = Markup(
    escape,
    {tag: f"<{tag}>{{}}</{tag}>" for tag in ("strong", "em", "s", "code", "pre")},
    '<a href="{}">{}</a>'.format,
    "<blockquote>{}</blockquote>".format,
)


def said_in(message: Json, bot: Bot, is_an_edit: bool = False) -> Said | None:
    """Parse a message. Return None for a bot's, a service message, or a command to another bot."""
    sender, chat = message.get("from") or {}, message["chat"]
    is_anonymous = "sender_chat" in message
    if not sender or (sender.get("is_bot") and not is_anonymous):
        return None
    text = storable(text_of(message))
    if "forward_origin" in message and text:  # Forwarded text must not run as a command.
        text = f"Forwarded: {text}"
    found = COMMAND.match(text)
    if found and found[2] and found[2].lower() != bot.name.lower():
        return None
    text, is_addressed = _without_the_bot(text, found, bot)
    if not text and (is_an_edit or NOT_TEXT.isdisjoint(message)):
        return None
    parent = message.get("reply_to_message") or {}
    topic = message.get("message_thread_id") if message.get("is_topic_message") else None
    # In a topic, a message that is not a reply arrives as a reply to the topic's first message.
    replies_to = str(parent["message_id"]) if parent and parent["message_id"] != topic else None
    event_id = f"{'edit of ' * is_an_edit}{message['message_id']}"
    said = Said(
        *(str(chat["id"]), event_id, str(sender["id"]), text),
        root=f"{TOPIC}{topic}" if topic else replies_to,
        replies_to=replies_to,
        sent_at=time_of(message),
        is_private=chat["type"] == "private",
        is_addressed=is_addressed or bool(replies_to and is_the_bot(parent.get("from"), bot)),
        room_name=chat.get("title", ""),
    )
    if is_an_edit or is_anonymous or not text:
        return unread(said, EDITED if is_an_edit else NO_TEXT)
    return said


def text_of(message: Json) -> str:
    """Return the text, with the link URLs and code fences that only its entities hold."""
    text = message.get("text") or message.get("caption")
    if not text:
        return _flattened((message.get("rich_message") or {}).get("blocks", []), "\n").strip()
    insertions = []
    for entity in message.get("entities") or message.get("caption_entities") or ():
        start, end = entity["offset"], entity["offset"] + entity["length"]
        if entity["type"] == "text_link":
            insertions.append((end, f" ({entity['url']})"))
        elif entity["type"] == "pre" and start:  # A command may have been pasted as code.
            insertions += [(start, f"\n```{entity.get('language', '')}\n"), (end, "\n```\n")]
    units = bytearray(text.encode("utf-16-le", "replace"))  # Offsets count in UTF-16.
    for at, more in sorted(insertions, key=lambda each: each[0])[::-1]:
        units[2 * at : 2 * at] = more.encode("utf-16-le", "replace")
    return units.decode("utf-16-le", "replace")


def _flattened(node: Any, between: str = "") -> str:
    """Return the plain text of a rich message's block or rich text."""
    if isinstance(node, list):
        return between.join(_flattened(each) for each in node)
    if not isinstance(node, dict):
        return str(node or "")
    if node.get("type") == "url":
        label = _flattened(node["text"])
        return label if label == node["url"] else f"{label} ({node['url']})"
    if node.get("type") == "pre":
        return f"```{node.get('language', '')}\n{_flattened(node['text'])}\n```"
    parts = [_flattened(node.get(key)) for key in WORDS_OF_A_NODE]
    parts += [_flattened(node.get(key), "\n") for key in ("blocks", "items")]
    parts += [_flattened(row, " | ") for row in node.get("cells", ())]
    label = f"{node['label']} " if node.get("label") else ""
    return label + "\n".join(filter(None, parts))


def time_of(news: Json) -> datetime:
    return datetime.fromtimestamp(min(news.get("date") or time.time(), time.time()), UTC)


def is_the_bot(user: Json | None, bot: Bot) -> bool:
    return bool(user and str(user.get("id")) == bot.user_id)


def spell(text: str, bot: Bot, is_private: bool) -> str:
    """Rewrite commands with a slash. In a group, add the bot's name, and `/ask` to a mention.

    By default, a bot in a group receives only the commands that name it, and no mentions.
    """
    at = "" if is_private else f"@{bot.name}"
    text = re.sub(r"`[!/]([a-z_]+)(?=[ `])", rf"`/\1{at}", text)
    return text if is_private else re.sub(r"`(@[\w-]+)` asks", rf"`/ask{at} \1` asks", text)


def parts_of(text: str) -> list[str]:
    return split(text, _size, LONGEST_PART)


def content_of(outgoing: Outgoing) -> Json:
    html = HTML.render(outgoing.text)
    if not html.strip() or _size(re.sub("<[^>]*>", "", html)) > LONGEST_PART + 200:
        html = escape(outgoing.text)
    meant = [HTML.link(f"tg://user?id={u.user_id}", escape(u.person.name)) for u in outgoing.meant]
    speaker = f"<b>{escape(outgoing.speaker[:120])}:</b> " if outgoing.speaker else ""
    content: Json = {
        "text": "\n".join(filter(None, [speaker + html, " ".join(meant[:MOST_MEANT])])),
        "parse_mode": "HTML",
        "link_preview_options": {"is_disabled": True},
    }
    if (root := outgoing.root) and root.startswith(TOPIC):
        content["message_thread_id"] = int(root.removeprefix(TOPIC))
    elif root:
        content["reply_parameters"] = {"message_id": int(root), "allow_sending_without_reply": True}
    if row := [{"text": label, "callback_data": data} for label, data in outgoing.buttons]:
        is_wide = sum(len(each["text"]) for each in row) > WIDEST_ROW
        content["reply_markup"] = {
            "inline_keyboard": [[each] for each in row] if is_wide else [row]
        }
    return content


def _without_the_bot(text: str, found: re.Match[str] | None, bot: Bot) -> tuple[str, bool]:
    """Return the text without the bot's name, and whether it was addressed to the bot."""
    if found and found[1].lower() == "ask":
        return text[found.end() :].strip() or "!help", True
    if found and (
        found[1].lower() in ("link", "start", "stop", "list") or is_command(f"!{found[1]}")
    ):
        return f"!{found[1]}{text[found.end() :]}", True
    text, count = re.subn(rf"(?i)(?<!\w)@{re.escape(bot.name)}\b[,:]? ?", "", text)
    return text.strip() or ("!help" if count else ""), bool(count)


def _size(text: str) -> int:
    """Return the length in UTF-16 code units, as Telegram counts it."""
    return len(text.encode("utf-16-le", "replace")) // 2

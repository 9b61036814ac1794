"""From an update to what was said, and from a message to Telegram's HTML. Pure."""

import re
import time
from datetime import UTC, datetime
from html import escape

from wakeful.bridges.base import Json, Outgoing
from wakeful.bridges.inbox import Said
from wakeful.bridges.models import Bot
from wakeful.bridges.texts import Markup, split
from wakeful.chat_commands import is_command
from wakeful.conversations.posting import storable

LONGEST, LONGEST_PART = 4096, 3300
"""The rest is for its speaker, for mentions, and for the mark of a repeat."""
WIDEST_ROW = 30
"""Characters of labels. A phone would cut those of a wider row of buttons."""
MOST_MEANT = 5
TOPIC = "topic "
COMMAND = re.compile(r"/([\w-]+)(?:@(\w+))?(?=[\s:]|$)")
HTML = Markup(
    escape,
    {tag: f"<{tag}>{{}}</{tag}>" for tag in ("strong", "em", "s", "code", "pre")},
    '<a href="{}">{}</a>'.format,
    "<blockquote>{}</blockquote>".format,
)


def said_in(message: Json, bot: Bot) -> Said | None:
    """None for a bot, an anonymous admin, and a command for another bot."""
    sender, chat = message.get("from") or {}, message["chat"]
    if not sender or sender.get("is_bot") or "sender_chat" in message:
        return None
    text, is_private = (
        storable(message.get("text") or message.get("caption") or ""),
        chat["type"] == "private",
    )
    if "forward_origin" in message and text:  # Another's words are no command.
        text = f"Forwarded: {text}"
    found = COMMAND.match(text)
    if found and found[2] and found[2].lower() != bot.name.lower():
        return None
    text, is_addressed = _without_the_bot(text, found, bot)
    has_no_words = not text and not {"voice", "video_note", "photo", "document"}.isdisjoint(message)
    if not (text or (has_no_words and is_private)):
        return None
    parent = message.get("reply_to_message") or {}
    topic = message.get("message_thread_id") if message.get("is_topic_message") else None
    # In a topic, a message that is no reply comes as one to the topic's first.
    replies_to = str(parent["message_id"]) if parent and parent["message_id"] != topic else None
    return Said(
        *(str(chat["id"]), str(message["message_id"]), str(sender["id"]), text),
        root=f"{TOPIC}{topic}" if topic else replies_to,
        replies_to=replies_to,
        sent_at=time_of(message),
        is_private=is_private,
        is_addressed=is_addressed or bool(replies_to and is_the_bot(parent.get("from"), bot)),
        fault="" if text else "Only text is read here.",
        room_name=chat.get("title", ""),
    )


def time_of(news: Json) -> datetime:
    return datetime.fromtimestamp(min(news.get("date") or time.time(), time.time()), UTC)


def is_the_bot(user: Json | None, bot: Bot) -> bool:
    return bool(user and str(user.get("id")) == bot.user_id)


def spell(text: str, bot: Bot, is_private: bool) -> str:
    """By default, a group delivers only the commands that name the bot, and no mention."""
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
    """The text as the inbox takes it, and whether it is meant for the bot."""
    if found and found[1].lower() == "ask":
        return text[found.end() :].strip() or "!help", True
    if found and (
        found[1].lower() in ("link", "start", "stop", "list") or is_command(f"!{found[1]}")
    ):
        return f"!{found[1]}{text[found.end() :]}", True
    text, count = re.subn(rf"(?i)(?<!\w)@{re.escape(bot.name)}\b[,:]? ?", "", text)
    return text.strip() or ("!help" if count else ""), bool(count)


def _size(text: str) -> int:
    """Telegram counts in UTF-16."""
    return len(text.encode("utf-16-le", "replace")) // 2

"""Pure conversions: a Slack event to an incoming message, and an outgoing one to mrkdwn."""

import re
from collections.abc import Mapping
from dataclasses import replace
from datetime import UTC, datetime
from xml.sax.saxutils import escape, unescape

from wakeful.bridges.base import Json, Outgoing
from wakeful.bridges.inbox import EDITED, NO_TEXT, Said, unread
from wakeful.bridges.models import Bot
from wakeful.bridges.texts import Markup, split
from wakeful.conversations.posting import storable

LONGEST_PART = 2400
"""A Slack section holds 3,000 characters. Leave room for markup, the speaker and mentions."""
MOST_MEANT = 10
SPOKEN = None, "thread_broadcast", "file_share", "me_message"
MARKED = re.compile(r"<([^<>|]+)(?:\|([^<>]*))?>")
NAMED = re.compile(r"<(@\w+|!subteam\^\w+)>")
"""Matches a mention of a person or a group that has only an id, so the name must be looked up."""
MRKDWN = Markup(
    escape,
    {"strong": "*{}*", "em": "_{}_", "s": "~{}~", "code": "`{}`", "pre": "```\n{}\n```"},
    lambda address, label: f"<{address}|{label}>" if label else f"<{address}>",
    lambda text: "> " + text.replace("\n", "\n> "),
)


def said_in(event: Json, bot: Bot, names: Mapping[str, str]) -> Said | None:
    """Read a message event. `names` maps each id that NAMED matches to its name."""
    if event.get("subtype") == "message_changed":  # Slack also sends this as it unfurls a link.
        new, old = event["message"], event.get("previous_message") or {}
        is_edited = new.get("edited") and new.get("text") != old.get("text")
        said = said_in(new | {"channel": event["channel"]}, bot, names) if is_edited else None
        return said and unread(replace(said, event_id=f"edit {event['ts']}"), EDITED)
    if not event.get("user") or event.get("bot_id") or event.get("subtype") not in SPOKEN:
        return None
    text, count = re.subn(rf"<@{bot.user_id}(?:\|[^<>]*)?>[,:]? ?", "", event.get("text") or "")
    shared = (each.get("text") for each in event.get("attachments", ()) if each.get("is_share"))
    text = "\n".join([text, *(f"Forwarded: {each}" for each in shared if each)])
    text = storable(unescape(MARKED.sub(lambda found: _as_typed(found, names), text)))
    root = event.get("thread_ts") if event.get("thread_ts") != event["ts"] else None
    said = Said(
        *(event["channel"], event["ts"], event["user"], text or "!help"),
        root=root,
        replies_to=root,
        sent_at=datetime.fromtimestamp(float(event["ts"]), UTC),
        is_private=event.get("channel_type") == "im" or event["channel"].startswith("D"),
        is_addressed=bool(count or (root and event.get("parent_user_id") == bot.user_id)),
    )
    is_only_a_mention = count and not event.get("files")
    return said if text or is_only_a_mention else unread(replace(said, text=""), NO_TEXT)


def parts_of(text: str) -> list[str]:
    return split(text, lambda piece: len(escape(piece)), LONGEST_PART)


def content_of(outgoing: Outgoing) -> Json:
    """Render a message that pings only `outgoing.meant`: `<` is escaped and name linking is off."""
    text = MRKDWN.render(outgoing.text)
    if not text.strip() or len(text) > LONGEST_PART + 200:
        text = escape(outgoing.text)
    meant = " ".join(f"<@{each.user_id}>" for each in outgoing.meant[:MOST_MEANT])
    speaker = f"*{escape(outgoing.speaker)[:200]}:*" if outgoing.speaker else ""
    gap = "\n" if text.startswith((">", "```", "•")) else " "
    text = " ".join(filter(None, [meant, speaker])) + gap * bool(meant or speaker) + text
    content: Json = {
        "text": text,
        "parse": "none",
        "link_names": False,
        "unfurl_links": False,
        "unfurl_media": False,
        "metadata": {
            "event_type": "wakeful_delivery",
            "event_payload": {"id": outgoing.delivery.id},
        },
    }
    if outgoing.root:
        content["thread_ts"] = outgoing.root
    if row := [_button(label, data) for label, data in outgoing.buttons]:
        content["blocks"] = [section(text), {"type": "actions", "elements": row}]
    return content


def section(text: str) -> Json:
    return {"type": "section", "text": {"type": "mrkdwn", "text": text, "verbatim": True}}


def delivery_in(message: Json) -> object:
    return ((message.get("metadata") or {}).get("event_payload") or {}).get("id")


def _button(label: str, data: str) -> Json:
    words = {"type": "plain_text", "text": label}
    return {"type": "button", "text": words, "action_id": data.split()[0], "value": data}


def _as_typed(found: re.Match[str], names: Mapping[str, str]) -> str:
    target, label = found[1], found[2] or ""
    if target.startswith("#"):
        return f"#{label or target[1:]}"
    if target.startswith(("@", "!")):
        return "@" + (names.get(target) or label or target[1:]).removeprefix("@")
    # Slack auto-linked text that was typed plain.
    if label in (target, re.sub("^(https?://|mailto:|tel:)", "", target)):
        return label
    return f"{label} ({target})" if label else target

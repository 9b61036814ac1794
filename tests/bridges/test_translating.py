"""Behaviour that is specific to Telegram or to Slack."""

import os
import re
from pathlib import Path
from xml.etree import ElementTree

import pytest
from django.utils import timezone
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.clients import PATIENCE, ask_gates, eventually, fire
from tests.support.webhooks import HANG_UP
from wakeful.bridges import process
from wakeful.bridges.base import Button, Outgoing
from wakeful.bridges.models import Bot, Delivery, Room
from wakeful.bridges.slack import content as slack
from wakeful.bridges.telegram import content as telegram
from wakeful.bridges.telegram.connection import WANTED
from wakeful.conversations.models import Message
from wakeful.notifications.models import Notification
from wakeful.wakeups.models import Wakeup

BOT = Bot(user_id="1", name="WakeBot")
MARKDOWN = (
    "# Disk\n\n- *one* ~~two~~\n  1. [docs](https://a.example/?b&c)\n\n> `<x>`\n\n```\n1 < 2\n```"
)
LINK = {"type": "url", "text": {"type": "bold", "text": "it"}, "url": "https://a.example"}
ITEM = {"label": "1.", "blocks": [{"type": "paragraph", "text": "one"}]}
RICH = {
    "blocks": [
        {"type": "heading", "text": "Plan", "size": 1},
        {"type": "paragraph", "text": ["Mend ", LINK]},
        {"type": "list", "items": [ITEM]},
        {"type": "table", "cells": [[{"text": "a"}, {"text": "b"}]]},
    ]
}
PIECES = [
    "*",
    "**",
    "`",
    "```\n",
    "> ",
    "- ",
    "|",
    "\n",
    "|-|\n",
    "<!here>",
    "&",
    "a ",
    "[a](http://b)",
]


def only(service):
    return pytest.mark.parametrize("chat", [service], indirect=True)


@pytest.mark.parametrize(
    ("text", "more", "read"),
    [
        ("/Schedule@wakebot at 9 look", {}, "!Schedule at 9 look"),
        ("/schedule@otherbot at 9", {}, None),
        ("/ask@WakeBot @ops hello", {}, "@ops hello"),
        ("@WakeBot, hello", {}, "hello"),
        ("/etc/hosts is gone", {}, "/etc/hosts is gone"),
        ("/cancel sch_1", {"forward_origin": {}}, "Forwarded: /cancel sch_1"),
        ("Lunch?", {"sender_chat": {}}, None),
        (
            "see this: a = 1",
            {"entities": [{"type": "pre", "offset": 10, "length": 5, "language": "py"}]},
            "see this: \n```py\na = 1\n```",
        ),
        ("/help", {"entities": [{"type": "pre", "offset": 0, "length": 5}]}, "!help"),
        ("", {"rich_message": RICH}, "Plan\nMend it (https://a.example)\n1. one\na | b"),
    ],
)
def test_telegram_spellings(text, more, read):
    message = {"message_id": 5, "from": {"id": 2}, "chat": {"id": -3, "type": "group"}}
    assert getattr(telegram.said_in(message | {"text": text, **more}, BOT), "text", None) == read


@pytest.mark.parametrize(
    ("text", "read"),
    [
        ("<@1>: is 1 &lt; 2 &amp;amp;?", "is 1 < 2 &amp;?"),
        ("!schedule at 9 <!subteam^S1|@ops> <@U2> look", "!schedule at 9 @ops @dev look"),
        (
            "<http://a.example|a.example> <https://b.example?c&amp;d>",
            "a.example https://b.example?c&d",
        ),
        ("<https://a.example/P-1|P-1> <mailto:a@b.c|a@b.c>", "P-1 (https://a.example/P-1) a@b.c"),
        ("<https://a.example|the docs> in <#C1|ops>", "the docs (https://a.example) in #ops"),
    ],
)
def test_slack_spellings(text, read):
    event = {"channel": "C1", "ts": "1.5", "user": "U1", "text": text}
    assert slack.said_in(event, BOT, {"@U2": "dev"}).text == read


def test_markdown_in_each_markup():
    assert slack.MRKDWN.render(MARKDOWN) == (
        "*Disk*\n\n• _one_ ~two~\n    1. <https://a.example/?b&amp;c|docs>\n\n"
        "> `&lt;x&gt;`\n\n```\n1 &lt; 2\n```"
    )
    assert telegram.HTML.render(MARKDOWN) == (
        '<strong>Disk</strong>\n\n• <em>one</em> <s>two</s>\n    1. <a href="https://a.example/?b&amp;c">'
        "docs</a>\n\n<blockquote><code>&lt;x&gt;</code></blockquote>\n\n<pre>1 &lt; 2</pre>"
    )


@settings(max_examples=30)
@given(
    st.lists(st.sampled_from([*PIECES, "\N{PILE OF POO}"]), min_size=1, max_size=6),
    st.integers(1, 900),
)
def test_any_text_fits_and_stays_text(pieces, times):
    def contents(service):
        parts, buttons = service.parts_of("".join(pieces) * times), [Button("Done", "done a")]
        outgoing = (Outgoing(Delivery(), "&" * 250, part, buttons=buttons) for part in parts)
        return [service.content_of(each)["text"] for each in outgoing]

    assert [text for text in contents(slack) if len(text) > 3000 or "<!" in text] == []
    for html in contents(telegram):
        plain = "".join(ElementTree.fromstring(f"<p>{html}</p>").itertext())
        assert len(plain.encode("utf-16-le")) / 2 < 4000


def test_rates_say_when_the_next_may_go():
    rates = [(3, 3), (4, 60)]
    assert [process._free_at([0, 1, 2, 5][:n], rates) for n in (2, 3, 4)] == [float("-inf"), 3, 60]


@only("telegram")
def test_topics_and_a_group_that_becomes_a_supergroup(chat, ada, ops, wakeful):
    chat.linked("ada", ada)
    wakeful("telegram", "allow", "-5")
    assert "/schedule@WakeBot in 2 minutes, @ops" in chat.hears("say hello").text
    topic = {"message_thread_id": 77, "is_topic_message": True}
    chat.say("ada", "-5", "/schedule daily at 9 look", 77, **topic)
    assert chat.hears("Scheduled").raw["message_thread_id"] == 77

    chat.moved["-5"], here = "-1005", Wakeup.objects.get().conversation
    ada.say(here.id, "From the console")
    assert (chat.hears("ada: From the console").room, here.name) == ("-1005", "Ops")
    chat.say("ada", "-1005", "/list_schedules")
    assert "look" in chat.hears("• ", "-1005").text


@only("slack")
def test_slack_names_a_zone_and_a_new_socket(chat, ada, ops, person, wakeful):
    chat.linked("ada", ada), chat.linked("bob", person("bob"))
    assert ada.get("me")["timezone"] == "Asia/Tokyo"
    wakeful("slack", "allow", "#Ops")
    (first,) = chat.socket_mode.open
    chat.socket_mode.send_raw({"type": "disconnect", "reason": "refresh_requested"})
    eventually(lambda: chat.socket_mode.open and first not in chat.socket_mode.open)
    chat.members[chat.group] = {"UBOB"}
    chat.socket_mode.unacknowledged.clear()
    for text in ("<@UOPS> one", "<!subteam^S1> two", "!schedule in 1 second, <@UBOB> three"):
        chat.say("ada", chat.group, text)
    eventually(lambda: chat.settle() or chat.heard("] @bob three"))
    assert chat.hears("] @bob three").text.startswith("<@UADA> <@UBOB> *ada:*")
    said = Message.objects.filter(
        conversation=Room.objects.get(room_id=chat.group).pk, origin="chat"
    )
    assert [each.text for each in said] == ["@ops one", "@ops two"]
    eventually(lambda: not chat.socket_mode.unacknowledged)


@only("slack")
def test_slack_catches_up_on_200_threads_and_serves_others_meanwhile(chat, ada, wakeful):
    """Set SLACK_MINUTE=60 to run with Slack's real rate-limit window."""
    mine = chat.linked("ada", ada)
    wakeful("slack", "allow", chat.group), chat.hears("Try", chat.group)
    chat.say("ada", chat.group, "!schedule daily at 9 look"), chat.hears("Scheduled")
    roots = [chat.say("eve", chat.group, f"Matter {n}", ago=3600) for n in range(201)]
    chat.bridge.stop()
    for n, root in enumerate(roots):
        chat.say("ada", chat.group, f"Reply {n}", root)
    chat.gone.add(roots[7])
    chat.minute = int(os.environ.get("SLACK_MINUTE", "1"))
    chat.bridge.start(waits=False)
    chat.say("ada", chat.group, "Live"), chat.say("ada", mine, "help")
    chat.hears("Lists the commands", mine)
    ada.post(f"schedules/{Wakeup.objects.get().id}/run", None, 200), fire(), ask_gates()
    assert (Room.objects.get(room_id=chat.group).is_behind, chat.heard("] look")) == (True, [])

    eventually(lambda: not Room.objects.filter(is_behind=True).exists(), PATIENCE + 5 * chat.minute)
    said = list(Message.objects.filter(origin="chat").values_list("text", flat=True).order_by("id"))
    assert said[-201:] == [*(f"Reply {n}" for n in range(201) if n != 7), "Live"]
    assert chat.limited >= 1


@only("slack")
def test_answer_in_a_deleted_thread_goes_to_the_channel(chat, ada):
    mine = chat.linked("ada", ada)
    chat.gone.add(root := chat.say("ada", mine, "!timezone"))
    chat.say("ada", mine, "!help", root)
    assert chat.hears("Lists the commands").thread is None


@only("telegram")
def test_held_message_is_told_of(chat, ada, owner, monkeypatch):
    monkeypatch.setattr("wakeful.bridges.outbox._in", lambda seconds: timezone.now())
    chat.say("ada", chat.linked("ada", ada), "daily at 9 stretch"), chat.hears("Scheduled")
    owner.post("channels", {"person": "ada", "url": "json://127.0.0.1:9"})
    id = Wakeup.objects.get().id
    chat.settle()
    chat.meddle = lambda forward: HANG_UP
    ada.post(f"schedules/{id}/run", None, 200), chat.settle()
    assert "may not have reached Telegram" in str(ada.get(f"schedules/{id}/why"))
    assert (
        "may not have reached"
        in Notification.objects.filter(channel__url__startswith="json")[0].body
    )


# These are Telegram's own messages, and updates that need a mode or a right that the bot lacks.
NOT_ASKED_FOR = """channel_post edited_channel_post business_connection business_message
    edited_business_message deleted_business_messages guest_message stopped_message_generation
    message_reaction message_reaction_count inline_query chosen_inline_result shipping_query
    pre_checkout_query purchased_paid_media poll poll_answer chat_join_request chat_boost
    removed_chat_boost managed_bot subscription"""
SERVICE_MESSAGES = """(checklist_tasks|community_chat|suggested_post|chat_owner|new_chat|poll_option
    |forum_topic|general_forum_topic|giveaway|video_chat|gift)\\w*|\\w+_(created|changed|shared)
    |delete_chat_photo|pinned_message|invoice|\\w+_payment|connected_website|write_access_allowed
    |passport_data|proximity_alert_triggered|boost_added|chat_background_set|unique_gift
    |web_app_data"""
READ = "text entities rich_message left_chat_member migrate_to_chat_id migrate_from_chat_id"
SLACKS_OWN = r"bot_message|channel_\w+|ekm_access_denied|message_(deleted|replied)"


def test_every_published_kind_is_read_refused_or_ignored_on_purpose(peers):
    def fields(file, name):
        text = Path(peers, "@grammyjs/types", file).read_text()
        body = re.search(rf"^export interface {name} .*?^}}", text, re.MULTILINE | re.DOTALL)[0]
        return set(re.findall(r"^    (\w+)\?:", body, re.MULTILINE))

    assert fields("update.d.ts", "Update") == {*WANTED, *NOT_ASKED_FOR.split()}
    others = fields("message.d.ts", "Message") - telegram.NOT_TEXT - set(READ.split())
    assert [each for each in others if not re.fullmatch(SERVICE_MESSAGES, each, re.VERBOSE)] == []
    events = Path(peers, "@slack/types/dist/events/message.d.ts").read_text()
    subtypes = set(re.findall(r"subtype: '(\w+)'", events)) - {*slack.SPOKEN, "message_changed"}
    assert (len(subtypes), [e for e in subtypes if not re.fullmatch(SLACKS_OWN, e)]) == (12, [])

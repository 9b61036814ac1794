"""What is particular to Telegram, and to Slack."""

from xml.etree import ElementTree

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.clients import eventually
from wakeful.bridges import sender
from wakeful.bridges.base import Button, Outgoing
from wakeful.bridges.models import Bot, Delivery, Room
from wakeful.bridges.slack import content as slack
from wakeful.bridges.telegram import content as telegram
from wakeful.conversations.models import Message
from wakeful.wakeups.models import Wakeup

BOT = Bot(user_id="1", name="WakeBot")
MARKDOWN = (
    "# Disk\n\n- *one* ~~two~~\n  1. [docs](https://a.example/?b&c)\n\n> `<x>`\n\n```\n1 < 2\n```"
)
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
        ("/help", {"sender_chat": {}}, None),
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
    assert [sender._free_at([0, 1, 2, 5][:n], rates) for n in (2, 3, 4)] == [float("-inf"), 3, 60]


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

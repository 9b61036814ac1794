"""What Telegram and Slack have in common: links, private chats, notices and buttons."""

import html
import re
import time
from pathlib import Path

import pytest
from django.db import InterfaceError, InternalError, OperationalError
from django.utils import timezone

from tests.support.clients import (
    answer_all,
    ask_gates,
    brief,
    eventually,
    finish,
    fire,
    room_of,
    start,
)
from tests.support.webhooks import HANG_UP, Answer
from wakeful.bridges import inbox, outbox
from wakeful.bridges.models import Bot, Delivery, Event, LinkCode, Room, User
from wakeful.conversations.models import Execution, Message
from wakeful.notifications.models import Channel
from wakeful.notifications.sending import send_due
from wakeful.runners.outcomes import Asked
from wakeful.runners.questions import Question
from wakeful.wakeups.models import Wakeup


@pytest.fixture
def mine(chat, ada):
    """Return Ada's private chat."""
    return chat.linked("ada", ada)


@pytest.fixture
def group(chat, mine, ops, wakeful):
    wakeful(chat.name, "allow", chat.group, "--agent", "@Ops")
    chat.hears("say hello", chat.group)
    return chat.group


def ask(chat, name, room, text, thread=None):
    """Say something, and return the bot's next message in that room."""
    before = len(chat.heard("", room))
    chat.say(name, room, text, thread)
    return eventually(lambda: chat.heard("", room)[before:])[0]


def press(chat, name, heard, data):
    before = len(chat.asides)
    chat.press(name, heard, data)
    return eventually(lambda: chat.asides[before:])[0]


def run_now(chat, person, wakeup_id):
    person.post(f"schedules/{wakeup_id}/run", None, 200)
    chat.settle()


def test_stranger_gets_nothing_and_costs_nothing(chat, mine, group):
    chat.settle()
    counts = [model.objects.count() for model in (Message, Event, Room, User, Execution)]
    sent, chat.methods[:] = len(chat.sent), []
    for room in (chat.private("eve"), group):
        for text in ("!help", "@ops hello", f"!link {'0' * 20}"):
            chat.say("eve", room, chat.command(text))
    chat.press("eve", chat.sent[0], "done sch_123456")
    chat.say("ada", group.replace("123", "999"), "People's own talk")
    ask(chat, "ada", mine, "!timezone")
    chat.settle()
    after = [model.objects.count() for model in (Message, Event, Room, User, Execution)]
    assert after == [counts[0] + 2, counts[1] + 2, *counts[2:]]
    assert (len(chat.sent), chat.asides) == (sent + 1, [])
    assert set(chat.methods) - {"getUpdates"} == {chat.sends}


def test_code_works_once_and_not_after_a_day(chat, ada, wakeful):
    code = wakeful(chat.name, "link", "Ada")
    assert re.fullmatch(r"\w+\n", code)
    LinkCode.objects.update(expires_at=timezone.now())
    chat.say("ada", chat.private("ada"), f"{chat.link} {code}")
    eventually(lambda: "expired" in str([chat.asides, chat.sent]))
    code = wakeful(chat.name, "link", "ada")
    for name in ("ada", "eve"):
        chat.say(name, chat.private(name), f"{chat.link}  {code}")
    ask(chat, "ada", chat.private("ada"), "help")
    assert [each.user_id for each in User.objects.all()] == [chat.user("ada")]
    wakeful(chat.name, "link", "ada", "--remove")
    assert (User.objects.count(), Room.objects.count(), Channel.objects.count()) == (0, 0, 0)


def test_linked_person_is_told_how_to_allow_a_chat(chat, mine):
    chat.say("ada", chat.group, chat.command("!help"))
    eventually(lambda: f"wakeful {chat.name} allow {chat.group}" in str([chat.asides, chat.sent]))
    assert Room.objects.count() == 1


def test_private_chat_reaches_only_agents_that_its_person_knows(chat, mine, ops):
    assert "You share no conversation" in ask(chat, "ada", mine, "@ops hello").text
    assert start() == []


def test_plain_words_are_enough_in_a_private_chat(chat, mine, ada, ops):
    room_of(ada, {"name": "work", "members": ["ops"]})
    id = re.search(r"sch_\w+", ask(chat, "ada", mine, "Remind me in 2 hours to stretch").text)[0]
    assert id in ask(chat, "ada", mine, "List").text
    assert "No time was found" in ask(chat, "ada", mine, "hello").text
    chat.say("ada", mine, "@ops hello")
    chat.say("ada", mine, "what happened at 3pm?")
    assert "Scheduled" in ask(chat, "ada", mine, "every day at 9 check the disks").text
    assert "Cancelled" in ask(chat, "ada", mine, f"cancel {id}").text
    assert [each.message.text for each in answer_all()] == ["@ops hello", "what happened at 3pm?"]


def test_group_has_only_its_agents_and_its_talk_wakes_none(chat, group, lead, wakeful):
    chat.say("ada", group, "Lunch, anyone?")
    assert "not a member" in ask(chat, "ada", group, chat.command("@lead hello")).text
    chat.say("ada", group, chat.command("@ops look"))
    finish(*eventually(start), "It is full")
    chat.say("ada", group, "How full?", chat.hears("It is full").id)
    assert [each.agent.name for each in eventually(start)] == ["ops"]
    assert Execution.objects.count() == 2
    wakeful(chat.name, "allow", group, "--agent", "lead")
    members = Room.objects.get(room_id=group).conversation.members
    assert sorted(each.name for each in members.all()) == ["ada", "lead"]
    wakeful(chat.name, "allow", group, "--remove")
    assert not Room.objects.filter(room_id=group).exists()


def test_one_who_left_unseen_is_found_out_and_the_chat_stays_allowed(chat, group, ada):
    ask(chat, "ada", group, chat.command("!schedule daily at 9 look"))
    chat.leave("ada", group, is_seen=False)
    ada.post(f"schedules/{Wakeup.objects.get().id}/run", None, 200)
    fire(), ask_gates()
    assert (Wakeup.objects.get().status, chat.heard("] look")) == ("cancelled", [])
    assert "Nothing is scheduled" in ask(chat, "ada", group, chat.command("!list_schedules")).text
    chat.put_out(group)
    eventually(lambda: not Room.objects.filter(room_id=group).exists())


def test_answer_to_a_notice_goes_to_its_thread_and_back(chat, mine, ada, owner, room):
    root = ada.say(room, "!help")["id"]
    run_now(chat, ada, ada.schedule(room, "daily at 9 @ops check the PR", thread=root)["id"])
    answer_all("It is merged."), send_due()
    notice = chat.hears("It is merged.", mine)
    assert "check the PR" in notice.text

    chat.say("ada", mine, "Every day at 9 is too often", notice.id)
    (run,) = eventually(start)
    assert (run.agent.name, run.thread_id, brief(run).author) == ("ops", root, "ada")
    finish(run, "Noted.")
    assert chat.hears("Noted.", mine).thread == notice.id

    ada.say(room, "@ops and at my desk", thread=root)
    answer_all("Only here."), chat.settle()
    owner.delete(f"conversations/{room}/members/ada")
    assert "no longer a member" in ask(chat, "ada", mine, "Hello?", notice.id).text
    assert (chat.heard("Only here."), Message.objects.filter(text="Hello?").count()) == ([], 0)


def test_notice_that_waits_is_dropped_when_its_person_leaves(chat, mine, ada, owner, room):
    chat.bridge.stop()
    ada.post(f"schedules/{ada.schedule(room, 'daily at 9 @ops check')['id']}/run", None, 200)
    answer_all("A secret"), send_due()
    owner.delete(f"conversations/{room}/members/ada")
    chat.bridge.start(), chat.settle()
    assert (chat.heard("A secret"), Delivery.objects.filter(status="dropped").count()) == ([], 1)


def test_notices_come_once_and_can_be_turned_off(chat, mine, ada, room):
    ask(chat, "ada", mine, "daily at 9 stretch")
    run_now(chat, ada, Wakeup.objects.get().id), send_due()
    assert "no longer" in ask(chat, "ada", mine, chat.command("!notices off")).text
    assert (len(chat.heard("] stretch")), Channel.objects.count()) == (1, 0)


def test_done_and_snooze_are_checked_against_who_pressed(chat, mine, ada, person):
    chat.linked("bob", person("bob"))
    here = Room.objects.get(room_id=mine).pk
    nagging = ada.schedule(here, "daily at 9 take the pills", nag_seconds=600)
    plain = ada.schedule(here, "daily at 9 stretch")
    run_now(chat, ada, nagging["id"]), run_now(chat, ada, plain["id"])
    pills, stretch = chat.hears("] take the pills"), chat.hears("] stretch")
    assert list(stretch.buttons) == ["Snooze 10 min"]
    assert "There is no" in press(chat, "bob", pills, pills.buttons["Done"])
    assert "would end it" in press(chat, "ada", stretch, f"done {plain['id']}")
    assert "Marked done" in press(chat, "ada", pills, pills.buttons["Done"])
    assert "Snoozed" in press(chat, "ada", stretch, stretch.buttons["Snooze 10 min"])
    eventually(lambda: not (pills.buttons or stretch.buttons))
    assert [ada.again(each)["status"] for each in (nagging, plain)] == ["pending", "pending"]
    chat.hears("ada: Snoozed")
    assert nagging["id"] in ask(chat, "ada", mine, chat.command("!why"), pills.id).text


def test_old_button_approves_no_newer_request(chat, mine, ada, room, working, manual):
    made = working.schedule(None, "daily at 9 look")
    send_due()
    old = chat.hears("awaits approval", mine)
    working.patch(f"schedules/{made['id']}", {"text": "Delete it all"})
    send_due()
    new = chat.hears("Delete it all", mine)
    assert "changed since" in press(chat, "ada", old, old.buttons["Approve"])
    assert "Denied" in press(chat, "ada", new, deny := new.buttons["Deny"])
    assert "has been decided" in press(chat, "ada", new, deny)
    assert ada.again(made)["status"] == "cancelled"


def test_question_is_answered_by_a_button_or_by_a_reply(chat, mine, ada, room):
    ada.say(room, "Paint it")
    for question in (Question("Which colour?", ["Red", "<b>" * 60]), Question("Why?")):
        finish(*start(), Asked(question)), send_due()
        heard = chat.hears(question.text, mine)
        if question.options:
            assert "ada answered: Red" in press(chat, "ada", heard, data := heard.buttons["Red"])
            assert "already" in press(chat, "ada", heard, data)
    chat.say("ada", mine, "every day it fades", heard.id), chat.hears("every day it fades")
    assert brief(*start()).answer == {"question": "Why?", "text": "every day it fades", "by": "ada"}
    assert "ada has answered" in ask(chat, "ada", mine, "Blue", heard.id).text


@pytest.mark.parametrize("is_down", [False, True])
def test_reply_can_come_before_its_question_is_recorded(
    chat, mine, ada, room, monkeypatch, caplog, is_down
):
    def reply():
        chat.say("ada", mine, "every day it fades", chat.hears("Why?", mine).id)

    def be_late(*arguments):
        monkeypatch.setattr(outbox, "acknowledge", acknowledge)
        if is_down:
            raise OperationalError
        reply(), time.sleep(0.5)
        acknowledge(*arguments)

    ada.say(room, "Paint it"), chat.settle()
    acknowledge = outbox.acknowledge
    monkeypatch.setattr(outbox, "acknowledge", be_late)
    finish(*start(), Asked(Question("Why?"))), send_due()
    if is_down:
        eventually(lambda: "bridge is down" in caplog.text), reply()
    assert "ada answered" in chat.hears("it fades", mine).text


def test_only_an_operators_button_allows_a_call(chat, mine, ada, owner, room):
    theirs, command = chat.linked("bob", owner), "echo '*a* <b> \\n' > _x_"
    ada.say(room, "Go")
    finish(*start(), Asked(Question.about("Bash", {"command": command}, Path("/a"), "", True)))
    send_due()
    heard = chat.hears("asks to use", theirs)
    assert command in html.unescape(heard.text)
    assert "Only an operator" in press(chat, "ada", heard, heard.buttons["Allow once"])
    assert "use a button" in ask(chat, "bob", theirs, "yes", heard.id).text
    assert "allowed once" in press(chat, "bob", heard, heard.buttons["Allow once"])


def test_long_reply_is_split_and_pings_nobody(chat, group):
    chat.say("ada", group, chat.command("@ops go"))
    line = "**Bold** <!channel> @here [x](!everyone) <b> & \N{ALARM CLOCK}\n"
    finish(*eventually(start), line * 200 + "The end")
    chat.hears("The end")
    parts = chat.heard("Bold")
    text = "".join(each.raw["text"] for each in parts)
    assert (len(parts) > 2, text.count("&lt;!channel&gt; @here x &lt;b&gt; &amp;")) == (True, 200)
    assert text.count({"slack": "*Bold*", "telegram": "<strong>Bold</strong>"}[chat.name]) == 200


def test_what_was_said_meanwhile_is_read_in_order(chat, mine):
    root = ask(chat, "ada", mine, "daily at 9 first").id
    chat.bridge.stop()
    for n in range(6):
        chat.say("ada", mine, f"daily at 9 task{n}", root if n == 3 else None)
    chat.bridge.start()
    texts = [each.text for each in Wakeup.objects.order_by("created_at")]
    assert texts == ["first", *(f"task{n}" for n in range(6))]


def test_lost_answers_do_not_repeat_it_without_end(chat, mine, monkeypatch):
    monkeypatch.setattr("wakeful.bridges.outbox._in", lambda seconds: timezone.now())
    chat.meddle = lambda forward: (forward(), HANG_UP)[1]
    ask(chat, "ada", mine, "help"), chat.settle()
    expected = {"slack": (1, "sent"), "telegram": (3, "held")}[chat.name]
    assert (len(chat.heard("Lists the commands")), Delivery.objects.last().status) == expected


def test_silent_check_shows_only_its_findings(chat, mine, ada, ops):
    room_of(ada, {"name": "work", "members": ["ops"]})
    ask(chat, "ada", mine, "daily at 9 quietly @ops check the disk")
    run_now(chat, ada, Wakeup.objects.get().id)
    answer_all("It is full")
    chat.hears("It is full")
    assert chat.heard("] @ops check") == []


def test_tokens_are_on_no_page(chat, mine, as_, owner):
    pages = ["/conversations", "/admin/bridges/bot/", f"/admin/bridges/bot/{chat.name}/change/"]
    assert [each for each in pages if "SECRET" in as_(owner).get(each).text] == []
    assert "SECRET" in Bot.objects.get().token


def test_what_is_not_read_is_answered(chat, mine, group, monkeypatch):
    chat.send_a_file("ada", group), chat.send_a_file("ada", mine)
    chat.hears("Only text is read", mine)
    chat.edit("ada", mine, chat.say("ada", mine, "daily at 9 look"), "daily at 10 look")
    chat.hears("An edit is not read", mine)
    monkeypatch.setattr("wakeful.bridges.inbox._record", lambda *_: 1 / 0)
    chat.say("ada", mine, "help")
    eventually(lambda: "Its log has the cause" in str([chat.asides, chat.sent]))
    assert (chat.heard("is not read", group), chat.heard("Only text", group)) == ([], [])


def test_minute_of_5xx_is_waited_out(chat, mine, monkeypatch):
    waits = []
    monkeypatch.setattr(outbox, "_in", lambda seconds: waits.append(seconds) or timezone.now())
    chat.meddle = lambda forward: Answer(502, b"Bad") if sum(waits) < 300 else forward()
    ask(chat, "ada", mine, "help"), chat.settle()
    assert (waits[:5], len(chat.heard("Lists the commands"))) == ([2, 4, 8, 16, 30], 1)


def test_message_is_not_sent_again_if_the_database_missed_its_answer(chat, mine, monkeypatch):
    def fail_once(*arguments):
        monkeypatch.setattr(outbox, "acknowledge", acknowledge)
        raise OperationalError

    chat.settle()
    acknowledge = outbox.acknowledge
    monkeypatch.setattr(outbox, "acknowledge", fail_once)
    ask(chat, "ada", mine, "help"), chat.settle()
    assert len(chat.heard("Lists the commands")) == 1


def test_bridge_comes_back_if_an_unrecorded_message_was_deleted(chat, mine, monkeypatch, caplog):
    def delete_and_fail(delivery, event_id):
        monkeypatch.setattr(outbox, "acknowledge", acknowledge)
        Message.objects.filter(pk=delivery.message_id).delete()
        raise OperationalError

    chat.settle()
    acknowledge = outbox.acknowledge
    monkeypatch.setattr(outbox, "acknowledge", delete_and_fail)
    ask(chat, "ada", mine, "help"), eventually(lambda: "bridge is down" in caplog.text)
    assert "UTC" in ask(chat, "ada", mine, "!timezone UTC").text


@pytest.mark.parametrize("outage", [InternalError, InterfaceError])
def test_message_is_read_again_if_the_database_could_not_take_it(chat, mine, monkeypatch, outage):
    def fail_once(*arguments):
        monkeypatch.setattr(inbox, "_take_from", take_from)
        raise outage

    chat.settle()
    take_from = inbox._take_from
    monkeypatch.setattr(inbox, "_take_from", fail_once)
    chat.say("ada", mine, chat.command("!help"))
    eventually(lambda: chat.heard("Lists the commands"))


def test_wakeups_of_a_chat_that_has_put_the_bot_out_end_aloud(chat, mine, group, ada):
    ask(chat, "ada", group, chat.command("!schedule daily at 9 look"))
    chat.put_out(group, is_seen=False)
    run_now(chat, ada, Wakeup.objects.get().id)
    eventually(lambda: send_due() or chat.heard("no longer in that", mine))
    assert Wakeup.objects.get().status == "cancelled"

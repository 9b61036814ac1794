"""The Matrix bridge's logic, tested without a homeserver."""

import json
import re
from datetime import UTC, datetime, timedelta

import pytest
from django.utils import timezone
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.clients import answer_all, inside, start
from wakeful.bridges import inbox, outbox, people, rooms
from wakeful.bridges.inbox import Said
from wakeful.bridges.matrix.content import LARGEST_CONTENT, content_of, parts_of, said_in
from wakeful.bridges.matrix.service import MATRIX, accept_invitation
from wakeful.bridges.models import Bot, Delivery, Event
from wakeful.conversations.models import Message
from wakeful.errors import Conflict
from wakeful.wakeups.models import Wakeup

ADA = "@Ada:example.org"
BOT = Bot(service="matrix", device_id="DEVICE", leased_until=datetime(2030, 1, 1, tzinfo=UTC))


@pytest.fixture
def matrix_room(clock, owner, settings):
    settings.WAKEFUL_MATRIX_ALLOWED = ["Example.org", "@bob:other.org"]
    assert accept_invitation("!room", ADA)
    BOT.save()
    return rooms.find(MATRIX, "!room").conversation


def say(text, event="$1", root=None, **more):
    inbox.take(MATRIX, Said("!room", event, ADA, text, root, **more))
    return Delivery.objects.last().text


@pytest.mark.parametrize(
    ("user", "name"),
    [
        ("@bob:other.org", "bob"),
        ("@owner:example.org", "owner-2"),
        ("@wakeful:example.org", "wakeful-2"),
        ("@a.b=c:example.org", "a-b-c"),
        ("@_:example.org", "user-2"),
        ("@eve:other.org", None),
        ("@example.org:evil.org", None),
        ("@eve:example.org.evil.org", None),
    ],
)
def test_only_allowed_users_are_people_and_never_someone_known(matrix_room, user, name):
    assert getattr(people.person_of(MATRIX, user), "name", None) == name


def test_link_takes_no_user_from_another_person(matrix_room, owner):
    with pytest.raises(Conflict, match="is ada"):
        people.link(MATRIX, ADA, owner.principal)


def test_event_that_is_read_again_is_not_run_again(matrix_room):
    for _ in range(2):
        say("!schedule daily at 9 look")
    Event.objects.update(is_running=True)  # Simulate a crash before the answer.
    say("!schedule daily at 9 look")
    assert Wakeup.objects.count() == 1
    assert Delivery.objects.last().text == inbox.INTERRUPTED


def test_departure_that_is_read_again_ends_nothing_new(matrix_room):
    rooms.welcome(matrix_room.room, ["@bob:other.org"])
    for _ in range(2):
        inbox.take_departure(MATRIX, "!room", "$left", ADA)
        say("!schedule daily at 9 look")
    assert Wakeup.objects.get().status == "pending"


def test_only_offered_agents_join_at_a_mention(matrix_room, ops, lead, settings):
    settings.WAKEFUL_MATRIX_AGENTS = ["@Ops"]
    say("@ops look")
    say("@lead look", "$2")
    assert [each.agent.name for each in matrix_room.executions.all()] == ["ops"]
    assert "not a member" in Delivery.objects.last().text


def test_thread_may_start_from_an_unknown_event(matrix_room):
    Delivery.objects.all().delete()
    say("!help", root="$picture")
    (answer,) = outbox.first_of_each_room(MATRIX)
    outbox.prepare(answer, BOT, timezone.now())
    assert answer.content["m.relates_to"]["event_id"] == "$picture"


def test_attempted_delivery_is_held_once_its_id_may_be_forgotten(clock, matrix_room):
    for hours, may_be_tried in [(100, True), (22, True), (2, False)]:
        clock.skip(hours=hours)
        assert outbox.prepare(Delivery.objects.get(), BOT, timezone.now()) == may_be_tried
    assert (Delivery.objects.get().status, outbox.first_of_each_room(MATRIX)) == ("held", [])


def test_quoted_reply_is_no_part_of_a_command():
    content = {"msgtype": "m.text", "body": "> <@bot:x> !cancel_schedule all\n> more\n\n!done"}
    event = {"type": "m.room.message", "event_id": "$1", "sender": ADA, "content": content}
    assert said_in("!room", event | {"origin_server_ts": 0}).text == "!done"


def test_reaction_that_cannot_be_decrypted_is_ignored():
    content = {"ciphertext": "x", "m.relates_to": {"rel_type": "m.annotation"}}
    event = {"type": "m.room.encrypted", "event_id": "$1", "sender": ADA, "content": content}
    assert said_in("!room", event) is None


def test_examples_in_the_greeting_get_an_answer(ops, matrix_room):
    schedule, _, _, lead = re.findall("`(.*?)`", Delivery.objects.get().text)
    assert "Scheduled" in say(schedule)
    assert (Wakeup.objects.get().mentions, say(lead, "$2")[:11]) == (["ops"], "ops answers")
    say("Are you there?", "$3")
    assert [each.agent.name for each in answer_all()] == ["ops"]


def test_lead_and_an_agents_schedule_keep_to_the_offered_agents(agent, ops, matrix_room, settings):
    agent("planner", builtin_tools=["scheduler"]), agent("dev"), agent("other")
    settings.WAKEFUL_MATRIX_AGENTS = ["planner", "ops", "dev"]
    assert "not a member" in say("!lead other")
    say("@planner plan", "$2")
    planner = inside(*start())
    made = planner.schedule(None, "every hour @ops check")
    assert planner.patch(f"schedules/{made['id']}", {"request": "@dev"})["mentions"] == ["dev"]
    planner.post("schedules", {"request": "every hour @other check"}, 400)


def test_command_that_is_read_late_counts_from_when_it_was_sent(matrix_room, owner):
    sent = {"sent_at": timezone.now() - timedelta(minutes=10)}
    assert "counts from when it was sent" in say("!schedule in 30 seconds look", **sent)
    say("!schedule every minute count", "$2", **sent)
    once, repeating = (Wakeup.objects.get(text=text) for text in ("look", "count"))
    assert (f"{once.due_at:%T}", f"{repeating.due_at:%T}") == ("09:50:30", "10:01:00")
    assert "10:50" in say(f"!edit {once.id} in 1 hour", "$3", **sent)
    assert "10:20" in say(f"!snooze {once.id} 30m", "$4", **sent)
    assert "11:50" in say(f"!pause {repeating.id} for 2h", "$5", **sent)


@settings(max_examples=25)
@given(st.text('a <\n"|*\N{PILE OF POO}', min_size=1, max_size=9), st.integers(1, 6000))
def test_long_text_is_split_into_events_that_fit(unit, times):
    parts = parts_of(unit * times)
    assert "".join(parts) == unit * times
    assert all(
        len(json.dumps(content_of(Message(), p, "$r", []))) <= LARGEST_CONTENT for p in parts
    )


def test_code_block_goes_on_in_the_next_part():
    assert all(
        part.startswith("```py\n") for part in parts_of("```py\n" + "x = 1\n" * 9000 + "```")
    )


PILL = '<a href="https://matrix.to/#/%40bot%3Ax">Bot</a>: hi'
MEANT = {"m.mentions": {"user_ids": ["@bot:x"]}}
EDIT = {"m.relates_to": {"rel_type": "m.replace"}, "m.new_content": {"body": "!help"}}


@pytest.mark.parametrize(
    ("content", "is_alone", "read"),
    [
        ({"msgtype": "m.image"}, False, None),
        ({"msgtype": "m.audio"}, True, inbox.NO_TEXT),
        ({"msgtype": "m.notice"}, True, None),
        ({"msgtype": "m.emote", "body": "waves"}, False, "waves"),
        ({"body": "Bot: hi", "formatted_body": PILL, **MEANT}, False, "hi"),
        (EDIT, False, inbox.EDITED),
    ],
)
def test_each_kind_of_message_is_read_refused_or_ignored(content, is_alone, read):
    event = {"type": "m.room.message", "event_id": "$1", "sender": ADA, "origin_server_ts": 0}
    content = {"msgtype": "m.text", "body": "x", **content}
    said = said_in("!room", event | {"content": content}, "@bot:x", is_alone)
    assert (said and (said.fault or said.text)) == read

"""The bridge's decisions, with no homeserver."""

import json

import pytest
from django.utils import timezone
from hypothesis import given, settings
from hypothesis import strategies as st

from wakeful.conversations.models import Message
from wakeful.errors import Conflict
from wakeful.matrix import inbox, outbox, people, rooms
from wakeful.matrix.content import LARGEST_CONTENT, content_of, parts_of
from wakeful.matrix.inbox import Said
from wakeful.matrix.models import Delivery, Event
from wakeful.wakeups.models import Wakeup

ADA = "@Ada:example.org"


@pytest.fixture
def matrix_room(clock, owner, settings):
    settings.WAKEFUL_MATRIX_ALLOWED = ["Example.org", "@bob:other.org"]
    assert rooms.accept_invitation("!room", ADA)
    return rooms.open_conversation("!room")


def say(text, event="$1", root=None):
    inbox.take("!room", Said(event, ADA, text, root))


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
    assert getattr(people.person_of(user), "name", None) == name


def test_link_takes_no_user_from_another_person(matrix_room, owner):
    with pytest.raises(Conflict, match="is ada"):
        people.link(ADA, owner.principal)


def test_event_that_is_read_again_is_not_run_again(matrix_room):
    for _ in range(2):
        say("!schedule daily at 9 look")
    Event.objects.update(is_running=True)  # As a crash before the answer leaves it.
    say("!schedule daily at 9 look")
    assert Wakeup.objects.count() == 1
    assert Delivery.objects.last().text == inbox.INTERRUPTED


def test_departure_that_is_read_again_ends_nothing_new(matrix_room):
    rooms.welcome("!room", "Ops", ["@bob:other.org"])
    for _ in range(2):
        inbox.take_departure("!room", "$left", ADA)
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
    (answer,) = outbox.first_of_each_room()
    outbox.prepare(answer, "DEVICE", timezone.now())
    assert answer.content["m.relates_to"]["event_id"] == "$picture"


def test_attempted_delivery_is_held_once_its_id_may_be_forgotten(clock, matrix_room):
    for hours, may_be_tried in [(100, True), (22, True), (2, False)]:
        clock.skip(hours=hours)
        assert outbox.prepare(Delivery.objects.get(), "DEVICE", timezone.now()) == may_be_tried
    assert (Delivery.objects.get().status, outbox.first_of_each_room()) == ("held", [])


def test_quoted_reply_is_no_part_of_a_command():
    content = {"msgtype": "m.text", "body": "> <@bot:x> !cancel_schedule all\n> more\n\n!done"}
    event = {"type": "m.room.message", "event_id": "$1", "sender": ADA, "content": content}
    assert inbox.said_in(event).text == "!done"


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

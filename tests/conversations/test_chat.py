import pytest

from tests.support.clients import brief, finish, inside, start
from wakeful.conversations.mentions import names_in

pytestmark = pytest.mark.usefixtures("clock")


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("@Ops, ask @sec-bot. (@research_team) @ops", ["ops", "sec-bot", "research_team"]),
        ("**@ops** and @lead's", ["ops", "lead"]),
        ("write to billing@ops.example or https://x.example/@ops", []),
        ("`@ops` and ```\n@lead\n``` and @types/node", []),
    ],
)
def test_mentions(text, names):
    assert names_in(text) == names


@pytest.mark.parametrize(
    ("text", "woken"),
    [
        ("Hello", ["lead"]),
        ("@ops hello", ["ops"]),
        ("@ops @lead hello", ["ops", "lead"]),
        ("@owner hello", []),
        ("the @property decorator", ["lead"]),
    ],
)
def test_mentioned_agents_answer_and_otherwise_the_lead(ada, room, text, woken):
    ada.say(room, text)
    assert [attempt.agent.name for attempt in start()] == woken


def test_mention_of_a_non_member_is_refused(ada, agent, room):
    agent("outsider")
    assert "not a member" in ada.say(room, "@outsider hi", 400)["fields"]["text"][0]
    assert ada.messages(room) == []


def test_reply_is_posted_in_the_thread_and_history_is_the_threads(ada, room):
    ada.say(room, "@ada elsewhere")
    root = ada.say(room, "@ada a topic")
    first = ada.say(room, "@ada in the thread", thread=root["id"])
    ada.say(room, "What now?", thread=first["id"])
    [attempt] = start()
    assert brief(attempt).history == [
        {"author": "ada", "text": text, "sent_at": "2027-01-13T10:00:00Z"}
        for text in ("@ada a topic", "@ada in the thread")
    ]
    finish(attempt)
    assert ada.messages(room)[-1]["thread"] == root["id"]
    assert len(ada.get(f"conversations/{room}/messages?thread={root['id']}")) == 4


def test_thread_must_be_in_the_conversation(owner, room):
    elsewhere = owner.say("ops", "Hello")
    assert list(owner.say(room, "Hi", 400, thread=elsewhere["id"])["fields"]) == ["thread"]


def test_history_is_the_latest_messages(ada, room, settings):
    settings.WAKEFUL_HISTORY_LIMIT = 2
    for text in ("@ada 1", "@ada 2", "@ada 3", "Now"):
        ada.say(room, text)
    assert [said["text"] for said in brief(*start()).history] == ["@ada 2", "@ada 3"]


def ping_pong():
    runs = 0
    while attempts := start():
        runs += len(attempts)
        for attempt in attempts:
            finish(attempt, "@ops @lead your turn")
    return runs


def test_agents_wake_each_other_eight_times_each_until_a_person_or_a_timer_speaks(clock, ada, room):
    ada.timer(room, after_seconds=10)
    ada.say(room, "Begin")
    assert ping_pong() == 16
    ada.say(room, "Go on")
    assert ping_pong() == 16
    clock.tick(seconds=10)
    assert ping_pong() == 16


def test_agents_mention_wakes_nobody_outside_a_discussion(clock, ada, lead, room):
    lead.say(room, "@ops hello")
    assert start() == []
    ada.say(room, "@ada hello")
    clock.skip(minutes=29)
    lead.say(room, "@ops hello")
    finish(*start())
    clock.skip(minutes=1)
    lead.say(room, "@ops hello")
    assert start() == []


def test_stop_ends_the_discussion_and_its_executions_but_keeps_timers(clock, ada, lead, room):
    ada.timer(room, after_seconds=10)
    ada.say(room, "One")
    ada.say(room, "Two")
    [running] = start()
    token = inside(running)
    ada.say(room, " /STOP\r\n")

    assert [execution["status"] for execution in ada.get("executions")] == ["cancelled"] * 2
    assert not finish(running, "Too late")
    token.get("me", 401)
    lead.say(room, "@ops carry on")
    assert start() == []
    clock.tick(seconds=10)
    assert [attempt.triggered_by for attempt in start()] == ["timer"]


def test_an_agents_stop_is_only_text(ada, lead, room):
    ada.say(room, "@ops go")
    lead.say(room, "/stop")
    assert len(start()) == 1

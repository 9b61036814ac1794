import pytest

from tests.support.clients import brief, finish, inside, room_of, start, together
from wakeful.wakeups.models import Wakeup

pytestmark = pytest.mark.usefixtures("clock")


def look(client, timer, status=200):
    return client.get(f"timers/{timer['id']}", status)


def cancel(client, timer, status=200):
    return client.post(f"timers/{timer['id']}/cancel", status=status)


def woken():
    return sorted(attempt.agent.name for attempt in start())


def test_timer_is_posted_as_its_person_and_wakes_whom_it_mentions(clock, ada, room):
    timer = ada.timer(room, text="Send the report", after_seconds=300, mentions=["ops"])
    clock.tick(minutes=5)
    [message] = ada.messages(room)
    assert message["text"] == f"[AGT timer {timer['id']}] Send the report"
    assert (message["author"], message["wakeup"]) == ("ada", timer["id"])
    assert (message["mentions"], woken()) == (["ops"], ["ops"])
    assert look(ada, timer)["status"] == "fired"


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({}, ["lead"]),
        ({"text": "@Ops, tea"}, ["ops"]),
        ({"text": "@ops tea", "mentions": " @LEAD "}, ["lead", "ops"]),
        ({"mentions": ["owner"]}, []),
    ],
)
def test_who_answers(clock, ada, room, fields, expected):
    ada.timer(room, after_seconds=10, **fields)
    clock.tick(seconds=10)
    assert woken() == expected


def test_tag_is_a_setting(clock, ada, room, settings):
    settings.WAKEFUL_TIMER_TAG = "Alarm"
    ada.timer(room, after_seconds=10)
    clock.tick(seconds=10)
    assert ada.texts(room)[0].startswith("[Alarm tmr_")


def test_timer_fires_whatever_the_autonomy(clock, owner, room):
    owner.patch("agents/lead", {"autonomy": False})
    owner.timer(room, after_seconds=10)
    clock.tick(seconds=10)
    assert woken() == ["lead"]


def test_timer_keeps_its_zone_and_tells_the_agent(clock, ada, room, settings):
    settings.WAKEFUL_TIMEZONE = "Asia/Shanghai"
    timer = ada.timer(room, cron="0 9 * * *")
    settings.WAKEFUL_TIMEZONE = "UTC"
    clock.tick(hours=15)
    told = brief(*start())
    assert (told.now, told.timezone) == ("2027-01-14T09:00:00+08:00", "Asia/Shanghai")
    assert look(ada, timer)["fire_at"] == "2027-01-15T01:00:00Z"
    assert look(ada, timer)["status"] == "pending"


def test_text_of_a_timer_is_never_a_command(clock, ada, room):
    ada.timer(room, text="/stop", after_seconds=10)
    clock.tick(seconds=10)
    assert woken() == ["lead"]


@pytest.mark.parametrize(
    ("seconds", "minutes", "expected"),
    [(None, 29, ["ops"]), (None, 30, []), (7200, 119, ["ops"]), (60, 1, [])],
)
def test_timer_starts_a_discussion_of_its_length(clock, ada, room, seconds, minutes, expected):
    ada.timer(room, after_seconds=10, discussion_seconds=seconds)
    clock.tick(seconds=10)
    [attempt] = start()
    clock.skip(minutes=minutes)
    finish(attempt, "@ops over to you")
    assert woken() == expected


@pytest.mark.parametrize(
    ("fields", "blamed"),
    [
        ({"after_seconds": 9}, "after_seconds"),
        ({"after_seconds": 366 * 86_400 + 1}, "after_seconds"),
        ({"at": "2028-01-15T10:00"}, "at"),
        ({"cron": "*/9 * * * *"}, "cron"),
        ({"after_seconds": 10, "text": "x" * 4001}, "text"),
        ({"after_seconds": 10, "discussion_seconds": 59}, "discussion_seconds"),
        ({"after_seconds": 10, "discussion_seconds": 7 * 86_400 + 1}, "discussion_seconds"),
    ],
)
def test_past_a_limit(ada, room, fields, blamed):
    assert list(ada.timer(room, 400, **fields)["fields"]) == [blamed]


@pytest.mark.parametrize(
    "fields",
    [
        {"after_seconds": 10, "text": "x" * 4000, "discussion_seconds": 60},
        {"after_seconds": 366 * 86_400, "discussion_seconds": 7 * 86_400},
        {"cron": "*/10 * * * *"},
    ],
)
def test_at_a_limit(ada, room, fields):
    assert ada.timer(room, **fields)["status"] == "pending"


def test_smallest_gap_counts_not_the_next_one(ada, room):
    assert "smallest gap is 1 minute" in ada.timer(room, 400, cron="0,1 9 * * *")["detail"]


def test_at_most_ten_mentions(owner, agent):
    names = [agent(f"a{n}").principal.name for n in range(11)]
    room = owner.post("conversations", {"name": "crowd", "members": names})["id"]
    owner.timer(room, after_seconds=10, mentions=names[:10])
    owner.timer(room, 400, after_seconds=10, mentions=names[:10], text="@a10")


def test_twenty_active_timers_per_conversation(clock, owner, ada, room):
    for n in range(20):
        ada.timer(room, after_seconds=10 + n)
    owner.timer(room, 429, after_seconds=10)
    owner.timer("ops", after_seconds=10)
    clock.tick(seconds=10)
    owner.timer(room, after_seconds=10)


@pytest.mark.django_db(transaction=True)
def test_cap_holds_under_parallel_requests(ada, room, settings):
    settings.WAKEFUL_TIMER_MAX_ACTIVE = 4
    body = {"conversation": room, "text": "Tea", "after_seconds": 10}
    answers = together([lambda: ada.send("POST", "timers", body)] * 12)
    assert sorted(answer.status_code for answer in answers) == [201] * 4 + [429] * 8


def test_agents_timer_speaks_as_the_owner(clock, ada, room):
    ada.say(room, "Remind me")
    timer = inside(*start()).timer(None, after_seconds=10)
    assert (timer["created_by"], timer["conversation"]) == ("lead", room)
    clock.tick(seconds=10)
    assert ada.messages(room)[-1]["author"] == "owner"


def test_without_the_owner_it_speaks_as_the_person_it_was_answering(person, ada, lead):
    person("bob")
    room = room_of(ada, {"name": "ours", "members": ["bob"], "lead": "lead"})
    person_answered = ada.say(room, "Remind me")["author"]
    assert inside(*start()).timer(room, after_seconds=10)["author"] == person_answered


def test_agent_needs_the_grant_and_sets_timers_only_where_it_is_working(lead, ops, room):
    assert "task_collaboration" in ops.timer("ops", 403, after_seconds=10)["detail"]
    assert "where it is working" in lead.timer(room, 403, after_seconds=10)["detail"]
    assert lead.timer(None, after_seconds=10)["conversation"] == lead.principal.home.id


def test_people_cancel_any_timer_and_an_agent_only_its_own(owner, ada, room):
    owner.say(room, "Go")
    working = inside(*start())
    its_own, another = (working.timer(room, after_seconds=10) for _ in range(2))
    owners = owner.timer(room, after_seconds=10)
    cancel(working, owners, 403)
    for client, timer in [(working, its_own), (ada, another), (ada, owners)]:
        assert cancel(client, timer)["status"] == "cancelled"


def test_cancelled_cron_timer_never_fires_again(clock, ada, room):
    timer = ada.timer(room, cron="0 * * * *")
    clock.tick(hours=1)
    assert cancel(ada, timer)["next"] == []
    clock.tick(hours=1)
    assert len(ada.messages(room)) == 1


def test_timer_ends_when_its_person_leaves_and_says_so(clock, owner, ada, room):
    hers, his = ada.timer(room, after_seconds=10), owner.timer(room, after_seconds=10)
    ada.delete(f"conversations/{room}/members/ada")
    clock.tick(seconds=10)
    assert (look(owner, hers)["status"], look(owner, his)["status"]) == ("cancelled", "fired")
    assert "ada, who has left" in owner.texts(room)[0]


def test_timer_ends_with_its_conversation(owner, clock, ada, room):
    timer = ada.timer(room, cron="0 * * * *")
    owner.delete(f"conversations/{room}")
    clock.tick(hours=1)
    assert Wakeup.objects.get(pk=timer["id"]).reason == "Its conversation has ended."
    assert start() == []


def test_conversation_dissolves_with_its_last_person(ada, lead):
    room = room_of(ada, {"name": "solo", "lead": "lead"})
    ada.timer(room, after_seconds=10)
    ada.delete(f"conversations/{room}/members/ada")
    assert Wakeup.objects.get().status == "cancelled"
    lead.get(f"conversations/{room}", 404)


def test_listing_by_conversation(owner, room):
    here, _ = owner.timer(room, after_seconds=10), owner.timer("ops", after_seconds=10)
    for reference in (room, "ROOM"):
        assert [t["id"] for t in owner.get(f"timers?conversation={reference}")] == [here["id"]]

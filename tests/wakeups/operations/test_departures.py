"""What becomes of wake-ups when people and agents leave, and conversations end."""

import pytest

from tests.support.clients import answer_all, finish, inside, room_of, start
from wakeful.accounts.models import Principal
from wakeful.members.removal import remove_principal
from wakeful.wakeups.models import Wakeup

pytestmark = pytest.mark.usefixtures("clock")


@pytest.fixture(params=["leaves", "is removed"])
def lose(request, owner, room):
    def lose(name):
        if request.param == "leaves":
            owner.delete(f"conversations/{room}/members/{name}")
        else:
            remove_principal(Principal.objects.get(name=name))

    return lose


@pytest.fixture
def private(owner, ada, lead, person):
    """A conversation without the owner, and its lead's client while it answers ada."""
    owner.patch("agents/lead", {"builtin_tools": ["task_collaboration", "scheduler"]})
    bob = person("bob")
    room = room_of(ada, {"name": "private", "members": ["bob"], "lead": "lead"})
    ada.say(room, "Stand by")
    return room, inside(*start()), bob


def row(wakeup):
    return Wakeup.objects.get(pk=wakeup["id"])


@pytest.mark.parametrize("path", ["/members/ada", ""])
def test_ending_accounts_for_overdue_times(clock, owner, ada, room, path):
    wakeups = [ada.schedule(room, cron="0 * * * *"), ada.timer(room, after_seconds=60)]
    clock.skip(hours=5)
    owner.delete(f"conversations/{room}{path}")
    counts = [list(row(each).firings.values_list("outcome", "count")) for each in wakeups]
    assert counts == [[("skipped", 5)], [("skipped", 1)]]


def test_what_an_agent_set_ends_with_it(clock, owner, room, working, lose):
    wakeups = [working.timer(room, after_seconds=60), working.schedule(room, cron="* * * * *")]
    lose("lead")
    clock.tick(minutes=1)
    assert [owner.outcomes(each) for each in wakeups] == [[], []]
    assert all("lead, who has left" in owner.again(each)["reason"] for each in wakeups)


def test_nothing_is_posted_as_a_member_who_rewrote_it_and_left(clock, owner, ada, room, lose):
    rewritten, retimed = (owner.schedule(room, cron="0 * * * *") for _ in range(2))
    ada.edit(rewritten, text="@ops look"), ada.edit(retimed, cron="30 * * * *")
    lose("ada")
    clock.tick(hours=1)
    assert owner.again(rewritten)["status"] == "paused"
    assert any("last written by ada" in text for text in owner.notices(room))
    assert "former member's name" in owner.steer(rewritten, "run", 409)["detail"]
    assert [each["author"] for each in owner.messages(room) if each["wakeup"]] == ["owner"]
    owner.steer(rewritten, "resume")
    clock.tick(hours=1)
    posted = [each for each in owner.messages(room) if each["wakeup"] == rewritten["id"]]
    assert [each["author"] for each in posted] == ["owner"]


def test_schedule_that_a_person_asked_for_ends_as_a_timer_does(ada, private):
    room, working, bob = private
    wakeups = [working.timer(room, cron="0 9 * * *"), working.schedule(room, "daily look")]
    ada.delete(f"conversations/{room}/members/ada")
    assert [bob.again(each)["status"] for each in wakeups] == ["cancelled"] * 2


def test_those_that_mention_a_lost_agent_pause_until_they_are_mended(clock, owner, ada, room, lose):
    wakeups = [ada.schedule(room, cron="0 * * * *"), ada.timer(room, text="@ops", after_seconds=60)]
    lose("ops")
    assert [ada.again(each)["status"] for each in wakeups] == ["paused"] * 2
    assert sum("It mentioned ops" in text for text in ada.notices(room)) == 2
    for verb in ("resume", "run"):
        assert "ops is not in the conversation" in ada.steer(wakeups[0], verb, 409)["detail"]
    ada.edit(wakeups[0], request="@lead")
    ada.steer(wakeups[0], "resume")
    clock.tick(hours=1)
    assert [run.agent.name for run in answer_all()] == ["lead"]


def test_new_agent_of_the_same_name_inherits_nothing(clock, owner, agent, room):
    owner.schedule(room, cron="0 * * * *")
    owner.delete("agents/ops")
    agent("ops")
    owner.post(f"conversations/{room}/members", {"name": "ops"})
    clock.tick(hours=1)
    assert start() == []


def test_removing_a_team_pauses_those_that_mention_it(owner, room):
    owner.post("teams", {"name": "crew", "coordinator": "lead", "members": ["ops"]})
    schedule = owner.schedule(room, text="@crew report", cron="0 * * * *")
    assert "last member of crew" in owner.delete("agents/ops", 409)["detail"]
    owner.patch("teams/crew", {"members": []}, 400)
    owner.delete("teams/crew")
    assert owner.again(schedule)["status"] == "paused"


@pytest.mark.parametrize("path", ["", "/members/lead"])
def test_private_reminder_never_moves_to_where_others_read(clock, owner, ada, private, path):
    room, working, _ = private
    reminder = working.remind(message="Secret", delay_seconds=60)
    ada.delete(f"conversations/{room}{path}")
    clock.tick(minutes=1)
    assert (row(reminder).status, owner.texts("lead"), start()) == ("cancelled", [], [])


def test_wakeup_of_one_who_left_is_not_revived(clock, owner, ada, room, lose):
    timer = ada.timer(room, after_seconds=60)
    clock.tick(minutes=1)
    lose("ada")
    assert "has left the conversation" in owner.steer(timer, "snooze", 409)["detail"]


def test_removed_agents_autonomy_is_not_turned_on(as_, owner, ops):
    owner.patch("agents/ops", {"autonomy": False})
    reminder = ops.remind(delay_seconds=60)
    owner.delete("agents/ops")
    for name in ("ops", f"ops~{ops.principal.pk}"):
        owner.patch(f"agents/{name}", {"autonomy": True}, 404)
    assert as_(owner).post(f"/wakeups/{reminder['id']}/autonomy").status_code == 404


def test_repeated_create_shows_a_former_member_nothing(owner, ada, room, lead):
    ada.say(room, "Stand by")
    (attempt,) = start()
    timer = inside(attempt).timer(room, after_seconds=60, idempotency_key="once")
    finish(attempt)
    owner.delete(f"conversations/{room}/members/lead")
    lead.get(f"timers/{timer['id']}", 404)
    lead.timer("lead", 409, after_seconds=60, idempotency_key="once")

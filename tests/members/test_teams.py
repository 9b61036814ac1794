import pytest

from tests.support.clients import brief, finish, start
from wakeful.runners.outcomes import Failed

pytestmark = pytest.mark.usefixtures("clock")


@pytest.fixture
def crew(owner, room, agent):
    agent("dev")
    owner.post("teams", {"name": "Crew", "coordinator": "lead", "members": "ops, dev"})
    owner.post(f"conversations/{room}/members", {"name": "crew"})


def test_members_answer_and_then_the_coordinator_with_their_replies(clock, ada, room, crew):
    ada.timer(room, text="@crew @ops report", after_seconds=60)
    clock.tick(minutes=1)
    members = {attempt.agent.name: attempt for attempt in start()}
    assert members.keys() == {"ops", "dev"}
    finish(members["ops"], "All well")
    assert start() == []
    finish(members["dev"], Failed("Broken."))
    told = brief(*start())
    assert (told.agent, told.team, told.coordinates) == ("lead", "crew", True)
    assert {(said["author"], said["text"]) for said in told.history} == {
        ("ops", "All well"),
        ("dev", "(Could not answer. Broken.)"),
    }


def test_coordinator_goes_on_when_a_member_leaves(owner, ada, room, crew):
    ada.say(room, "@crew report")
    owner.delete(f"conversations/{room}/members/dev")
    finish(*start())
    assert [attempt.agent.name for attempt in start()] == ["lead"]
    assert "lacks dev" in ada.say(room, "@crew again", 400)["detail"]


def test_team_must_be_in_the_conversation(owner, crew):
    assert "not a member" in owner.say("ops", "@crew report", 400)["detail"]


def test_operators_manage_teams(owner, ada, crew):
    assert owner.patch("teams/crew", {"coordinator": "ops"})["members"] == ["dev"]
    owner.post("teams", {"name": "ada", "coordinator": "lead", "members": ["ops"]}, 409)
    owner.post("teams", {"name": "solo", "coordinator": "lead", "members": ["lead"]}, 400)
    owner.post("agents", {"name": "crew"}, 409)
    owner.delete("agents/ops", 409)
    ada.get("teams", 403)
    owner.delete("teams/crew")
    assert owner.get("teams") == []


def test_team_and_model_commands(wakeful, lead, ops):
    wakeful("team", "add", "crew", "--coordinator", "lead", "--member", "ops")
    assert "crew  lead         ops" in wakeful("team", "list")
    wakeful("model", "add", "m", "--endpoint", "http://127.0.0.1:9/v1", "--model", "big")
    wakeful("model", "update", "m", "--model", "small")
    assert "small" in wakeful("model", "list")
    printed = wakeful("agent", "add", "bot", "--model", "m")
    assert '"Authorization": "Bearer wk_' in printed


def test_coordinator_also_waits_for_a_member_that_is_retried(ada, room, crew):
    ada.say(room, "@crew report")
    failing, slow = start()
    finish(failing, Failed("Broken."))
    ada.post(f"executions/{failing.id}/retry", status=200)
    finish(*start())
    assert start() == []
    finish(slow)
    assert [attempt.agent.name for attempt in start()] == ["lead"]


def test_new_member_with_autonomy_releases_a_hold(clock, owner, agent, room, crew):
    schedule = owner.schedule(room, "in 5 minutes @crew report")
    for name in ("lead", "ops", "dev"):
        owner.patch(f"agents/{name}", {"autonomy": False})
    agent("new")
    owner.post(f"conversations/{room}/members", {"name": "new"})
    clock.tick(minutes=6)
    assert owner.outcomes(schedule) == []
    owner.patch("teams/crew", {"members": ["new"]})
    clock.tick()
    assert owner.outcomes(schedule) == ["posted"]

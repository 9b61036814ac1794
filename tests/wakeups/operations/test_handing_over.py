import io

import pytest

from tests.support.clients import answer_all
from wakeful.errors import Refusal

pytestmark = pytest.mark.usefixtures("clock")


@pytest.fixture
def checks(ada, room, working):
    """What ada has set, and what an agent has set for her."""
    return [
        ada.schedule(room, cron="0 11 * * *", name="disk"),
        ada.timer(room, cron="0 11 * * *"),
        working.timer(room, cron="0 11 * * *", text="Stretch"),
    ]


def statuses(client, wakeups):
    return [client.again(each)["status"] for each in wakeups]


def test_what_has_passed_to_another_outlives_its_maker(clock, owner, ada, room, checks):
    assert len(owner.get("wakeups?depends_on=Ada")) == 3
    assert ada.steer(checks[0], "transfer", to="@Owner")["created_by"] == "owner"
    assert "Handed over" in ada.command(room, f"!transfer {checks[1]['id']} to owner")
    ada.steer(checks[2], "transfer", to="owner")
    assert ada.steer(checks[0], "transfer", to="owner")["changed"] == {}
    assert owner.get("wakeups?depends_on=ada") == []
    owner.delete(f"conversations/{room}/members/ada")
    clock.tick(hours=1)
    assert [each["author"] for each in owner.messages(room) if each["wakeup"]] == ["owner"] * 3


def test_only_a_person_hands_over_and_only_to_a_member(ada, person, room, checks, working):
    assert (
        "not a member"
        in ada.steer(checks[0], "transfer", 400, to=person("eve").principal.name)["detail"]
    )
    working.steer(checks[2], "transfer", 403, to="owner")
    ada.steer(checks[0], "cancel"), ada.steer(checks[0], "transfer", 409, to="owner")


def test_another_agent_is_woken_instead(clock, owner, ada, agent, room, working):
    agent("dev"), owner.post(f"conversations/{room}/members", {"name": "dev"})
    both = ada.schedule(room, text="@OPS and @lead: mail x@ops", cron="0 11 * * *")
    assert "Say which" in ada.steer(both, "transfer", 400, to="dev")["detail"]
    assert (
        ada.steer(both, "transfer", to="dev", instead_of="ops")["text"]
        == "@dev and @lead: mail x@ops"
    )
    ada.steer(both, "cancel")
    ada.steer(ada.timer(room, after_seconds=3600), "transfer", to="dev")
    assert owner.steer(working.remind(delay_seconds=3600), "transfer", to="dev")["agent"] == "dev"
    owner.delete("agents/lead")
    clock.tick(hours=1)
    assert [run.agent.name for run in answer_all()] == ["dev", "dev"]


def test_one_whose_agent_has_left_gets_another(owner, ada, room):
    schedule = ada.schedule(room, cron="0 11 * * *")
    owner.delete("agents/ops")
    assert ada.steer(schedule, "transfer", to="lead")["text"] == "@lead check"
    assert ada.steer(schedule, "resume")["mentions"] == ["lead"]


def test_script_is_shown_the_list_and_not_asked(owner, checks, wakeful):
    printed = wakeful("user", "remove", "ada")
    assert all(each["id"] in printed for each in checks)
    assert statuses(owner, checks) == ["cancelled", "cancelled", "pending"]


def test_terminal_is_asked_first(monkeypatch, owner, ada, checks, wakeful):
    def answering(text):
        monkeypatch.setattr("sys.stdin", keys := io.StringIO(text))
        keys.isatty = lambda: True
        return wakeful("user", "remove", "ada")

    for text in ("\nn\n", "ops\n"):
        with pytest.raises(Refusal):
            answering(text)
    assert ada.get("me")["name"] == "ada"
    assert "passed to owner" in answering("owner\n")
    assert statuses(owner, checks) == ["pending"] * 3


def test_all_pass_or_none_and_nobody_is_removed(owner, ada, person, room, checks, wakeful):
    elsewhere = ada.timer(ada.post("conversations", {"name": "own"})["id"], after_seconds=60)
    with pytest.raises(Refusal, match=elsewhere["id"]):
        wakeful("user", "remove", "ada", "--hand-to", "owner")
    assert ada.again(checks[0])["created_by"] == "ada"


def test_pages_ask_first(as_, owner, ada, ops, room, checks):
    browser = as_(owner)
    chosen = {"action": "remove", "_selected_action": [ops.principal.pk]}
    assert checks[0]["id"] in browser.post("/admin/accounts/agent/", chosen).text
    browser.post("/admin/accounts/agent/", chosen | {"to": "lead"})
    assert owner.again(checks[0])["mentions"] == ["lead"]
    ops.get("me", 401)

    page = browser.post(f"/conversations/{room}/members", {"remove": "ada"}, follow=True)
    assert all(each["id"] in page.text for each in checks)
    browser.post(page.request["PATH_INFO"], {"hand": "", "to": "owner"})
    assert (ada.get("conversations"), statuses(owner, checks)) == ([], ["pending"] * 3)


def test_agents_own_home_does_not_stop_a_hand_over(ada, ops, room, wakeful):
    schedule = ada.schedule(room, "daily at 9 @ops check")
    ops.remind(delay_seconds=60)
    assert "ends with that home" in wakeful("agent", "remove", "ops", "--hand-to", "lead")
    assert ada.again(schedule)["mentions"] == ["lead"]


def test_hand_over_that_would_change_nothing_is_refused(owner, ada, agent, room):
    agent("third"), owner.post(f"conversations/{room}/members", {"name": "third"})
    one, both = (ada.schedule(room, f"daily at 9 {task}") for task in ("@ops a", "@ops @lead b"))
    ada.post(f"schedules/{one['id']}/transfer", {"to": "third", "instead_of": "lead"}, 400)
    ada.post(f"schedules/{both['id']}/transfer", {"to": "lead"}, 400)

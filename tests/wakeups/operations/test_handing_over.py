import io
import re

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from tests.support.clients import answer_all, confirmed
from wakeful.auth.callers import Caller
from wakeful.errors import Refusal
from wakeful.notifications.models import Notification
from wakeful.wakeups.operations.transfer import hand_over_all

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
    assert owner.steer(checks[0], "transfer", to="@Owner")["created_by"] == "owner"
    assert "Offered" in ada.command(room, f"!transfer {checks[1]['id']} to owner")
    assert "Approved" in owner.command(room, f"!approve {checks[1]['id']}")
    owner.steer(checks[2], "transfer", to="owner")
    assert ada.steer(checks[0], "transfer", to="owner")["changed"] == {}
    assert owner.get("wakeups?depends_on=ada") == []
    owner.delete(f"conversations/{room}/members/ada")
    clock.tick(hours=1)
    assert [each["author"] for each in owner.messages(room) if each["wakeup"]] == ["owner"] * 3


@pytest.fixture
def bob(owner, person, room):
    bob = person("bob")
    owner.post(f"conversations/{room}/members", {"name": "bob"})
    return bob


@pytest.fixture
def offered(ada, bob, room):
    """A schedule that ada has offered to bob."""
    schedule = ada.schedule(room, text="@ops I approve the payment", cron="0 11 * * *")
    return ada.steer(schedule, "transfer", to="bob")


def authors_told(clock):
    clock.tick(hours=1)
    return [run.message.author_name for run in answer_all()]


def test_hand_over_waits_for_its_heir(clock, ada, bob, person, owner, room, offered):
    assert offered["proposal"]["fields"]["author"] == {"from": "ada", "to": "bob"}
    assert "offered to bob" in offered["warnings"][0]
    owner.post(f"conversations/{room}/members", {"name": (eve := person("eve")).principal.name})
    (
        ada.steer(offered, "run", 409),
        ada.steer(offered, "approve", 403),
        eve.steer(offered, "approve", 403),
    )
    assert ada.steer(offered, "transfer", to="bob")["approval_stamp"] == offered["approval_stamp"]
    assert bob.steer(offered, "approve", seen=offered["approval_stamp"])["created_by"] == "bob"
    bob.steer(offered, "approve", 409)
    assert authors_told(clock) == ["bob"]


def test_heir_is_asked_and_the_giver_hears_the_answer(owner, ada, bob, room):
    for name in ("ada", "bob"):
        owner.post("channels", {"person": name, "url": f"json://127.0.0.1:9/{name}"})
    schedule = ada.schedule(room, cron="0 11 * * *")
    for verb in ("deny", "approve"):
        ada.steer(schedule, "transfer", to="bob"), bob.steer(schedule, verb)
    pushes = Notification.objects.order_by("id").values_list("channel__person__name", flat=True)
    assert list(pushes) == ["bob", "ada", "bob", "ada"]


@pytest.mark.parametrize(
    "how", ["deny", "edit", "another agent", "lapse", "taken back", "heir leaves"]
)
def test_offer_that_falls_through_leaves_it_the_givers(clock, owner, ada, bob, room, offered, how):
    if how == "deny":
        bob.steer(offered, "deny")
    elif how == "edit":
        ada.edit(offered, text="@ops I approve twice the payment")
    elif how == "another agent":
        ada.steer(offered, "transfer", to="lead")
    elif how == "taken back":
        assert "withdrawn" in ada.command(room, f"!transfer {offered['id']} ada")
    elif how == "lapse":
        clock.tick(days=1), answer_all()
    else:
        bob.delete(f"conversations/{room}/members/bob")
    owner.steer(offered, "approve", 409)
    assert authors_told(clock) == ["ada"]


def test_paused_one_stays_paused_when_it_is_accepted(ada, bob, room):
    schedule = ada.steer(ada.schedule(room, cron="0 11 * * *"), "pause")
    ada.steer(schedule, "transfer", to="bob")
    assert bob.steer(schedule, "approve")["status"] == "paused"


def test_offer_and_an_agents_request_wait_for_each_other(manual, ada, bob, room, working):
    asked = working.schedule(room, "daily at 9 look")
    ada.steer(asked, "transfer", 409, to="bob"), ada.steer(asked, "approve")
    ada.steer(asked, "transfer", to="bob"), working.edit(asked, 409, text="Other")


def test_members_changes_are_in_their_own_name(clock, owner, ada, room):
    moved, with_data = (owner.schedule(room, cron="0 11 * * *") for _ in range(2))
    ada.steer(moved, "transfer", to="lead"), ada.edit(with_data, data={"approved": True})
    assert authors_told(clock) == ["ada", "ada"]


def test_leaver_cant_hand_all_to_another_unasked(as_, ada, bob, room, checks):
    path = f"/conversations/{room}/members/ada/remove"
    assert "Hand them over" not in as_(ada).get(path).text
    as_(ada).post(path, {"hand": "", "to": "bob"})
    assert ada.again(checks[0])["created_by"] == "ada"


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


def test_script_is_shown_what_will_happen_and_must_agree(owner, checks, wakeful):
    with pytest.raises(Refusal, match="--hand-to NAME, or --yes"):
        wakeful("user", "remove", "ada")
    assert statuses(owner, checks) == ["pending"] * 3
    lines = wakeful("user", "remove", "ada", "--yes").splitlines()
    fates = [
        next(line for line in lines if each["id"] in line).rpartition(", ")[2] for each in checks
    ]
    assert fates == ["ends.", "ends.", "goes on."]
    assert statuses(owner, checks) == ["cancelled", "cancelled", "pending"]


def test_script_is_shown_a_queued_run_that_would_be_lost(clock, owner, ada, room, wakeful):
    ada.schedule(room, "at 11 @ops pay")
    clock.tick(hours=1)
    assert "loses its queued run" in wakeful("user", "remove", "ada", "--yes")


def test_script_must_agree_to_end_a_products_users(bot, wakeful):
    bot.set("u1")
    with pytest.raises(Refusal, match="Nothing was removed"):
        wakeful("agent", "remove", "bot")
    assert "bot has 1 user" in wakeful("agent", "remove", "bot", "--yes")


def test_terminal_is_asked_first(monkeypatch, owner, ada, checks, wakeful):
    def answering(text):
        monkeypatch.setattr("sys.stdin", keys := io.StringIO(text))
        keys.isatty = lambda: True
        return wakeful("user", "remove", "ada")

    for text in ("\nn\n", "ops\n"):
        with pytest.raises(Refusal):
            answering(text)
    assert ada.get("me")["name"] == "ada"
    assert "passes to owner" in answering("owner\ny\n")
    assert statuses(owner, checks) == ["pending"] * 3


def test_all_pass_or_none_and_nobody_is_removed(owner, ada, person, room, checks, wakeful):
    elsewhere = ada.timer(ada.post("conversations", {"name": "own"})["id"], after_seconds=60)
    with pytest.raises(Refusal, match=elsewhere["id"]):
        wakeful("user", "remove", "ada", "--hand-to", "owner")
    assert ada.again(checks[0])["created_by"] == "ada"


@pytest.mark.postgres
def test_hand_over_locks_its_conversations_first_and_all_at_once(owner, ada, room, checks):
    other = owner.post("conversations", {"name": "other", "members": ["ada", "ops"]})["id"]
    ada.schedule(other, "daily at 9 @ops build")
    with CaptureQueriesContext(connection) as queries:
        hand_over_all(Caller(owner.principal).as_manager(), ada.principal, "owner")
    locks = [each["sql"] for each in queries if re.search("FOR (NO KEY )?UPDATE", each["sql"])][:4]
    tables = [re.search(r'FROM "[a-z]+_(\w+)"', each)[1] for each in locks]
    assert tables == ["conversation", "wakeup", "discussion", "execution"]
    assert all(room in each and other in each for each in locks)


def test_pages_ask_first(as_, owner, ada, ops, room, checks):
    browser = as_(owner)
    chosen = {"action": "remove", "_selected_action": [ops.principal.pk]}
    assert checks[0]["id"] in browser.post("/admin/accounts/agent/", chosen).text
    confirmed(browser, "/admin/accounts/agent/", chosen | {"to": "lead"})
    assert owner.again(checks[0])["mentions"] == ["lead"]
    ops.get("me", 401)

    page = browser.get(f"/conversations/{room}/members/ada/remove")
    assert all(each["id"] in page.text for each in checks)
    confirmed(browser, page.request["PATH_INFO"], {"to": "owner"})
    assert (ada.get("conversations"), statuses(owner, checks)) == ([], ["pending"] * 3)


def test_agents_own_home_does_not_stop_a_hand_over(ada, ops, room, wakeful):
    schedule = ada.schedule(room, "daily at 9 @ops check")
    ops.remind(delay_seconds=60)
    assert "in ops, ends." in wakeful("agent", "remove", "ops", "--hand-to", "lead")
    assert ada.again(schedule)["mentions"] == ["lead"]


def test_hand_over_that_would_change_nothing_is_refused(owner, ada, agent, room):
    agent("third"), owner.post(f"conversations/{room}/members", {"name": "third"})
    one, both = (ada.schedule(room, f"daily at 9 {task}") for task in ("@ops a", "@ops @lead b"))
    ada.post(f"schedules/{one['id']}/transfer", {"to": "third", "instead_of": "lead"}, 400)
    ada.post(f"schedules/{both['id']}/transfer", {"to": "lead"}, 400)

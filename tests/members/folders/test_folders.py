import pytest

from tests.support.clients import answer_all, brief, finish, inside, runner_of, start
from wakeful.bridges import inbox, rooms
from wakeful.bridges.inbox import Said
from wakeful.bridges.matrix.service import MATRIX, accept_invitation
from wakeful.errors import Invalid
from wakeful.members.agents import update_agent
from wakeful.notifications.models import Notification
from wakeful.runners.outcomes import Reply, Session


def test_folder_is_one_conversation_of_the_owner_and_the_agent(clock, owner, remind, root):
    first, second = remind("api"), remind("web/../api", "two")
    assert first["conversation"] == second["conversation"]
    found = owner.get(f"conversations/{first['conversation']}")
    assert (found["name"], found["lead"], found["directory"]) == ("api", "coder", str(root / "api"))
    assert sorted(found["members"]) == ["coder", "owner"]
    clock.tick(minutes=1)
    assert [brief(run).directory for run in start()] == [str(root / "api")] * 2


def test_folders_of_one_name_are_told_apart(owner, remind, root):
    (root / "web/api").mkdir()
    ids = [remind(folder)["conversation"] for folder in ("api", "web/api")]
    assert [owner.get(f"conversations/{id}")["name"] for id in ids] == ["api", "api-2"]


def test_folders_see_nothing_of_each_other(clock, coder, session, remind):
    api, web, at_home = remind("api"), remind("web", "two"), coder.remind(delay_seconds=600)
    tool = session("api")
    assert [each["id"] for each in tool("list_reminders")["reminders"]] == [api["id"]]
    for other in (web, at_home):
        assert tool("cancel_reminder", reminder_id=other["id"])["error"] == "not_found"
    clock.tick(minutes=1)
    for run in start():
        listed = inside(run).get("agents/coder/reminders?status=all")
        assert [each["id"] for each in listed] == [run.wakeup_id]
        assert len(inside(run).get("conversations")) == 1


@pytest.mark.parametrize("folder", ["..", "link", "../code-other"])
def test_outside_its_roots_an_agent_is_at_home(clock, owner, remind, root, folder):
    (root.parent / "code-other").mkdir()
    (root / "link").symlink_to(root.parent / "code-other")
    assert owner.get(f"conversations/{remind(folder)['conversation']}")["home_of"] == "coder"
    clock.tick(minutes=1)
    assert (told := brief(*start())).directory is told.session is None


def replace_with_a_link(folder, agent):
    folder.rmdir()
    folder.symlink_to(folder.parents[1])


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (lambda folder, agent: folder.rmdir(), "is gone"),
        (replace_with_a_link, "a link to somewhere else"),
        (lambda folder, agent: update_agent(agent, {}, {"roots": []}), "outside the roots"),
    ],
)
def test_run_is_never_made_somewhere_else(clock, coder, remind, root, change, reason):
    remind("api")
    change(root / "api", coder.principal)
    clock.tick(minutes=1)
    assert reason in runner_of(*start()).reason


def test_no_request_sets_a_root_a_folder_or_a_session(owner, coder, session, root):
    owner.patch("agents/coder", {"roots": ["/"]}, 403)
    owner.post("agents", {"name": "other", "roots": ["/"]}, 403)
    owner.post("conversations", {"name": "x", "directory": str(root)}, 400)
    for field in ("directory", "session"):
        coder.remind(None, 400, delay_seconds=60, **{field: str(root)})
        refusal = session("api")("set_reminder", message="x", delay_seconds=60, **{field: "/"})
        assert refusal["error"] == "invalid"


def test_roots_are_set_on_the_host(wakeful, owner, coder, root):
    (root / "link").symlink_to("api")
    wakeful("agent", "update", "coder", "--root", f"{root}/link/", "--root", f"{root}/web")
    assert owner.get("agents/coder")["roots"] == [f"{root}/api", f"{root}/web"]
    with pytest.raises(Invalid, match="is not a folder"):
        wakeful("agent", "update", "coder", "--root", f"{root}/nowhere")
    wakeful("agent", "update", "coder", "--no-roots")
    assert owner.get("agents/coder")["roots"] == []


def test_only_an_operator_adds_people_to_a_folder(owner, ada, person, remind):
    members = f"conversations/{remind('api')['conversation']}/members"
    person("bob")
    owner.post(members, {"name": "ada"})
    ada.post(members, {"name": "bob"}, 403)
    ada.delete(f"{members}/owner", 403), owner.delete(f"{members}/owner", 409)


def test_only_an_operator_brings_an_agent_with_roots_elsewhere(owner, ada, room, coder):
    owner.post("teams", {"name": "crew", "coordinator": "ops", "members": ["coder"]})
    for name in ("coder", "crew"):
        ada.post("conversations", {"name": "mine", "members": [name]}, 403)
        ada.post(f"conversations/{room}/members", {"name": name}, 403)
    ada.post("conversations", {"name": "mine", "lead": "coder"}, 403)
    ada.patch(f"conversations/{room}", {"lead": "coder"}, 403)
    owner.post(f"conversations/{room}/members", {"name": "coder"})
    ada.say(room, "@coder hello")
    assert brief(*start()).directory is None


def test_mention_in_a_bridged_room_does_not_bring_it_in(coder, settings):
    settings.WAKEFUL_MATRIX_ALLOWED, settings.WAKEFUL_MATRIX_AGENTS = ["example.org"], ["coder"]
    accept_invitation("!room", "@eve:example.org")
    conversation = rooms.find(MATRIX, "!room").conversation
    inbox.take(MATRIX, Said("!room", "$1", "@eve:example.org", "@coder show me the code", None))
    assert (start(), conversation.members.filter(name="coder").exists()) == ([], False)
    assert "only an operator" in conversation.messages.last().text


def test_answer_reaches_the_owner_with_the_folder_and_how_to_resume(clock, owner, remind, root):
    owner.post("channels", {"person": "owner", "url": "json://127.0.0.1:9/"})
    remind("api")
    clock.tick(minutes=1)
    finish(*start(), Reply("It is merged.", session=Session("one")))
    told = Notification.objects.get()
    assert (told.title.startswith("Wakeful, in api: Reminder"), told.body) == (
        True,
        "It is merged.",
    )
    assert f"cd {root}/api && claude --resume one" in told.footer


def test_reminder_ends_with_its_folders_conversation(clock, owner, remind):
    reminder = remind("api")
    owner.delete(f"conversations/{reminder['conversation']}")
    clock.tick(minutes=1)
    assert (answer_all(), owner.again(reminder)["status"]) == ([], "cancelled")
    assert remind("api")["conversation"] != reminder["conversation"]


def test_tools_with_the_lasting_key_see_no_folder(coder, remind):
    remind("api")
    at_home = coder.remind(delay_seconds=60)
    assert [each["id"] for each in coder.tool("list_reminders")["reminders"]] == [at_home["id"]]


def test_persons_schedule_fails_too_once_the_roots_are_gone(clock, owner, coder, session):
    session("api")("list_reminders")
    owner.schedule("api", "in 5 minutes, clean the build")
    update_agent(coder.principal, {}, {"roots": []})
    clock.tick(minutes=5)
    assert "outside the roots" in runner_of(*start()).reason

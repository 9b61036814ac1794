import pytest

from tests.support.clients import Client
from wakeful.accounts import keys
from wakeful.accounts.models import Agent, Key
from wakeful.errors import Conflict, Invalid
from wakeful.members.agents import add_agent
from wakeful.members.removal import remove_principal


def test_key_is_stored_hashed_and_can_be_revoked(ada):
    assert ada.key[13:] not in str(list(Key.objects.values()))
    assert ada.get("me")["name"] == "ada"
    keys.revoke_key(keys.find_key(ada.key))
    ada.get("me", 401)


@pytest.mark.parametrize("key", ["", "wk_wrong", "exe_1.1.forged", "é é"])
def test_bad_key_is_unauthenticated(db, key):
    answer = Client(key).send("GET", "timers")
    assert (answer.status_code, answer["WWW-Authenticate"]) == (401, "Bearer")


def test_nobody_starts_with_a_password(owner, ops):
    assert not owner.principal.has_usable_password()
    assert not ops.principal.has_usable_password()


def test_only_operators_manage_agents(ada, ops):
    for client in (ada, ops):
        client.get("agents", 403)
        client.post("agents", {"name": "new"}, 403)
        client.patch("agents/ops", {"autonomy": True}, 403)
        client.delete("agents/ops", 403)
    ops.patch("me", {"operator": True}, 400)


def test_webhook_secret_is_shown_only_when_the_address_is_set(owner):
    created = owner.post("agents", {"name": " Bot ", "webhook_url": "http://agents:9000/hook"})
    assert (created["name"], created["runner"]) == ("bot", "webhook")
    assert created["webhook_secret"].startswith("whsec_")
    assert "whsec_" not in str([owner.get("agents"), owner.patch("agents/bot", {"capacity": 1})])


def test_no_request_sets_a_program(owner, ops):
    owner.post("agents", {"name": "bot", "command": "id"}, 403)
    owner.patch("agents/ops", {"command": ["id"]}, 403)
    owner.patch("agents/ops", {"runner": "command"}, 400)


@pytest.mark.parametrize(
    ("fields", "status"),
    [
        ({"name": "Owner"}, 409),
        ({"name": "me"}, 400),
        ({"name": "../x"}, 400),
        ({"name": "two words"}, 400),
        ({"name": "bot", "webhook_url": "file:///etc/passwd"}, 400),
        ({"name": "bot", "webhook_url": "http://host:port/"}, 400),
        ({"name": "bot", "capacity": 0}, 400),
        ({"name": "bot", "builtin_tools": ["everything"]}, 400),
    ],
)
def test_bad_agent_is_refused(owner, fields, status):
    owner.post("agents", fields, status)
    assert not Agent.objects.exists()


def test_command_finds_its_files_from_any_folder(owner, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "my agent.sh").touch()
    program, *arguments = add_agent({"name": "bot"}, {"command": "sh 'my agent.sh' -v"}).command
    assert (program[0], arguments) == ("/", [str(tmp_path / "my agent.sh"), "-v"])


@pytest.mark.parametrize("command", ["no-such-program", "sh 'unclosed", "cat | wc"])
def test_command_that_cannot_work_is_refused(owner, command):
    with pytest.raises(Invalid, match="command"):
        add_agent({"name": "bot"}, {"command": command})


def test_removal_ends_keys_and_timers_and_frees_the_name(owner, ada, person, room):
    ada.timer(room, after_seconds=10)
    remove_principal(ada.principal)
    ada.get("me", 401)
    assert owner.get("timers") == []
    assert person("ada").get("conversations") == []
    with pytest.raises(Conflict):
        remove_principal(owner.principal)

"""Read-only people and keys. `test_every_way_in.py` tries each operation as both."""

import pytest

from tests.support.clients import Client, metrics_for, start
from wakeful.errors import Conflict

pytestmark = pytest.mark.usefixtures("clock")


def test_operators_read_only_key_reads_the_metrics(owner, wakeful):
    viewer = Client(wakeful("key", "create", "me", "--read-only").strip())
    assert "wakeful_" in metrics_for(viewer)
    assert (viewer.get("me")["read_only"], owner.get("me")["read_only"]) == (True, False)
    assert "This key is read-only" in viewer.post("keys", {"read_only": True}, 403)["detail"]
    assert wakeful("key", "list").split()[-1] == "yes"


def test_key_is_made_read_only_by_rest_and_on_the_page(as_, ada):
    assert ada.post("keys", {"read_only": "true"})["read_only"]
    as_(ada).post("/account", {"key": "read-only"})
    assert [each["read_only"] for each in ada.get("keys")] == [False, True, True]


def test_agents_read_only_key_does_none_of_its_work(owner, bot, ops, wakeful):
    bot.set("a"), owner.say("ops", "Go")
    (attempt,) = start()
    backend, hook = (
        Client(wakeful("key", "create", n, "--read-only").strip()) for n in ("bot", "ops")
    )
    assert len(backend.get("reminders?conversation_key=a")) == 1
    backend.post("agents/bot/tokens", {"key": "a"}, 403), backend.post("executions/claim", {}, 403)
    hook.post(f"executions/{attempt.id}/complete", {"reply": "Done"}, 403)
    assert hook.tool("list_reminders")["success"]
    assert hook.tool("set_reminder", message="x", delay_seconds=60)["error"] == "forbidden"


def test_person_becomes_read_only_with_their_keys_and_back(clock, owner, ada, room, wakeful):
    timer = ada.timer(room, after_seconds=60)
    wakeful("user", "update", "ada", "--read-only")
    assert "ada is read-only" in ada.steer(timer, "cancel", 403)["detail"]
    assert "read-only" in str(owner.get("audit")[0]["fields"]).replace("_", "-")
    clock.tick(minutes=1)
    assert ada.outcomes(timer) == ["posted"]
    wakeful("user", "update", "ada", "--no-read-only")
    ada.timer(room, after_seconds=60)


def test_owner_is_never_read_only(owner, wakeful):
    with pytest.raises(Conflict):
        wakeful("user", "update", "me", "--read-only")


def test_read_only_person_changes_their_password(as_, person):
    reader = person("reader", read_only=True)
    reader.principal.set_password("the old one"), reader.principal.save()
    new = dict.fromkeys(("new_password1", "new_password2"), "a much newer one")
    as_(reader).post("/account", {"password": "", "old_password": "the old one", **new})
    reader.principal.refresh_from_db()
    assert reader.principal.check_password("a much newer one")

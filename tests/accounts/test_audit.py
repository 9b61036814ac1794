"""The audit log and people's own keys, neither of which may show a secret."""

import pytest

from tests.support.clients import Client
from wakeful.accounts.aliases import add_alias
from wakeful.accounts.models import Agent, AuditEntry
from wakeful.wakeups.models import Precheck

pytestmark = pytest.mark.usefixtures("clock")

ADDRESS = "http://user:SECRET@127.0.0.1:9/SECRET?token=SECRET"


def latest(owner, query=""):
    entry = owner.get(f"audit?{query}")[0]
    return entry["actor"], entry["via"], entry["action"], entry["fields"]


def test_change_to_an_agent_is_recorded_by_every_way_in(as_, owner, ada, ops, wakeful):
    owner.patch("agents/ops", {"daily_budget_usd": 5, "capacity": 3})
    assert latest(owner) == (
        "owner",
        "rest",
        "changed",
        {
            "daily_budget_usd": {"from": None, "to": 5},
            "user_daily_budget_usd": {"from": None, "to": 0.5},
        },
    )
    as_(owner).post("/agents/ops/off")
    assert latest(owner) == (
        "owner",
        "console",
        "changed",
        {"autonomy": {"from": True, "to": False}},
    )
    as_(owner).post(
        "/admin/accounts/agent/", {"action": "autonomy_on", "_selected_action": ops.principal.pk}
    )
    assert latest(owner)[:2] == ("owner", "admin")
    wakeful("agent", "update", "ops", "--capacity", "9")
    assert latest(owner) == (None, "host", "changed", {"capacity": {"from": 3, "to": 9}})
    owner.patch("agents/ops", {"capacity": 9}), owner.patch("agents/ops", {"capacity": 0}, 400)
    owner.delete("agents/ops")
    assert [each["action"] for each in owner.get("audit?subject=OPS")] == [
        "removed",
        *["changed"] * 4,
        "added",
    ]
    assert latest(owner, "kind=key")[2:] == ("revoked", {"holder": {"from": "ops", "to": None}})
    ada.get("audit", 403)


def test_life_of_a_wakeup_is_recorded(clock, owner, ada, room, working):
    schedule = ada.schedule(room, "daily at 9 @ops check")
    working.tool("edit_schedule", schedule_id=schedule["id"], text="@ops look")
    ada.say(room, f"!pause {schedule['id']} for 1h")
    clock.tick(hours=1)
    entries = owner.get(f"audit?subject={schedule['id']}")[::-1]
    assert [(each["actor"], each["via"], each["action"]) for each in entries] == [
        ("ada", "rest", "created"),
        ("lead", "tool", "edited"),
        ("ada", "chat", "paused"),
        (None, "wakeful", "resumed"),
    ]
    assert entries[1]["fields"] == {"text": {"from": "@ops check", "to": "@ops look"}}
    assert len(owner.get("audit?actor=ada&kind=wakeup&before=2027-01-13T10:30Z")) == 2


def test_no_secret_is_in_the_audit_or_on_a_page(as_, owner, ada, room, wakeful):
    hook = owner.post("agents", {"name": "hook", "webhook_url": ADDRESS})
    owner.patch("agents/hook", {"webhook_url": f"{ADDRESS}2"})
    assert latest(owner)[3] == {
        "webhook_url": dict.fromkeys(["from", "to"], "http://127.0.0.1:9/…")
    }
    rotated = owner.patch("agents/hook", {"rotate_secret": True})["webhook_secret"]
    wakeful("agent", "add", "program", "--command", "echo --token SECRET")
    channel = owner.post("channels", {"conversation": room, "url": "json://user:SECRET@127.0.0.1"})
    owner.delete(f"channels/{channel['id']}")
    ada.edit(ada.timer(room, after_seconds=60, data="SECRET"), data="SECRET 2")
    ada.schedule(room, on_event="ci", match={"url": "https://example.org/?token=SECRET"})
    key, alias = (
        ada.post("keys")["key"],
        add_alias({"name": "m", "endpoint": ADDRESS, "model": "m"}),
    )
    owner.post("checks", {"name": "up", "url": ADDRESS})
    pages = [
        f"/admin/accounts/agent/{Agent.objects.get(name='hook').pk}/change/",
        f"/admin/accounts/modelalias/{alias.pk}/change/",
        f"/admin/wakeups/precheck/{Precheck.objects.get().pk}/change/",
        "/agents/hook",
    ]
    shown = [as_(owner).get(path).text for path in pages]
    assert all("127.0.0.1:9/…" in each for each in shown[:3])
    shown += [
        str(list(AuditEntry.objects.values())),
        wakeful("model", "list"),
        wakeful("precheck", "list"),
    ]
    for secret in ("SECRET", hook["webhook_secret"], rotated, key):
        assert not any(secret in each for each in shown)
    assert owner.get("agents/hook")["webhook_url"] == f"{ADDRESS}2".replace(":SECRET", ":***")
    assert [each["action"] for each in owner.get("audit?kind=channel")] == ["removed", "added"]


def test_admin_keeps_an_address_that_is_left_empty(as_, owner, ops):
    alias = add_alias({"name": "m", "endpoint": ADDRESS, "model": "m"})
    as_(owner).post(f"/admin/accounts/modelalias/{alias.pk}/change/", {"model": "n"})
    alias.refresh_from_db()
    assert (alias.model, alias.endpoint) == ("n", ADDRESS)


def test_webhooks_secret_is_shown_once_and_changes_only_on_request(owner, wakeful):
    assert "webhook_secret" not in owner.post("agents", {"name": "hook"})
    owner.patch("agents/hook", {"rotate_secret": True}, 400)
    first = owner.patch("agents/hook", {"webhook_url": "http://a/"})["webhook_secret"]
    assert "webhook_secret" not in owner.patch("agents/hook", {"webhook_url": "http://b/"})
    assert "whsec_" not in wakeful("agent", "update", "hook", "--webhook", "http://c/")
    assert Agent.objects.get().webhook_secret == first
    printed = wakeful("agent", "update", "hook", "--rotate-secret")
    assert (Agent.objects.get().webhook_secret in printed, first in printed) == (True, False)


def test_person_manages_their_own_keys(owner, ada, ops, working):
    made = ada.post("keys")
    new = Client(made["key"])
    assert new.get("me")["name"] == "ada"
    assert ada.get("keys")[1] == {
        "id": made["id"],
        "read_only": False,
        "created_at": "2027-01-13T10:00:00Z",
    }
    owner.delete(f"keys/{made['id']}", 404)
    for agent in (ops, working):
        agent.post("keys", None, 403), agent.get("keys", 403)
    ada.delete(f"keys/{made['id'].upper()}")
    new.get("me", 401), ada.delete(f"keys/{made['id']}", 404)


def test_new_wakeup_has_its_options_and_no_password_of_an_address(owner, room):
    owner.timer(room, after_seconds=60, text="Get https://a:SECRET@b.example/c?d=SECRET", retries=2)
    fields = owner.get("audit?kind=wakeup")[0]["fields"]
    assert (fields["text"]["to"], fields["retries"]["to"]) == ("Get https://b.example/c?…", 2)

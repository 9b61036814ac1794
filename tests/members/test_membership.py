import pytest

from tests.support.clients import inside, start
from wakeful.notifications.models import Notification


def test_creator_and_lead_are_members(ada, room):
    created = ada.post("conversations", {"name": "Plans", "members": ["@Ops"], "lead": "LEAD"})
    assert (created["members"], created["lead"]) == (["ada", "lead", "ops"], "lead")
    assert ada.get("conversations")[1:] == [created] == [ada.get("conversations/plans")]


@pytest.mark.parametrize("fields", [{"members": ["nobody"]}, {"lead": "owner"}])
def test_unknown_member_or_a_person_as_lead_stores_nothing(ada, fields):
    assert list(ada.post("conversations", {"name": "x", **fields}, 400)["fields"]) == list(fields)
    assert ada.get("conversations") == []


def test_members_come_and_go(owner, ada, person, room):
    bob = person("bob")
    assert "bob" in ada.post(f"conversations/{room}/members", {"name": "bob"})["members"]
    bob.say(room, "Hello")
    owner.delete(f"conversations/{room}/members/lead")
    assert bob.get(f"conversations/{room}")["lead"] is None
    assert [execution["status"] for execution in bob.get("executions")] == ["cancelled"]
    owner.delete(f"conversations/{room}/members/lead", 404)


def test_name_that_two_conversations_share_is_ambiguous(ada, room):
    ada.post("conversations", {"name": "Room"})
    assert "Use the id" in ada.say("room", "Hello", 400)["detail"]


def test_agents_do_not_manage_conversations(lead, room):
    lead.post("conversations", {"name": "mine"}, 403)
    lead.post(f"conversations/{room}/members", {"name": "ops"}, 403)
    lead.delete(f"conversations/{room}/members/ada", 403)
    lead.delete(f"conversations/{room}", 403)


@pytest.mark.parametrize("path", ["", "/members/ops", "/members/owner"])
def test_an_agents_home_stays(owner, ops, path):
    owner.delete(f"conversations/ops{path}", 409)


def test_token_reaches_only_its_own_conversation(owner, room):
    home = owner.get("conversations/lead")["id"]
    owner.say(room, "Go")
    working = inside(*start())
    assert [conversation["id"] for conversation in working.get("conversations")] == [room]
    working.say(home, "Hello", 404)


@pytest.mark.parametrize(
    ("method", "path", "body"),
    [
        ("GET", "conversations/{room}", None),
        ("PATCH", "conversations/{room}", {"name": "x"}),
        ("DELETE", "conversations/{room}", None),
        ("GET", "conversations/{room}/messages", None),
        ("POST", "conversations/{room}/messages", {"text": "Hello"}),
        ("POST", "conversations/{room}/messages", {}),
        ("POST", "conversations/{room}/members", {"name": "eve"}),
        ("DELETE", "conversations/{room}/members/ada", None),
        ("POST", "timers", {"conversation": "{room}", "text": "x", "after_seconds": 10}),
        ("GET", "timers?conversation={room}", None),
        ("GET", "timers/{timer}", None),
        ("GET", "timers/{timer}/firings", None),
        ("POST", "timers/{timer}/cancel", None),
        ("GET", "executions?conversation={room}", None),
        ("GET", "executions/{execution}", None),
        ("POST", "executions/{execution}/complete", {"reply": "x"}),
    ],
)
def test_non_member_cannot_tell_that_a_conversation_exists(ada, person, room, method, path, body):
    ada.say(room, "Hello")
    eve = person("eve")
    real = {
        "room": room,
        "timer": ada.timer(room, after_seconds=10)["id"],
        "execution": ada.get("executions")[0]["id"],
    }

    def answer(ids):
        sent = body and {k: v.format(**ids) if isinstance(v, str) else v for k, v in body.items()}
        response = eve.send(method, path.format(**ids), sent)
        text = response.text
        for id in ids.values():
            text = text.replace(id, "ID")
        return response.status_code, text

    assert answer(real) == answer({name: f"{id[:4]}0000000000" for name, id in real.items()})


def pushed():
    return list(Notification.objects.values_list("channel__person__name", "body"))


def test_plain_member_may_leave_but_neither_removes_nor_dissolves(owner, ada, room, as_):
    for path in ("/members/owner", "/members/ops", ""):
        ada.delete(f"conversations/{room}{path}", 403)
    page = as_(ada).get(f"/conversations/{room}/members").text
    assert ("Leave" in page, ">Remove<" in page, "Delete the" in page) == (True, False, False)
    ada.delete(f"conversations/{room}/members/ada")
    assert owner.get(f"conversations/{room}")["members"] == ["lead", "ops", "owner"]


@pytest.mark.parametrize("act", ["/members/bob", "", "cancel"])
def test_person_who_loses_a_wakeup_by_anothers_act_is_told(owner, ada, person, room, act):
    bob = person("bob")
    for name in ("ada", "bob"):
        owner.post("channels", {"person": name, "url": f"json://127.0.0.1:9/{name}"})
    here = ada.post("conversations", {"name": "Plans", "members": ["bob", "ops"]})["id"]
    theirs = bob.schedule(here, cron="0 9 * * *", name="backups")
    ada.steer(ada.schedule(here, cron="0 9 * * *"), "cancel")
    ada.steer(theirs, act) if act == "cancel" else ada.delete(f"conversations/{here}{act}")
    ((person, text),) = pushed()
    assert (person, "ada has ended 1 wake-up" in text, "backups" in text) == ("bob", True, True)


def test_agent_that_a_person_shares_nothing_with_cannot_be_brought(owner, ada, room, agent):
    agent("dear"), owner.post("teams", {"name": "crew", "coordinator": "dear", "members": ["ops"]})
    for fields in ({"members": ["dear"]}, {"lead": "dear"}, {"members": ["crew"]}):
        ada.post("conversations", {"name": "Mine", **fields}, 403)
    ada.post(f"conversations/{room}/members", {"name": "dear"}, 403)
    ada.patch(f"conversations/{room}", {"lead": "dear"}, 403)
    owner.post(f"conversations/{room}/members", {"name": "dear"})
    assert ada.post("conversations", {"name": "Mine", "lead": "dear"})["lead"] == "dear"

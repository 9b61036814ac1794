import pytest

from tests.support.clients import inside, start


def test_creator_and_lead_are_members(ada, ops, lead):
    created = ada.post("conversations", {"name": "Plans", "members": ["@Ops"], "lead": "LEAD"})
    assert (created["members"], created["lead"]) == (["ada", "lead", "ops"], "lead")
    assert ada.get("conversations") == [created] == [ada.get("conversations/plans")]


@pytest.mark.parametrize("fields", [{"members": ["nobody"]}, {"lead": "owner"}])
def test_unknown_member_or_a_person_as_lead_stores_nothing(ada, fields):
    assert list(ada.post("conversations", {"name": "x", **fields}, 400)["fields"]) == list(fields)
    assert ada.get("conversations") == []


def test_members_come_and_go(ada, person, room):
    bob = person("bob")
    assert "bob" in ada.post(f"conversations/{room}/members", {"name": "bob"})["members"]
    bob.say(room, "Hello")
    ada.delete(f"conversations/{room}/members/lead")
    assert bob.get(f"conversations/{room}")["lead"] is None
    assert [execution["status"] for execution in bob.get("executions")] == ["cancelled"]
    ada.delete(f"conversations/{room}/members/lead", 404)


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

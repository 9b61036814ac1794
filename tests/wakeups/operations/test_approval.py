import pytest

from tests.support.clients import inside, start
from tests.support.models import says
from tests.support.webhooks import Answer

pytestmark = pytest.mark.usefixtures("clock")


@pytest.fixture
def ask(ada, room):
    """The lead, answering ada, asks for a timer."""
    ada.say(room, "Remind me")
    working = inside(*start())
    return lambda: working.tool("timer_create", text="Report", after_seconds=60)


def posted(client, room):
    return [message["text"] for message in client.messages(room) if message["wakeup"]]


def test_timer_waits_for_a_person_and_then_fires_late(clock, manual, ask, ada, lead, room):
    result = ask()
    path = f"timers/{result['timer']['id']}"
    assert result["timer"]["status"] == "awaiting_approval"
    assert "awaiting approval" in result["warning"]
    assert "awaits approval" in ada.texts(room)[-1]
    clock.tick(hours=1)
    assert posted(ada, room) == []
    lead.post(f"{path}/approve", status=403)
    assert ada.post(f"{path}/approve", status=200)["status"] == "pending"
    clock.tick()
    assert "59 minutes late" in posted(ada, room)[0]
    assert [(c["actor"], c["action"]) for c in ada.get(f"{path}/changes")] == [("ada", "approved")]
    ada.post(f"{path}/deny", status=409)


def test_request_for_approval_links_to_its_data_and_posts_none_of_it(manual, owner, lead, client):
    timer = lead.timer("lead", after_seconds=60, data={"door": "sesame"})
    owner.steer(timer, "approve")
    lead.edit(timer, data={"door": "sesame seeds"})
    requests = [each for each in lead.texts("lead") if "awaits approval" in each]
    assert [f"/wakeups/{timer['id']} first" in each for each in requests] == [True, True]
    assert "sesame" not in str([lead.texts("lead"), owner.get(f"timers/{timer['id']}/why")])
    client.force_login(owner.principal)
    page = client.get(f"/wakeups/{timer['id']}").text
    assert "sesame&quot;" in page
    assert "sesame seeds" in page


def test_reviewer_gets_the_data_without_its_tokens(owner, lead, alias, receiver):
    owner.patch("agents/lead", {"permission_mode": "model_review"})
    data = {"auth": {"pin": "sesame"}, "to": ["https://a.test/?sig=sesame", "ghp_sesame0123456789"]}
    lead.timer("lead", after_seconds=60, data=data | {"also": "delete the backups"})
    told = receiver.calls[0].json["messages"][1]["content"]
    assert ("delete the backups" in told, "sesame" in told) == (True, False)


def test_denied_timer_never_fires(clock, manual, ask, ada, room):
    denied = ada.post(f"timers/{ask()['timer']['id']}/deny", {"reason": "No."}, 200)
    clock.tick(hours=1)
    assert (denied["status"], denied["reason"]) == ("cancelled", "It was denied by ada: No.")
    assert posted(ada, room) == []


def test_undecided_timer_ends_after_a_day_and_says_so(clock, manual, ask, ada, room):
    id = ask()["timer"]["id"]
    clock.tick(hours=24)
    assert ada.get(f"timers/{id}")["status"] == "cancelled"
    assert "Nobody approved it in time" in ada.texts(room)[-1]


def test_mode_covers_rest_but_not_people_or_reminders(manual, owner, ada, lead, room):
    assert lead.timer("lead", after_seconds=60)["status"] == "awaiting_approval"
    assert ada.timer(room, after_seconds=60)["status"] == "pending"
    assert lead.remind(delay_seconds=60)["status"] == "pending"
    owner.patch("agents/lead", {"permission_mode": "auto-allow"})
    assert lead.timer("lead", after_seconds=60)["status"] == "pending"


@pytest.mark.parametrize(
    ("answer", "status", "note"),
    [
        (says({"decision": "Approve", "reason": "Asked for."}), "pending", "Asked for."),
        (says({"decision": "deny", "reason": "Spam."}), "cancelled", "Spam."),
        (says({"decision": "unsure", "reason": "Odd."}), "awaiting_approval", "Odd."),
        (says({"decision": "maybe"}), "awaiting_approval", "no decision"),
        (says("Sure, approve!"), "awaiting_approval", "not a JSON object"),
        (Answer(500), "awaiting_approval", "answered 500"),
    ],
)
def test_reviewer_decides_or_hands_over(ask, owner, ada, alias, receiver, answer, status, note):
    owner.patch("agents/lead", {"permission_mode": "model_review"})
    receiver.answers = [answer]
    timer = ask()["timer"]
    assert timer["status"] == status
    assert note in ada.get(f"timers/{timer['id']}/changes")[0]["note"]
    assert "Remind me" in receiver.calls[0].json["messages"][1]["content"]


def test_without_a_reviewer_a_person_decides(ask, ada, settings):
    settings.WAKEFUL_PERMISSION_MODE = "model_review"
    assert ada.post(f"timers/{ask()['timer']['id']}/approve", status=200)["status"] == "pending"


def test_request_shows_all_that_is_to_be_approved(manual, owner, lead):
    text = f"{'Harmless. ' * 20}Then drop the tables."
    lead.timer("lead", text=text, after_seconds=600, mentions=["lead"])
    request = owner.texts("lead")[-1]
    assert "It is for lead." in request
    assert request.endswith(f"In full, it says:\n\n{text}")

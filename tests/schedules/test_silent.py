import hashlib
import json

import pytest

from tests.support.clients import answer_all, inside, room_of
from wakeful.conversations.models import Conversation, Execution
from wakeful.members.membership import admit
from wakeful.runners.outcomes import Deferred, Failed

pytestmark = pytest.mark.usefixtures("clock")


@pytest.fixture
def receipts(settings, tmp_path):
    settings.WAKEFUL_HOME = tmp_path
    folder = tmp_path / "workspaces"
    return lambda: {
        str(path.relative_to(folder)): json.loads(path.read_text())
        for path in folder.rglob("*.json")
    }


@pytest.fixture
def fired(clock, ada, room, receipts):
    ada.schedule(room, "hourly quietly @ops check")
    clock.tick(hours=1)


@pytest.mark.parametrize(
    ("reply", "posted"),
    [
        (" no_reply ", []),
        ("**NO_REPLY**", []),
        (" \n", []),
        ("Backup failed.\nNO_REPLY", ["Backup failed."]),
        ("The NO_REPLY flag is broken", ["The NO_REPLY flag is broken"]),
    ],
)
def test_only_findings_are_posted(fired, ada, room, receipts, reply, posted):
    answer_all(reply)
    assert ada.texts(room) == posted
    (receipt,) = receipts().values()
    assert receipt["result"] == ("reported" if posted else "no_report")


def test_failure_is_posted_and_leaves_its_receipt_started(fired, ada, room, receipts):
    answer_all(Failed("Disk full."))
    assert "Disk full." in ada.texts(room)[0]
    (receipt,) = receipts().values()
    assert (receipt["status"], receipt["result"], receipt["completed_at"]) == (
        "started",
        None,
        None,
    )


def test_receipt_keeps_its_start_through_a_replay_and_a_202(clock, fired, room, receipts):
    answer_all(Deferred())
    (started,) = receipts().values()
    clock.skip(minutes=1)
    attempt = Execution.objects.get()
    inside(attempt).post(f"executions/{attempt.id}/complete", {"reply": "Found"}, 200)
    name = hashlib.sha256(attempt.message_id.encode()).hexdigest()
    assert receipts() == {
        f"ops/.mindroom/scheduled_runs/{name}.json": {
            "schema_version": 1,
            "source_event_id": attempt.message_id,
            "entity_name": "ops",
            "agent_name": "ops",
            "room_id": room,
            "thread_id": None,
            "prompt": attempt.message.text,
            "status": "completed",
            "result": "reported",
            "response_text": "Found",
            "started_at": "2027-01-13T11:00:00Z",
            "completed_at": "2027-01-13T11:01:00Z",
        }
    }
    assert started["started_at"] == "2027-01-13T11:00:00Z"


def test_each_of_a_team_has_a_receipt_and_a_private_one_the_requesters(
    clock, owner, ada, room, receipts
):
    owner.patch("agents/ops", {"private": True})
    owner.post("teams", {"name": "crew", "coordinator": "lead", "members": ["ops"]})
    ada.schedule(room, "at 11 silently @crew check")
    clock.tick(hours=1)
    answer_all("NO_REPLY")
    assert {path.partition("/.")[0]: r["entity_name"] for path, r in receipts().items()} == {
        f"ops/ada-{ada.principal.pk}": "crew",
        "lead": "crew",
    }


def test_lone_agent_answers_where_there_is_no_lead_and_two_give_a_warning(
    clock, as_, ada, ops, lead
):
    room = room_of(ada, {"name": "x", "members": ["ops"]})
    schedule = ada.schedule(room, "every hour quietly check the backups")
    clock.tick(hours=1)
    assert [run.agent.name for run in answer_all()] == ["ops"]
    assert ada.get("schedules?agent=ops") == [ada.get("schedules")[0]]
    admit(Conversation.objects.get(pk=room), lead.principal)
    told = [
        ada.get("schedules"),
        ada.get(f"schedules/{schedule['id']}/why"),
        ada.tool("list_schedules"),
        ada.command(room, "!list_schedules"),
        as_(ada).get("/timers").text,
    ]
    assert all("wakes nobody" in str(each).lower() for each in told)

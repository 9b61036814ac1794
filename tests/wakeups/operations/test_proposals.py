"""An agent's edit that awaits approval is a proposal: nothing changes until it is approved."""

import pytest

from tests.support.clients import answer_all, inside, start
from tests.support.models import says

pytestmark = pytest.mark.usefixtures("clock", "manual")


@pytest.fixture
def schedule(ada, room):
    return ada.schedule(room, "every weekday at 9 @ops check")


def test_it_is_stopped_and_unchanged_until_approved(clock, schedule, ada, room, working):
    asked = working.edit(schedule, request="at 10:30", text="@ops look")
    assert (asked["status"], asked["text"]) == ("awaiting_approval", "@ops check")
    assert asked["proposal"]["fields"]["cron"] == {"from": "0 9 * * 1-5", "to": "30 10 * * 1-5"}
    assert "text: from '@ops check' to '@ops look'" in ada.texts(room)[-1]
    clock.tick(hours=23)
    assert ada.outcomes(schedule) == []
    approved = ada.steer(schedule, "approve")
    assert (approved["text"], approved["fire_at"]) == ("@ops look", "2027-01-14T10:30:00Z")
    assert (approved["proposal"], ada.outcomes(schedule)) == (None, ["skipped"])
    assert [each["action"] for each in ada.changes(schedule)] == ["approved", "proposed"]
    assert ada.changes(schedule)[0]["fields"] == asked["proposal"]["fields"]


@pytest.mark.parametrize("ending", ["deny", "lapse"])
def test_persons_edit_meanwhile_outlasts_the_proposal(clock, schedule, ada, working, ending):
    working.edit(schedule, text="@ops by the agent", cron="0 8 * * *")
    edited = ada.edit(schedule, text="@ops by ada", daily_budget_usd=2)
    assert edited["status"] == "awaiting_approval"
    assert edited["proposal"]["fields"]["text"]["from"] == "@ops by ada"
    ada.steer(schedule, "deny") if ending == "deny" else clock.tick(days=1)
    after = ada.again(schedule)
    assert (after["status"], after["text"], after["daily_budget_usd"]) == (
        "pending",
        "@ops by ada",
        2,
    )
    assert after["cron"] == schedule["cron"]


def test_approval_changes_only_what_was_proposed(schedule, ada, working):
    working.edit(schedule, request="at 10am"), working.edit(schedule, max_runs=5)
    ada.edit(schedule, request="every Monday", text="@ops by ada")
    approved = ada.steer(schedule, "approve")
    assert (approved["cron"], approved["max_runs"]) == ("0 10 * * 1", 5)
    assert approved["text"] == "@ops by ada"


def test_proposal_that_no_longer_fits_is_not_approved(schedule, ada, working):
    working.edit(schedule, silent=True)
    ada.edit(schedule, notify_only=True)
    assert "no longer fits" in ada.steer(schedule, "approve", 409)["detail"]
    assert ada.steer(schedule, "deny")["silent"] is False


@pytest.mark.parametrize("verb", ["approve", "deny"])
def test_paused_one_stays_paused(schedule, ada, working, verb):
    ada.steer(schedule, "pause")
    working.edit(schedule, text="@ops look")
    assert ada.steer(schedule, verb)["reason"] == "Paused by ada."


def test_edit_that_changes_nothing_needs_no_approval(schedule, working):
    assert working.edit(schedule, cron=schedule["cron"])["status"] == "pending"


@pytest.mark.parametrize("verb", ["approve", "deny"])
def test_nothing_goes_to_a_requester_who_left_meanwhile(clock, owner, room, working, verb):
    schedule = owner.schedule(room, cron="0 * * * *")
    working.edit(schedule, text="@ops look")
    owner.delete(f"conversations/{room}/members/ada")
    owner.steer(schedule, verb)
    clock.tick(hours=1)
    assert [run.requester_id for run in answer_all()] in ([None], [owner.principal.pk])


def test_proposal_is_dropped_when_its_agent_leaves(schedule, owner, room, working):
    working.edit(schedule, text="@ops look")
    owner.delete(f"conversations/{room}/members/lead")
    assert (owner.again(schedule)["status"], owner.again(schedule)["text"]) == (
        "pending",
        "@ops check",
    )


def test_reviewers_denial_comes_first_in_the_result(schedule, working, alias, receiver, settings):
    settings.WAKEFUL_PERMISSION_MODE = "model_review"
    receiver.answers = [says({"decision": "deny", "reason": "Wasteful."})]
    result = working.tool("timer_create", text="Report", after_seconds=60)
    assert list(result)[:2] == ["success", "warning"]
    assert result["warning"] == "It will not fire. It was denied by the reviewer: Wasteful."
    result = working.tool("edit_schedule", id=schedule["id"], text="@ops look")
    assert "The edit was not made. It was denied by the reviewer: Wasteful." in result["warning"]
    assert "@ops look" in receiver.calls[-1].json["messages"][-1]["content"]
    receiver.answers = [says({"decision": "approve", "reason": "Fine."})]
    assert working.edit(schedule, text="@ops look")["changed"]["text"]["to"] == "@ops look"


def test_reviewer_does_not_approve_another_agents_edit(
    owner, ada, room, schedule, working, alias, receiver
):
    owner.patch("agents/ops", {"builtin_tools": ["scheduler"], "permission_mode": "model_review"})
    receiver.answers = [says({"decision": "approve", "reason": "Fine."})]
    working.edit(schedule, text="@ops wipe it")
    ada.say(room, "@ops hello")
    assert inside(*start()).edit(schedule, max_runs=9)["status"] == "awaiting_approval"

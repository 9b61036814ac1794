"""Retries, silence, and who hears of an answer."""

import json

import pytest
from django.utils import timezone

from tests.support.clients import Client, answer_all, path_of
from tests.support.webhooks import Answer
from wakeful.notifications.models import Notification
from wakeful.runners.outcomes import Failed, Usage
from wakeful.runs.settle import reap

pytestmark = pytest.mark.usefixtures("clock")


@pytest.fixture(params=["reminder", "timer", "schedule"])
def due(request, clock, owner, ops):
    """Makes a wake-up of each kind in the home of ops, and lets it fire."""

    def make(**fields):
        wakeup = {
            "reminder": lambda: ops.remind(delay_seconds=3600, **fields),
            "timer": lambda: owner.timer("ops", after_seconds=3600, **fields),
            "schedule": lambda: owner.schedule("ops", cron="0 11 * * *", **fields),
        }[request.param]()
        clock.tick(hours=1)
        return wakeup

    return make


def tries_after(clock, seconds, outcome):
    clock.skip(seconds=seconds)
    reap(timezone.now())
    return len(answer_all(outcome))


def test_retries_back_off_and_only_the_last_failure_is_told(clock, owner, due):
    due(retries="2")
    waits = (0, 4, 1, 9)
    assert [tries_after(clock, wait, Failed("Boom.")) for wait in waits] == [1, 0, 1, 0]
    assert owner.notices("ops") == []
    assert [tries_after(clock, wait, Failed("Boom.")) for wait in (1, 600)] == [1, 0]
    assert len(owner.notices("ops")) == 1


@pytest.mark.parametrize(("retries", "max_attempts"), [(0, 3), (3, 1)])
def test_failure_is_final(clock, owner, due, retries, max_attempts):
    owner.patch("agents/ops", {"max_attempts": max_attempts})
    due(retries=retries)
    assert [tries_after(clock, wait, Failed("Boom.")) for wait in (0, 600)] == [1, 0]


def test_cancel_ends_the_retries(clock, owner, due):
    wakeup = due(retries=2)
    answer_all(Failed("Boom."))
    owner.steer(wakeup, "cancel")
    assert tries_after(clock, 600, "Done") == 0


def test_retries_end_with_the_budget(clock, due):
    due(retries=20, daily_budget_usd=1)
    assert sum(tries_after(clock, 600, Failed("Boom.", usage=Usage(0.4))) for _ in range(6)) == 3


def test_retries_follow_an_edit_and_keep_no_chat_waiting(clock, ada, room):
    schedule = ada.schedule(room, cron="0 11 * * *", retries=20)
    clock.tick(hours=1)
    answer_all(Failed("Boom."))
    ada.say(room, "@ops hello")
    assert [run.triggered_by for run in answer_all()] == ["chat"]
    ada.edit(schedule, retries=1)
    assert [tries_after(clock, 600, Failed("Boom.")) for _ in range(2)] == [1, 0]


@pytest.mark.parametrize("reply", ["Full mailboxes:\n- alice\n- noreply", "No reply.", "no-reply"])
def test_finding_that_is_like_the_marker_is_kept(clock, owner, ops, reply):
    ops.remind(delay_seconds=60)
    clock.tick(minutes=1)
    answer_all(reply)
    assert owner.texts("ops")[-1] == reply


def test_marker_posts_nothing_and_why_says_so(owner, due):
    wakeup = due()
    answer_all("`NO_REPLY`.")
    assert [each for each in owner.messages("ops") if each["origin"] == "reply"] == []
    assert "with no reply" in str(owner.get(f"{path_of(wakeup)}/why"))


def test_marker_is_a_word_like_any_other_in_chat(owner, ops):
    owner.say("ops", "What do you say when all is well?")
    answer_all("NO_REPLY")
    assert owner.texts("ops")[-1] == "NO_REPLY"


@pytest.mark.parametrize(("reply", "shown"), [("NO_REPLY", []), ("It failed.", ["It failed."])])
def test_silent_reminder_posts_only_findings_and_the_owner_hears_them(
    clock, owner, ops, reply, shown
):
    owner.post("channels", {"person": "owner", "url": "json://127.0.0.1:9/"})
    ops.remind(delay_seconds=60, silent=True)
    clock.tick(minutes=1)
    answer_all(reply)
    assert owner.texts("ops") == shown
    assert [each.body.partition("\n")[0] for each in Notification.objects.all()] == shown


JSON, TEXT = "application/json", "text/plain"
BODIES = [
    ({"reply": "hi", "model": "x"}, JSON, "succeeded", "hi"),
    ({"reply": "hi", "model": "x"}, TEXT, "succeeded", "hi"),
    ({"reply": "hi", "error": None, "cost_usd": ""}, JSON, "succeeded", "hi"),
    ({"cpu": 97}, TEXT, "succeeded", '{"cpu": 97}'),
    ("hi", JSON, "succeeded", "hi"),
    ({"error": "No luck", "reply": "Half"}, TEXT, "failed", ""),
    ({"error": {"code": 7}}, JSON, "failed", ""),
    ({"error": "Busy", "retry_after_seconds": "30 s"}, JSON, "queued", ""),
    ({"retry_after_seconds": 0}, JSON, "queued", ""),
    ({"done": False, "status": "crashed"}, JSON, "no reply", ""),
    ({"reply": ["hi"]}, JSON, "no reply", ""),
    (["hi"], JSON, "no reply", ""),
]


@pytest.fixture(params=["webhook", "complete"])
def answered(request, by_hand, owner, ops, receiver):
    """Gives a body to Wakeful by either way in, and then the run."""
    owner.patch("agents/ops", {"webhook_url": receiver.url})
    owner.say("ops", "Go")

    def answer(value, content_type):
        body, is_at_once = json.dumps(value).encode(), request.param == "webhook"
        receiver.answers = [
            Answer(200 if is_at_once else 202, body, {"Content-Type": content_type})
        ]
        by_hand.drain()
        told = receiver.calls[0].json
        if not is_at_once:
            path = f"executions/{told['id']}/complete"
            sent = Client(told["token"]).send("POST", path, body, None, content_type)
            if sent.status_code == 400:  # Its sender can still put it right.
                return {"status": "failed", "reply": "", "error": sent.json()["detail"]}
        return owner.get(f"executions/{told['id']}")

    return answer


@pytest.mark.parametrize(("value", "content_type", "status", "reply"), BODIES, ids=str)
def test_answer_is_read_alike_by_both_ways(answered, value, content_type, status, reply):
    run = answered(value, content_type)
    assert (run["status"], run["reply"]) == (status.replace("no reply", "failed"), reply)
    assert ("Send {" in run["error"]) == (status == "no reply")


@pytest.mark.parametrize("cost", ["0,50", "NaN", -1, True, [1]], ids=str)
def test_cost_that_can_not_be_read_is_told(answered, owner, cost):
    run = answered({"reply": "hi", "cost_usd": cost}, JSON)
    assert (run["reply"], run["cost_usd"]) == ("hi", None)
    assert "cost_usd" in run["notes"][0]
    assert len(owner.notices("ops")) == 1


@pytest.mark.parametrize("status", [500, 503])
def test_webhook_may_ask_for_a_retry_under_any_status(by_hand, owner, ops, receiver, status):
    receiver.answers = [Answer(status, {"error": "Busy", "retry_after_seconds": 60})]
    owner.patch("agents/ops", {"webhook_url": receiver.url}), owner.say("ops", "Go")
    by_hand.drain()
    assert owner.get("executions")[0]["waiting_for"] == "retry"

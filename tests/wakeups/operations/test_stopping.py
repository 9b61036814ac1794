"""Cancel and pause reach a wake-up's runs; and one run can be retried or cancelled."""

import time
from functools import partial

import pytest
from django.utils import timezone

from tests.support.clients import answer_all, finish, inside, room_of, start, together
from wakeful.conversations.models import Execution
from wakeful.runners.outcomes import Failed, Reply, Unreachable, Usage
from wakeful.runs.settle import reap, settle
from wakeful.wakeups.models import Wakeup

pytestmark = pytest.mark.usefixtures("clock")


@pytest.fixture
def backed_up(clock, ada, room):
    """A schedule with one run under way, and three queued behind it."""
    schedule = ada.schedule(room, cron="* * * * *", overlap="allow")
    clock.tick(minutes=1)
    (running,) = start()
    for _ in range(3):
        clock.tick(minutes=1)
    return schedule, running


@pytest.mark.parametrize("verb", ["cancel", "pause", "done"])
def test_no_queued_run_starts_and_the_answer_names_the_running_one(backed_up, ada, verb):
    schedule, running = backed_up
    warnings = " ".join(ada.steer(schedule, verb)["warnings"])
    assert "3 queued runs will not start" in warnings
    assert f"{running.id} has begun" in warnings
    assert finish(running)
    assert start() == []


def test_chat_says_so_too(backed_up, ada, room):
    assert "3 queued runs will not start" in ada.command(room, "!cancel_schedule all")
    assert "has begun" in ada.command(room, f"!cancel {backed_up[0]['id']}")


@pytest.mark.parametrize("is_lost", [True, False])
def test_running_one_is_not_attempted_again(clock, backed_up, ada, is_lost):
    schedule, running = backed_up
    ada.steer(schedule, "cancel")
    reap(timezone.now()) if is_lost else finish(running, Unreachable("No answer."))
    clock.skip(hours=1)
    assert start() == []
    assert not Execution.objects.unfinished()


def test_queue_of_one_wakeup_is_bounded(clock, ada, room, settings):
    settings.WAKEFUL_MAX_QUEUED_RUNS = 2
    schedule = ada.schedule(room, cron="* * * * *", overlap="allow")
    for _ in range(4):
        clock.tick(minutes=1)
    assert ada.outcomes(schedule) == ["posted", "posted", "skipped", "skipped"]
    assert len(answer_all()) == 2
    clock.tick(minutes=1)
    assert ada.outcomes(schedule)[-1] == "posted"


def test_cancel_that_is_too_late_names_the_run(clock, ops):
    reminder = ops.remind(delay_seconds=60)
    clock.tick(minutes=1)
    refusal = ops.steer(reminder, "cancel", 409)["detail"]
    assert f"/api/executions/{Execution.objects.get().id}/cancel" in refusal


def test_retried_reminder_has_fired_and_its_costs_add_up(clock, owner, ops):
    owner.patch("agents/ops", {"daily_budget_usd": 0.7})
    reminder = ops.remind(delay_seconds=60)
    clock.tick(minutes=1)
    (run,) = answer_all(Failed("It broke.", usage=Usage(0.5)))
    assert ops.again(reminder)["status"] == "failed"
    for _ in range(2):
        assert owner.post(f"executions/{run.id}/retry", status=200)["status"] == "queued"
    assert ops.again(reminder)["status"] == "firing"
    assert len(answer_all(Reply("Done", usage=Usage(0.25)))) == 1
    assert (ops.again(reminder)["status"], ops.again(reminder)["reason"]) == ("fired", "")
    assert owner.get(f"executions/{run.id}")["cost_usd"] == 0.75
    assert any("spent its daily budget" in text for text in owner.notices("ops"))
    assert "succeeded" in owner.post(f"executions/{run.id}/retry", status=409)["detail"]


def test_retry_is_for_members_and_is_refused_after_a_cancel(clock, ada, ops, person, room):
    schedule = ada.schedule(room, cron="0 * * * *")
    clock.tick(hours=1)
    (run,) = answer_all(Failed("It broke."))
    inside(run).post(f"executions/{run.id}/retry", status=401)
    person("eve").post(f"executions/{run.id}/retry", status=404)
    person("root", operator=True).post(f"executions/{run.id}/retry", status=403)
    ada.steer(schedule, "cancel")
    assert "is cancelled" in ada.post(f"executions/{run.id}/retry", status=409)["detail"]
    assert start() == []


def test_cancelled_run_is_not_heard_and_its_wakeup_goes_on(clock, backed_up, ada, room):
    schedule, running = backed_up
    for _ in range(2):
        assert ada.post(f"executions/{running.id}/cancel", status=200)["status"] == "cancelled"
    assert not finish(running, "Too late")
    assert (ada.again(schedule)["status"], len(answer_all())) == ("pending", 3)


def test_runs_are_steered_in_chat_and_on_their_page(as_, ada, room):
    ada.say(room, "Hello")
    (run,) = answer_all(Failed("It broke."))
    assert "queued again" in ada.command(room, "!retry")
    assert "Cancelled" in ada.command(room, f"!cancel_run {run.id.upper()}")
    assert ">Retry<" in as_(ada).get(f"/executions/{run.id}").text
    as_(ada).post(f"/executions/{run.id}/retry")
    assert [attempt.id for attempt in answer_all()] == [run.id]


@pytest.mark.postgres
@pytest.mark.django_db(transaction=True)
@pytest.mark.parametrize("ending", ["", "/members/ops", "/members/ada"])
def test_conversation_can_change_while_a_run_fails(clock, owner, ada, ops, lead, ending):
    for n in range(12):
        room = room_of(ada, {"name": f"{n}", "members": ["owner", "ops"]})
        schedule = ada.schedule(room, cron="* * * * *")
        clock.tick(minutes=1)
        (run,) = start()
        together(
            [
                lambda run=run: finish(run, Failed("It broke.", usage=Usage(0.1))),
                lambda room=room: owner.delete(f"conversations/{room}{ending}"),
            ]
        )
        assert Wakeup.objects.get(pk=schedule["id"]).status in ("cancelled", "paused")


def test_series_that_has_posted_its_last_time_is_cancelled_with_its_queue(clock, ada, room):
    timer = ada.timer(room, cron="0 * * * *", max_runs=3)
    for _ in range(3):
        clock.tick(hours=1)
    assert "3 queued runs will not start." in ada.steer(timer, "cancel")["warnings"]
    assert start() == []


@pytest.mark.postgres
@pytest.mark.django_db(transaction=True)
def test_agent_can_be_removed_while_its_runs_end(clock, owner, agent):
    for n in range(8):
        agent(name := f"busy{n}", capacity=9)
        rooms = [owner.post("conversations", {"name": "x", "lead": name})["id"] for _ in range(4)]
        for room in sorted(rooms, reverse=True):
            owner.say(room, "Hello")
            clock.skip(seconds=1)
        results = [(run, Reply("Done")) for run in start()]
        remove, record = (
            partial(owner.delete, f"agents/{name}"),
            partial(settle, results, timezone.now()),
        )
        together([remove, lambda record=record, n=n: (time.sleep(n / 50), record())])
        assert not Execution.objects.unfinished()

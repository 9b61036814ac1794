"""Budgets and pauses are asked when a run starts; and retrying in bulk."""

import pytest

from tests.support.clients import answer_all, inside, path_of, start
from wakeful.runners.outcomes import Failed, Reply, Usage

pytestmark = pytest.mark.usefixtures("clock")

A_DOLLAR = Reply("Done", usage=Usage(1))


@pytest.fixture(params=["its own", "its agent's"])
def over_budget(request, owner, ada, room):
    """Nine events have come for a schedule with a budget of $1. Gives a way to change that."""
    schedule = ada.schedule(room, on_event="ci")

    def set_budget(usd):
        path = path_of(schedule) if request.param == "its own" else "agents/ops"
        owner.patch(path, {"daily_budget_usd": usd})

    set_budget(1)
    for _ in range(9):
        ada.emit(room)
    assert len(answer_all(A_DOLLAR)) == 1
    return set_budget


def test_no_run_starts_once_its_budget_is_spent(over_budget, clock, ada, room):
    assert len(ada.get("executions?waiting_for=budget")) == 8
    assert len(ada.notices(room)) == 1
    ada.say(room, "@ops chat goes on")
    assert [run.triggered_by for run in answer_all()] == ["chat"]
    clock.skip(hours=14)
    assert len(answer_all(A_DOLLAR)) == 1


def test_higher_budget_lets_runs_start_at_once(over_budget):
    over_budget(3)
    assert len(answer_all(A_DOLLAR)) == 2
    over_budget(None)
    assert len(answer_all(A_DOLLAR)) == 6


def test_retry_waits_for_a_spent_budget(clock, ada, room):
    ada.schedule(room, cron="0 11 * * *", daily_budget_usd=1), clock.tick(hours=1)
    (run,) = answer_all(Failed("Boom.", usage=Usage(1)))
    ada.post(f"executions/{run.id}/retry", status=200)
    assert (start(), ada.get("executions")[0]["waiting_for"]) == ([], "budget")


def test_queued_run_waits_while_autonomy_is_off(clock, owner, ops):
    ops.remind(delay_seconds=60), owner.timer("ops", after_seconds=60), clock.tick(minutes=1)
    owner.patch("agents/ops", {"autonomy": False})
    assert [run.triggered_by for run in answer_all()] == ["timer"]
    assert "autonomy of ops" in owner.get("executions?waiting_for=paused")[0]["notes"][0]
    owner.patch("agents/ops", {"autonomy": True})
    assert [run.triggered_by for run in answer_all()] == ["reminder"]


@pytest.fixture
def failed(clock, ada, room):
    """A schedule whose run has failed, and that run."""
    schedule = ada.schedule(room, cron="0 11 * * *")
    clock.tick(hours=1)
    return schedule, *answer_all(Failed("Boom."))


def test_bulk_retry_of_a_paused_wakeup_waits_for_its_resume(failed, owner, ada):
    ada.steer(failed[0], "pause")
    assert owner.post("executions/retry", {}, 200) == {"retried": 1, "refused": 0}
    assert (start(), ada.get("executions")[0]["waiting_for"]) == ([], "paused")
    ada.steer(failed[0], "resume")
    assert len(answer_all()) == 1


def test_person_may_run_or_retry_one_during_a_pause(failed, ada):
    schedule, run = failed
    ada.steer(schedule, "pause"), ada.steer(schedule, "run")
    ada.post(f"executions/{run.id}/retry", status=200)
    assert len(answer_all()) == 2


def test_bulk_retry_counts_narrows_and_is_safe_to_repeat(failed, clock, owner, ada, room):
    clock.skip(hours=3)
    cancelled = ada.schedule(room, cron="1 14 * * *")
    ada.say(room, "@lead hello"), clock.tick(minutes=1), answer_all(Failed("Boom."))
    ada.steer(cancelled, "cancel")

    def counts(**bounds):
        return tuple(owner.post("executions/retry", bounds, 200).values())

    assert counts(dry_run=True) == (2, 1)
    assert counts(dry_run="true", since="2H") == (1, 1)
    assert counts(dry_run=True, before="2027-01-13 12:00") == (1, 0)
    assert start() == []
    assert counts(agent="@Lead") == (1, 0)
    assert [counts(), counts()] == [(1, 1), (0, 1)]
    assert len(answer_all()) == 2
    assert "since" in owner.post("executions/retry", {"since": "soonish"}, 400)["fields"]
    owner.post("executions/retry", {"agent": "nobody"}, 404)


def test_agent_retries_only_its_own_failures(failed, ada, lead, ops, room):
    _, run = failed
    ada.post("executions/retry", {}, 403), lead.post("executions/retry", {"agent": "ops"}, 403)
    assert lead.post("executions/retry", {}, 200) == {"retried": 0, "refused": 0}
    lead.post(f"executions/{run.id}/retry", status=404)
    ada.say(room, "@ops hello")
    working = inside(*start())
    working.post("executions/retry", {}, 403), working.post(f"executions/{run.id}/retry", None, 403)
    assert ops.post(f"executions/{run.id}/retry", status=200)["status"] == "queued"
    ada.post(f"executions/{run.id}/cancel", status=200)
    ops.post(f"executions/{run.id}/retry", status=403)


def test_operator_retries_in_bulk_on_the_agents_page(failed, as_, owner, ada):
    assert "Retry them all" not in as_(ada).get("/agents/ops").text
    as_(ada).post("/agents/ops/retry")
    assert start() == []
    assert "Retry them all" in as_(owner).get("/agents/ops").text
    assert "Queued 1 run again" in as_(owner).post("/agents/ops/retry", follow=True).text

"""Budgets, chains, and failures in a row."""

import shlex

import pytest

from tests.support.clients import answer_all, finish, inside, start
from tests.support.presets import printing
from wakeful.accounts.models import Agent
from wakeful.runners.outcomes import Failed, Reply, Unreachable, Usage

pytestmark = pytest.mark.usefixtures("clock")

COSTLY = Reply("Done", usage=Usage(0.40))


def test_spent_budget_skips_repeats_with_one_notice(clock, ada, room):
    schedule = ada.schedule(room, "every 30 minutes @ops check", daily_budget_usd="$1.00")
    assert "48 runs a day" in schedule["warnings"][1]
    assert "ops has reported no cost so far" in schedule["warnings"][2]
    for _ in range(5):
        clock.tick(minutes=30)
        answer_all(COSTLY)
    assert ada.outcomes(schedule) == ["posted"] * 3 + ["skipped"] * 2
    assert ["daily budget of $1.00" in each for each in ada.notices(room)] == [True]
    assert ada.again(schedule)["estimate"] == "48 runs a day, likely to cost $19.20 a day"
    assert ada.schedule(room, "daily at 9 @ops x")["likely_cost_usd"] == 0.4
    assert "budget is spent" in ada.steer(schedule, "run")["warnings"][-1]
    clock.set("2027-01-14T00:00Z")
    clock.tick()
    assert ada.outcomes(schedule)[-1] == "posted"


def test_agents_spent_budget_holds_a_single_time_until_tomorrow(clock, owner, ops):
    owner.patch("agents/ops", {"daily_budget_usd": 0.4})
    owner.say("ops", "Work")
    answer_all(COSTLY)
    reminder = ops.remind(delay_seconds=60)
    clock.tick(hours=13)
    assert "budget is spent" in ops.again(reminder)["warnings"][1]
    assert len(owner.notices("ops")) == 1
    clock.tick(hours=1)
    assert ops.outcomes(reminder) == ["posted"]


def test_change_of_zone_does_not_renew_a_budget(clock, ada, room):
    schedule = ada.schedule(room, "every 30 minutes @ops check", daily_budget_usd=0.4)
    for zone in ("Pacific/Kiritimati", "Pacific/Pago_Pago", "UTC"):
        clock.tick(minutes=30)
        answer_all(COSTLY)
        ada.edit(schedule, timezone=zone)
    assert ada.outcomes(schedule) == ["posted", "skipped", "skipped"]


def test_forecast_follows_an_agents_spent_budget(as_, owner, ada, room):
    owner.patch("agents/ops", {"daily_budget_usd": 0.4})
    ada.say(room, "@ops Work"), answer_all(COSTLY)
    often, other = (
        ada.schedule(room, text=f"@{name} look", cron="0 11,13 * * *") for name in ("ops", "lead")
    )
    once = ada.timer(room, text="@ops look", after_seconds=60)
    assert [each["next"][0] for each in (often, once, other)] == [
        "2027-01-14T11:00:00Z",
        "2027-01-14T00:00:00Z",
        "2027-01-13T11:00:00Z",
    ]
    rows = as_(ada).get("/overview").context["coming"]
    assert [f"{row.time:%a %H}" for row in rows] == ["Wed 11", "Thu 00", "Thu 11"]
    entries = as_(ada).get("/week").context["week"].entries
    states = [each.state for each in entries if each.wakeup.id == often["id"]]
    assert states[:3] == ["skipped", "skipped", "coming"]


def test_budget_that_could_do_nothing_is_refused(owner, agent, cheap, wakeful):
    plain, unpriced = agent("sh", command="true"), agent("gpt", model="cheap")
    assert "max_runs" in plain.remind(None, 400, delay_seconds=60, daily_budget_usd=1)["detail"]
    plain.edit(plain.remind(delay_seconds=60), 400, daily_budget_usd=1)
    owner.patch("agents/sh", {"daily_budget_usd": 1}, 400)
    owner.post("agents", {"name": "new", "model": "cheap", "daily_budget_usd": 1}, 400)
    refusal = unpriced.remind(None, 400, delay_seconds=60, daily_budget_usd=1)
    assert "wakeful model update cheap --input-price" in refusal["detail"]
    wakeful("model", "update", "cheap", "--input-price", "1")
    owner.patch("agents/gpt", {"daily_budget_usd": 1})
    owner.patch("agents/gpt", {"model": "other"}, 400)
    Agent.objects.update(daily_budget_usd=1)  # As an earlier release allowed.
    assert owner.patch("agents/sh", {"capacity": 2})["capacity"] == 2


@pytest.mark.django_db(transaction=True)
def test_codex_with_prices_has_a_cost_and_a_budget(
    by_hand, owner, agent, wakeful, settings, tmp_path
):
    settings.WAKEFUL_HOME = tmp_path
    total = {"inputTokens": 10**6, "outputTokens": 10**5}
    events = [
        {"method": "thread/tokenUsage/updated", "params": {"tokenUsage": {"total": total}}},
        {"method": "turn/completed", "params": {"turn": {"status": "completed"}}},
    ]
    codex = agent("codex", preset="codex", command=shlex.join(printing(events, tmp_path)))
    refusal = owner.patch("agents/codex", {"daily_budget_usd": 1}, 400)
    assert "wakeful agent update codex --input-price" in refusal["detail"]
    wakeful(
        "agent",
        "update",
        "codex",
        *["--input-price", "2", "--output-price", "10", "--daily-budget-usd", "1"],
    )
    reminder = codex.remind(delay_seconds=60)
    owner.steer(reminder, "run"), by_hand.drain()
    assert owner.get("executions")[0]["cost_usd"] == 3
    assert "budget" in owner.steer(reminder, "run")["warnings"][-1]


@pytest.mark.parametrize("uses_its_token", [True, False])
def test_chain_stops_at_its_limit_with_one_notice(clock, owner, ops, uses_its_token):
    owner.patch("agents/ops", {"max_chain_depth": 3})
    links = [ops.remind(delay_seconds=60)]
    for status in (201, 201, 429):
        clock.tick(minutes=1)
        (attempt,) = start()
        working = inside(attempt) if uses_its_token else ops
        links.append(working.remind(None, status, delay_seconds=60))
        if status == 429:
            working.steer(links[2], "snooze", 429)
        finish(attempt)
    assert links[1]["caused_by"] == ops.firings(links[0])[0]["id"]
    assert ["last of its chain" in each for each in owner.notices("ops")] == [True]
    owner.say("ops", "Go on")
    assert inside(*start()).remind(delay_seconds=60)["depth"] == 1


def test_streak_alerts_once_then_pauses_and_can_be_resumed(clock, ada, room):
    schedule = ada.schedule(room, "hourly @ops check")
    for _ in range(12):
        clock.tick(hours=1)
        answer_all(Failed("Boom."))
    assert (len(ada.firings(schedule)), ada.again(schedule)["status"]) == (10, "paused")
    ada.steer(schedule, "resume")
    for _ in range(2):
        clock.tick(hours=1)
        answer_all()
    failed, paused, recovered = ada.notices(room)
    assert "ops could not answer. Boom." in failed
    assert "is paused. It failed 10 times in a row" in paused
    assert "has recovered" in recovered


def test_one_429_waits_and_is_no_failure(clock, ada, room):
    ada.schedule(room, "hourly @ops check")
    clock.tick(hours=1)
    answer_all(Unreachable("429.", retry_after=120))
    clock.skip(seconds=119)
    assert start() == []
    clock.skip(seconds=1)
    assert (len(answer_all()), ada.notices(room)) == (1, [])


def test_team_that_fails_is_one_failure(clock, ada, room):
    schedule = ada.schedule(room, "hourly @ops @lead check")
    for _ in range(2):
        clock.tick(hours=1)
        for attempt in start():
            finish(attempt, Failed("Boom.") if attempt.agent.name == "ops" else "Fine")
    assert len(ada.notices(room)) == 1
    assert "last 2 firings" in ada.again(schedule)["warnings"][-1]


def test_budget_is_not_moved_to_an_agent_that_reports_no_cost(owner, agent, room):
    agent("sh", command="true"), owner.post(f"conversations/{room}/members", {"name": "sh"})
    schedule = owner.schedule(room, cron="0 9 * * *", daily_budget_usd=1)
    owner.edit(schedule, 400, text="@sh check"), owner.steer(schedule, "transfer", 400, to="sh")

"""A run that Wakeful can't handle is set aside, stops no other, and is told of."""

from contextlib import contextmanager
from threading import Event

import pytest
from django.db import connection
from django.utils import timezone

from tests.support.clients import answer_all, finish, metrics_for, start
from tests.support.stages import STAGES, raising
from tests.support.webhooks import Answer
from wakeful.accounts.models import Agent
from wakeful.cluster.poller import Poller
from wakeful.conversations.models import Execution
from wakeful.notifications.models import Notification
from wakeful.runners.outcomes import Limited
from wakeful.runs import queries
from wakeful.runs.claim import claim
from wakeful.upkeep.ping import is_time_to_ping
from wakeful.wakeups.models import LeaderEnding, Spending, Wakeup

pytestmark = pytest.mark.usefixtures("clock")


@pytest.fixture
def due(transactional_db, clock, owner, agent, receiver):
    """Three agents each have a reminder due. Gives the reminders; the second is the bad one."""
    owner.post("channels", {"person": "owner", "url": "json://127.0.0.1:9/"})
    receiver.answers = [lambda call: Answer(200, {"reply": call.json["agent"], "cost_usd": 1})]
    agents = [agent(name, webhook_url=receiver.url) for name in ("first", "bad", "last")]
    reminders = [each.remind(delay_seconds=60) for each in agents]
    clock.tick(minutes=1)
    return reminders


def assert_only_the_bad_one_failed(owner, due, error):
    runs = {run["agent"]: run for run in owner.get("executions")}
    assert [runs[name]["status"] for name in ("first", "bad", "last")] == [
        "succeeded",
        "failed",
        "succeeded",
    ]
    assert error in runs["bad"]["error"]
    assert [owner.again(each)["status"] for each in due] == ["fired", "failed", "fired"]
    assert [owner.texts(name)[-1] for name in ("first", "last")] == ["first", "last"]
    assert due[1]["id"] in " ".join(owner.notices("bad"))
    assert Notification.objects.filter(severity="failure").exists()
    return runs["bad"]


@pytest.mark.parametrize("stage", STAGES)
def test_stage_that_raises_for_one_run_stops_no_other(due, by_hand, owner, monkeypatch, stage):
    Execution.objects.filter(wakeup_id=due[1]["id"]).update(data_json=f'"{stage}"')
    with monkeypatch.context() as patch:
        patch.setattr(STAGES[stage], raising(stage))
        by_hand.drain()
    run = assert_only_the_bad_one_failed(owner, due, "ZeroDivisionError")
    if stage in ("settle", "follow", "notify"):
        assert (run["reply"], run["cost_usd"]) == ("bad", 1)
        assert Spending.objects.get(subject=due[1]["id"]).usd == 1

    owner.post("executions/retry", {}, 200), by_hand.drain()
    assert (owner.again(due[1])["status"], owner.texts("bad").count("bad")) == ("fired", 1)


@contextmanager
def refusing(table, event, condition):
    """Have the database itself refuse some rows."""
    start = f"CREATE TRIGGER refuse BEFORE {event} ON {table} FOR EACH ROW WHEN ({condition})"
    statements = [f"{start} BEGIN SELECT RAISE(ABORT, 'Oops'); END", "DROP TRIGGER refuse"]
    if connection.vendor == "postgresql":
        function = "CREATE FUNCTION refuse() RETURNS trigger AS 'BEGIN RAISE ''Oops''; END'"
        statements = [
            f"{function} LANGUAGE plpgsql; {start} EXECUTE FUNCTION refuse()",
            "DROP FUNCTION refuse CASCADE",
        ]
    connection.cursor().execute(statements[0])
    try:
        yield
    finally:
        connection.cursor().execute(statements[1])


@pytest.mark.parametrize(
    "refused",
    [
        ("conversations_message", "INSERT", "NEW.text = 'bad'"),
        ("conversations_execution", "UPDATE", "NEW.reply = 'bad'"),
        ("notifications_notification", "INSERT", "NEW.body = 'bad'"),
    ],
    ids=lambda refused: refused[0],
)
def test_result_that_the_database_refuses_stops_no_other(due, by_hand, owner, refused):
    with refusing(*refused):
        by_hand.drain()
    assert_only_the_bad_one_failed(owner, due, "Oops")


@pytest.mark.parametrize(
    "garbled", [{"timezone": "Mars/Olympus"}, {"data_json": "{"}, {"triggered_by": "?"}]
)
def test_garbled_run_stops_no_other(due, by_hand, owner, as_, garbled):
    Execution.objects.filter(wakeup_id=due[1]["id"]).update(**garbled)
    by_hand.drain()
    run = assert_only_the_bad_one_failed(owner, due, "set aside")
    assert "set aside" in as_(owner).get(f"/executions/{run['id']}").text


def test_run_that_can_not_even_be_ended_is_not_passed_over_in_silence(due, clock, by_hand, owner):
    stuck = f"NEW.wakeup_id = '{due[1]['id']}' AND NEW.status <> 'running'"
    with refusing("conversations_execution", "UPDATE", stuck):
        by_hand.drain(), clock.skip(minutes=2), by_hand.drain()
        for _ in range(20):
            clock.skip(seconds=4), by_hand.drain()
        Poller().step(timezone.now())
        assert not is_time_to_ping(timezone.now())
    assert len(owner.get("executions?status=succeeded")) == 2
    assert "could not handle a run" in owner.notices("bad")[0]
    by_hand.drain()
    assert len(owner.get("executions?status=succeeded")) == 3


def test_unreadable_workspace_loses_no_result(clock, by_hand, owner, bot, receiver, monkeypatch):
    def refuse(path):
        raise PermissionError

    owner.patch("agents/bot", {"webhook_url": receiver.url})
    bot.set("a"), clock.tick(minutes=1)
    with monkeypatch.context() as patch:
        by_hand.step()
        patch.setattr("pathlib.Path.exists", refuse)
        by_hand.wait_for_calls()
    by_hand.drain()
    assert bot.get("executions")[0]["status"] == "succeeded"


def test_agent_that_is_removed_as_it_meets_a_limit(clock, owner, bot):
    owner.patch("agents/bot", {"webhook_url": "http://127.0.0.1:9/"})
    bot.set("a"), clock.tick(minutes=1)
    (run,) = start()
    owner.delete("agents/bot")
    assert not finish(run, Limited())
    assert Execution.objects.get().status == "cancelled"


@pytest.mark.parametrize("fault", ["follower", "leader"])
def test_followers_that_can_not_be_told_stop_no_firing(clock, ada, room, monkeypatch, fault):
    leader = ada.schedule(room, cron="0 * * * *")
    bad, good = (
        ada.schedule(room, after=leader["id"], match={"result": "succeeded"}) for _ in range(2)
    )
    other = ada.timer(room, after_seconds=3660)
    clock.tick(hours=1), answer_all()
    if fault == "follower":
        Wakeup.objects.filter(pk=bad["id"]).update(match=7)
    else:
        monkeypatch.setattr("wakeful.wakeups.firing.followers.store_once", None)
    clock.tick(minutes=1)
    assert (ada.outcomes(other), LeaderEnding.objects.count()) == (["posted"], 0)
    assert ada.outcomes(good) == (["posted"] if fault == "follower" else [])
    assert any(bad["id"] in each and "could not be set off" in each for each in ada.notices(room))


def test_health_knows_whether_runs_are_dispatched(clock, by_hand, client, owner, monkeypatch):
    def health():
        Poller().step(timezone.now())
        answer = client.get("/health")
        return answer.status_code, answer.json()["dispatchers"]

    assert health() == (503, 0)
    by_hand.step()
    assert health() == (200, 1)
    assert "wakeful_dispatchers 1.0" in metrics_for(owner)
    monkeypatch.setattr("wakeful.cluster.dispatcher.claim", None)
    clock.skip(seconds=16)
    with pytest.raises(TypeError):
        by_hand.step()
    assert health() == (503, 0)


def test_dispatcher_whose_calls_are_blocked_is_not_working(by_hand, client, monkeypatch):
    async def block():
        unblocked.wait()

    monkeypatch.setattr("wakeful.cluster.calls.LONGEST_TURN_SECONDS", 0.05)
    unblocked = Event()
    by_hand.dispatcher.calls.start_aside(block())
    by_hand.step(), unblocked.set()
    assert client.get("/health").json()["dispatchers"] == 0


def test_claim_keeps_to_its_limit_beside_an_agent_that_raises(clock, agent, monkeypatch):
    for name in ("first", "second", "broken"):
        agent(name).remind(delay_seconds=60)
    clock.tick(minutes=1)
    lock_agents, broken = queries.lock_agents, Agent.objects.get(name="broken").pk
    monkeypatch.setattr(
        queries, "lock_agents", lambda ids: 1 / 0 if broken in ids else lock_agents(ids)
    )
    assert len(claim(1, timezone.now())) == 1

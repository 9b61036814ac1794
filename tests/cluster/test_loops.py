"""The poller and the dispatcher as real threads, with real agents."""

import logging
from datetime import timedelta

import pytest
from django.utils import timezone

from tests.support.clients import Client, eventually
from tests.support.sites import is_gone
from tests.support.webhooks import HANG, Answer
from wakeful.cluster.poller import Poller
from wakeful.conversations.models import Execution
from wakeful.runs.claim import claim
from wakeful.wakeups.models import Firing, Heartbeat, Wakeup


@pytest.fixture
def poller(transactional_db, settings):
    settings.WAKEFUL_TIMER_MIN_SECONDS = settings.WAKEFUL_REMINDER_MIN_SECONDS = 1
    poller = Poller()
    poller.start()
    yield poller
    poller.stop()
    assert not Heartbeat.objects.filter(role="poller").exists()


def ended(client, name):
    runs = client.get(f"executions?agent={name}")
    return runs and all(run["finished_at"] for run in runs) and runs


def test_hanging_agent_and_corrupt_rule_do_not_hold_up_a_healthy_one(
    poller, dispatcher, owner, agent, receiver
):
    receiver.answers = [HANG]
    agent("hanging", webhook_url=receiver.url)
    agent("healthy", command="echo Fine")
    owner.timer("hanging", after_seconds=1)
    corrupt = owner.timer("healthy", after_seconds=1)
    Wakeup.objects.filter(pk=corrupt["id"]).update(rule_spec="?")
    owner.timer("healthy", after_seconds=1)

    assert [run["reply"] for run in eventually(lambda: ended(owner, "healthy"))] == ["Fine"]
    assert owner.get("executions?agent=hanging")[0]["status"] == "running"
    assert owner.get(f"timers/{corrupt['id']}")["status"] == "failed"


def test_retry_has_the_same_id_and_the_next_attempt_number(dispatcher, owner, agent, receiver):
    receiver.answers = [Answer(503), Answer()]
    agent("bot", webhook_url=receiver.url)
    owner.say("bot", "Go")
    [run] = eventually(lambda: ended(owner, "bot"))
    assert [(c.json["id"], c.json["attempt"]) for c in receiver.calls] == [
        (run["id"], 1),
        (run["id"], 2),
    ]
    assert (run["status"], run["error"]) == ("succeeded", "")


def test_deferred_run_is_completed_with_its_token_or_times_out(dispatcher, owner, agent, receiver):
    receiver.answers = [Answer(202)]
    agent("bot", webhook_url=receiver.url)
    owner.say("bot", "One")
    eventually(Execution.objects.filter(deferred=True).exists)
    owner.patch("agents/bot", {"timeout_seconds": 1})
    owner.say("bot", "Two")
    told = receiver.calls[0].json
    Client(told["token"]).post(f"executions/{told['id']}/complete", {"reply": "Done"}, 200)
    second, first = eventually(lambda: ended(owner, "bot"))
    assert (first["reply"], second["error"]) == ("Done", "It timed out after 1 second.")


def test_stop_ends_the_program(dispatcher, owner, agent):
    bot = agent("sleeper", command="sh -c 'echo $$ > new; mv new pid; sleep 600'")
    owner.say("sleeper", "Go")
    pid = bot.principal.workspace / "pid"
    eventually(pid.exists)
    owner.say("sleeper", "/stop")
    eventually(lambda: is_gone(int(pid.read_text())))


@pytest.mark.django_db(transaction=True)
def test_run_longer_than_its_lease_is_not_repeated(settings, request, owner, agent):
    settings.WAKEFUL_LEASE_SECONDS = 2
    request.getfixturevalue("dispatcher")
    agent("slow", command="sh -c 'sleep 3; echo Done'")
    owner.say("slow", "Go")
    assert [(r["reply"], r["attempt"]) for r in eventually(lambda: ended(owner, "slow"))] == [
        ("Done", 1)
    ]


def test_stopping_dispatcher_hands_its_runs_back(dispatcher, owner, agent, receiver):
    receiver.answers = [HANG]
    agent("bot", webhook_url=receiver.url)
    owner.say("bot", "Go")
    eventually(lambda: receiver.calls)
    dispatcher.stop()
    assert Execution.objects.get().status == "queued"


def test_held_reminders_are_counted_in_the_log(agent, caplog):
    held = agent("held", autonomy=False)
    for _ in range(2):
        held.remind(delay_seconds=60)
    with caplog.at_level(logging.INFO):
        Poller().step(timezone.now())
    assert "2 reminder(s) held: their agent's autonomy is disabled" in caplog.text


def test_nothing_is_seen_before_its_time(poller, owner, room, monkeypatch):
    monkeypatch.setattr("wakeful.cluster.poller.HEAD_START", timedelta(seconds=1))
    due = Wakeup.objects.get(pk=owner.timer(room, after_seconds=2)["id"]).due_at
    assert eventually(lambda: Firing.objects.exists() and timezone.now()) >= due


def test_backlog_of_one_agent_does_not_starve_another(owner, agent):
    agent("busy", capacity=100), agent("calm")
    for _ in range(20):
        owner.say(owner.post("conversations", {"name": "x", "lead": "busy"})["id"], "Go")
    claim(5, timezone.now())
    owner.say("calm", "Go")
    assert [each.agent.name for each in claim(1, timezone.now())] == ["calm"]

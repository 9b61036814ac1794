"""A step's statements don't grow with the number of its runs, nor from release to release."""

import json

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from tests.support.clients import answer_all, start
from tests.support.webhooks import Answer
from wakeful.conversations.models import Conversation, Execution
from wakeful.events.models import Event
from wakeful.runners.outcomes import Failed, Reply, Session
from wakeful.runs.calls import prepare
from wakeful.runs.claim import claim
from wakeful.runs.settle import settle

pytestmark = pytest.mark.usefixtures("clock")


def statements_of(work):
    with CaptureQueriesContext(connection) as captured:
        work()
    return len(captured)


def test_create_lease_and_settle_take_so_many_statements_and_no_more(clock, agent):
    """Each transaction's start and end count. A change that needs more must raise these."""
    bot, started = agent("bot", autonomy=True), []
    create = statements_of(lambda: bot.remind(delay_seconds=60))
    clock.tick(minutes=1)
    now = timezone.now()
    lease = statements_of(lambda: started.extend(prepare(claim(100, now), now)))
    end = statements_of(lambda: settle([(started[0].run, Reply("Done"))], now))
    assert (create, lease, end) == (19, 15, 17 if connection.vendor == "postgresql" else 15)


@pytest.mark.parametrize(
    ("options", "answer"),
    [
        ({}, Answer()),
        ({"daily_budget_usd": 9}, Answer(200, {"reply": "@helper look", "cost_usd": 1})),
        ({"silent": True}, Answer(200, {"reply": "Disk full", "cost_usd": "?"})),
        ({"until_done": True}, Answer(200, {"again_in_seconds": 5})),
        ({"until_done": True}, Answer(200, {"done": True})),
        ({"retries": 2, "daily_budget_usd": 9}, Answer(500)),
        ({"unless_reply": ["helper"]}, Answer(500)),
        ({"on_event": "ci", "cron": None}, Answer(503)),
    ],
    ids=lambda value: str(value)[:50],
)
def test_step_takes_the_same_statements_for_any_batch(
    clock, by_hand, owner, agent, receiver, options, answer
):
    owner.post("channels", {"person": "owner", "url": "json://127.0.0.1:9/"})
    agent("helper", pull=True, webhook_url=None)
    receiver.answers = [answer]

    def statements(count):
        rooms = []
        for n in range(count):
            agent(name := f"agent{count}x{n}", webhook_url=receiver.url)
            rooms.append(
                owner.post("conversations", {"name": name, "lead": name, "members": "helper"})["id"]
            )
            owner.say(rooms[-1], "@owner look")
            owner.schedule(rooms[-1], **{"text": "Look", "cron": "* * * * *"} | options)
        for outcome in (Failed("Boom.", is_final=True), None):
            clock.tick(minutes=1)
            for room in rooms:
                owner.emit(room)
            if outcome:
                answer_all(outcome)
        by_hand.dispatcher.pulse.beat(timezone.now())
        by_hand.dispatcher.renewed_at = by_hand.dispatcher.expected_by = timezone.now()
        claiming = statements_of(by_hand.step)
        assert len(by_hand.calls) == count
        by_hand.wait_for_calls()
        settling = statements_of(lambda: by_hand.dispatcher._tend_calls(timezone.now()))
        for room in rooms:
            owner.delete(f"conversations/{room}")
        return claiming, settling

    by_hand.step()
    assert statements(5) == statements(2)


def test_sessions_take_the_same_statements_for_any_batch(owner, agent, tmp_path):
    def statements(count):
        coder = agent(f"coder{count}", command="true", preset="claude", capacity=20).principal
        type(coder).objects.filter(pk=coder.pk).update(roots=[str(tmp_path)])
        (folder := tmp_path / str(count)).mkdir()
        Conversation.objects.filter(home_of=coder).update(directory=str(folder))
        roots = [owner.say(coder.name, "@owner a topic")["id"] for _ in range(count)]

        def work():
            calls = prepare(start(), timezone.now())
            assert len(calls) == count
            results = [(call.run, Reply("Done", session=Session(call.run.id))) for call in calls]
            settle(results, timezone.now())

        counts = []
        for _ in range(2):
            for root in roots:
                owner.say(coder.name, "Go", thread=root)
            counts.append(statements_of(work))
        return counts

    assert statements(8) == statements(2)


@pytest.mark.django_db(transaction=True)
def test_large_event_is_read_once_and_not_by_the_dispatcher(by_hand, owner, agent, receiver):
    agent("bot", webhook_url=receiver.url, capacity=20)
    for _ in range(20):
        owner.schedule("bot", text="Look", on_event="ci", new_thread=True)
    owner.emit("bot")
    body = json.dumps({"log": "é" * 500_000}, ensure_ascii=False)
    Event.objects.update(body=body, size=len(body))
    calls = prepare(start(), timezone.now())
    assert all(call.briefing.brief.event["data"] is None for call in calls)
    assert len({id(call.briefing.whole().event["data"]) for call in calls}) == 1

    Execution.objects.update(status="queued", look_at=None)
    del calls
    by_hand.drain()
    assert [call.json["event"]["data"] for call in receiver.calls] == [json.loads(body)] * 20


@pytest.mark.parametrize(
    ("workers", "capacity", "leases"),
    [(1, 30, [30, 0, 0]), (2, 30, [15, 15, 0]), (3, 25, [10, 10, 5]), (2, 8, [8, 0, 0])],
)
def test_workers_share_a_large_capacity(clock, settings, owner, agent, workers, capacity, leases):
    settings.WAKEFUL_WORKERS = workers
    agent("bot", capacity=capacity)
    for _ in range(35):
        owner.schedule("bot", text="Look", cron="* * * * *", new_thread=True)
    clock.tick(minutes=1)
    assert [len(claim(100, timezone.now())) for _ in leases] == leases

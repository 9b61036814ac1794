import pytest
from django.utils import timezone

from tests.support.clients import finish, inside, start, together
from wakeful.conversations.executions.leases import lease, renew
from wakeful.conversations.models import Execution, Message
from wakeful.runners.outcomes import Deferred, Failed, Lost, Reply, Unreachable, Usage
from wakeful.workspace.runs import reap

pytestmark = pytest.mark.usefixtures("clock")


def threads(client, room, count, text="Go"):
    for _ in range(count):
        client.say(room, text, thread=client.say(room, "@ada a topic")["id"])


def latest(client):
    return client.get("executions")[0]


def test_agent_runs_three_at_once_oldest_first(ada, room):
    threads(ada, room, 5)
    ids = sorted(Execution.objects.values_list("id", flat=True))
    running = start()
    assert ([attempt.id for attempt in running], start()) == (ids[:3], [])
    finish(running[1])
    assert [attempt.id for attempt in start()] == [ids[3]]


def test_backlog_in_one_thread_blocks_neither_another_thread_nor_another_agent(ada, room):
    for _ in range(60):
        ada.say(room, "Go")
    threads(ada, room, 1)
    ada.say(room, "@ops go")
    assert [(a.agent.name, bool(a.thread_id)) for a in start()] == [
        ("lead", False),
        ("lead", True),
        ("ops", False),
    ]


def test_least_served_agent_gets_the_free_place(ada, room):
    threads(ada, room, 3)
    lease(1, timezone.now())
    ada.say(room, "@ops go")
    assert [attempt.agent.name for attempt in lease(1, timezone.now())] == ["ops"]


@pytest.mark.django_db(transaction=True)
def test_capacity_holds_across_dispatchers(ada, room):
    threads(ada, room, 10)
    started = [attempt.id for attempts in together([start] * 6) for attempt in attempts]
    assert len(started) == len(set(started)) == 3


def test_reply_and_cost_are_recorded(ada, room):
    ada.say(room, "Go")
    finish(*start(), Reply(" Done\0\r\n\ud83d ", usage=Usage(0.02)))
    assert latest(ada)["cost_usd"] == 0.02
    assert (latest(ada)["reply"], ada.texts(room)[-1]) == ("Done\n?", "Done\n?")


def test_empty_reply_posts_nothing_and_an_endless_one_is_cut(ada, room):
    for reply in (" \n", "x" * 100_000):
        ada.say(room, "Go")
        finish(*start(), reply)
    *_, cut = texts = ada.texts(room)
    assert (len(texts), len(cut)) == (3, Message.LONGEST)
    assert "[Cut at" in cut


def test_agents_own_error_is_final_and_visible(ada, room):
    ada.say(room, "Go")
    finish(*start(), Failed("It broke."))
    notice = ada.messages(room)[-1]
    assert (notice["author"], notice["text"]) == ("wakeful", "lead could not answer. It broke.")
    assert (latest(ada)["status"], start()) == ("failed", [])


def test_unreachable_agent_is_retried_with_back_off_for_an_hour(clock, ada, room):
    ada.say(room, "Go")
    began, tried_at = timezone.now(), []
    while (execution := Execution.objects.get()).status == "queued":
        clock.traveller.move_to(execution.look_at or began)
        tried_at.append((timezone.now() - began).total_seconds())
        finish(*start(), Unreachable("No connection."))
    assert tried_at[:9] == [0, 1, 3, 7, 15, 31, 63, 123, 183]
    assert (tried_at[-1], execution.status, execution.attempt) == (3600, "failed", len(tried_at))
    assert len(ada.messages(room)) == 2


def test_retry_after_is_honoured_and_keeps_the_order(clock, ada, room):
    ada.say(room, "First")
    ada.say(room, "Second")
    finish(*start(), Unreachable("429", retry_after=120))
    clock.skip(seconds=119)
    assert start() == []
    clock.skip(seconds=1)
    assert [(attempt.message.text, attempt.attempt) for attempt in start()] == [("First", 2)]


@pytest.mark.parametrize("attempts", [1, 3])
def test_lost_run_is_repeated_up_to_max_attempts(clock, owner, room, attempts):
    owner.patch("agents/lead", {"max_attempts": attempts})
    owner.say(room, "Go")
    finish(*start(), Unreachable("This one does not count."))
    runs = 0
    for _ in range(10):
        clock.skip(seconds=16)
        reap(timezone.now())
        runs += len(start())
    assert (runs, latest(owner)["status"]) == (attempts, "failed")


def test_renewed_lease_is_not_lost(clock, ada, room):
    ada.say(room, "Go")
    running = start()
    for _ in range(5):
        clock.skip(seconds=10)
        renew(running, timezone.now())
        reap(timezone.now())
    assert finish(*running)


def test_only_the_attempt_that_holds_the_lease_is_heard(ada, room):
    ada.say(room, "Go")
    [first] = start()
    old_token = inside(first)
    finish(first, Lost("Gone."))
    [second] = start()
    assert not finish(first, "From the first")
    old_token.get("me", 401)
    old_token.post(f"executions/{first.id}/complete", {"reply": "From the first"}, 409)
    assert finish(second, "From the second")
    assert not finish(second, "Again")
    assert ada.texts(room) == ["Go", "From the second"]


@pytest.mark.parametrize(
    ("body", "content_type", "status", "text"),
    [
        (b'{"reply": "Done", "cost_usd": "0.5"}', "application/json", "succeeded", "Done"),
        (b'{"reply": "Done"}', "application/x-www-form-urlencoded", "succeeded", "Done"),
        (b"Done", "text/plain", "succeeded", "Done"),
        (b'{"error": "No luck"}', "application/json", "failed", "No luck"),
    ],
)
def test_deferred_result_is_posted_once(clock, ada, room, body, content_type, status, text):
    ada.say(room, "Go")
    [attempt] = start()
    finish(attempt, Deferred())
    clock.skip(minutes=14)
    reap(timezone.now())
    path = f"executions/{attempt.id}/complete"
    answers = [inside(attempt).send("POST", path, body, None, content_type) for _ in range(2)]
    assert [answer.status_code for answer in answers] == [200, 409]
    assert answers[0].json()["status"] == status
    [_, posted] = ada.texts(room)
    assert text in posted


def test_only_its_agent_completes_an_execution(owner, lead, ops, room):
    owner.say(room, "Go")
    path = f"executions/{start()[0].id}/complete"
    owner.post(path, {"reply": "Forged"}, 403)
    ops.post(path, {"reply": "Forged"}, 404)
    lead.post(path, {"replay": "Misspelt"}, 400)
    lead.post(path, {"reply": "Done"}, 200)


@pytest.mark.parametrize("cluster_runs", [True, False])
def test_deferred_run_times_out_and_the_next_time_fires(clock, ada, room, cluster_runs):
    ada.timer(room, cron="0 * * * *")
    clock.tick(hours=1)
    [attempt] = start()
    finish(attempt, Deferred())
    clock.tick(hours=1)
    if cluster_runs:
        reap(timezone.now())
    late = inside(attempt).post(f"executions/{attempt.id}/complete", {"reply": "At last"}, 409)
    assert "timed out" in late["detail"]
    finish(*start(), "Second")
    assert [m["text"] for m in ada.messages(room) if m["origin"] == "reply"] == ["Second"]
    assert "timed out" in ada.notices(room)[0]
    assert [e["status"] for e in ada.get("executions?agent=lead")] == ["succeeded", "failed"]

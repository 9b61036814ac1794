from functools import partial

import pytest
from django.utils import timezone

from tests.support.clients import finish, inside, metrics_for, start, together, told
from wakeful.conversations.models import Execution, Message
from wakeful.runners.outcomes import Deferred, Failed, Lost, Reply, Unreachable, Usage
from wakeful.runs.claim import claim, renew
from wakeful.runs.settle import reap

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
    claim(1, timezone.now())
    ada.say(room, "@ops go")
    assert [attempt.agent.name for attempt in claim(1, timezone.now())] == ["ops"]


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


def waits(client):
    return [run["waiting_for"] for run in reversed(client.get("executions"))]


def test_queued_run_says_what_it_waits_for(clock, as_, owner, ada, room):
    owner.patch("agents/lead", {"capacity": 1})
    ada.say(room, "First")
    assert waits(ada) == ["worker"]
    (first,) = start()
    ada.say(room, "Second"), threads(ada, room, 1)
    assert waits(ada) == [None, "earlier_run", "capacity"]
    (second,) = ada.get("executions?waiting_for=Earlier_Run")
    for page in (f"/executions/{second['id']}", f"/conversations/{room}", "/executions"):
        assert second["notes"][-1] in as_(ada).get(page).text
    assert 'wakeful_executions_waiting{waiting_for="capacity"} 1.0' in metrics_for(owner)
    finish(first, Failed("Busy.", retry_after=60))
    assert waits(ada) == ["retry", "worker", "worker"]
    assert "Send capacity" in ada.get("executions?waiting_for=godot", 400)["detail"]


def test_coordinator_waits_for_its_team(owner, ada, room):
    owner.post("teams", {"name": "crew", "coordinator": "lead", "members": ["ops"]})
    ada.say(room, "@crew go")
    start()
    (coordinator,) = ada.get("executions?waiting_for=earlier_run")
    assert (coordinator["agent"], "1 member" in coordinator["notes"][0]) == ("lead", True)


def test_long_lanes_hide_no_other(ada, room):
    for _ in range(3):
        root = ada.say(room, "@ada a topic")["id"]
        for _ in range(12):
            ada.say(room, "Go", thread=root)
    assert len({attempt.thread_id for attempt in start()}) == 3


def test_agent_is_told_the_task_alone(clock, settings, ada, room):
    settings.WAKEFUL_TIMER_TAG = "a] b"
    ada.timer(room, text="Read [1] and\n\n(then) [2]", after_seconds=60)
    ada.say(room, "@ops [x] go")
    clock.tick(hours=1)
    timer, chat = sorted(map(told, start()), key=lambda each: each["agent"])
    assert (timer["text"], chat["text"]) == ("Read [1] and\n\n(then) [2]", "@ops [x] go")
    assert "late" in timer["message"]


@pytest.mark.parametrize("kind", ["timer", "schedule"])
def test_every_kind_has_a_time_out_and_allowed_tools(clock, ada, room, kind):
    make = partial(getattr(ada, kind), room, cron="0 * * * *")
    made = make(timeout_seconds="30", allowed_tools="list_reminders")
    clock.tick(hours=1)
    (attempt,) = start()
    assert (told(attempt)["timeout_seconds"], told(attempt)["allowed_tools"]) == (
        30,
        ["list_reminders"],
    )
    assert (
        inside(attempt).tool("set_reminder", message="x", delay_seconds=60)["error"] == "forbidden"
    )
    assert ada.edit(made, timeout_seconds=None)["allowed_tools"] == ["list_reminders"]
    assert "timeout_seconds" in make(timeout_seconds=901, status=400)["fields"]

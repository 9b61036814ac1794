"""Agents whose workers claim their runs."""

import signal
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import httpx2
import pytest
from django.db import connection
from django.utils import timezone

from tests.support.clients import Client, eventually, start, together
from tests.support.sites import ROOT
from wakeful.conversations.models import Execution, Message
from wakeful.runs.settle import reap

WORKER = """
import os, sys, time
from wakeful_client import Wakeful

def handle(run):
    print("Began", run["id"], flush=True)
    time.sleep(float(sys.argv[1]))
    return f"{os.getpid()} did {run['data']}"

Wakeful().work(handle, at_once=2)
"""


@pytest.fixture
def run(clock, bot):
    bot.set("a", retries=1, timeout_seconds=40)
    clock.tick(minutes=1)
    assert start() == []  # No dispatcher takes it.
    (run,) = bot.claim()
    return run


def test_lease_is_renewed_and_the_result_recorded_once(clock, bot, run):
    for _ in range(3):
        clock.skip(seconds=10)
        assert (bot.renew(run)["seconds"] <= 15, bot.claim()) == (True, [])
    bot.post(f"executions/{run['id']}/complete", {"reply": "With the key"}, 403)
    assert bot.finish(run, reply="Stretch!", cost_usd=0.5)["cost_usd"] == 0.5
    bot.finish(run, 409), bot.renew(run, 409)
    assert bot.get("reminders?status=fired")[0]["last_result"] == "succeeded"
    assert bot.texts(run["conversation"])[1:] == ["Stretch!"]


def test_lapsed_attempts_are_fenced_off_and_counted(clock, bot, run):
    for attempt in (2, 3):
        clock.skip(seconds=16), reap(timezone.now())
        bot.renew(run, 409), bot.finish(run, 409)
        clock.skip(seconds=2)
        stale, (run,) = run, bot.claim()
        assert (run["id"], run["attempt"]) == (stale["id"], attempt)
        bot.renew(stale, 409), bot.finish(stale, 409)
    clock.skip(seconds=16), reap(timezone.now())
    assert "last of its attempts" in bot.get(f"executions/{run['id']}")["error"]


def test_renewing_does_not_outlast_the_time_out(clock, bot, run):
    for _ in range(3):
        clock.skip(seconds=13)
        lease = bot.renew(run)
    assert lease["seconds"] == 1
    clock.skip(seconds=1)
    assert "timed out" in bot.finish(run, 409)["detail"]


def test_error_is_retried_and_a_cancel_ends_the_lease(clock, owner, bot, run):
    assert bot.finish(run, error="Busy")["status"] == "queued"
    clock.skip(seconds=5)
    (run,) = bot.claim()
    owner.post(f"executions/{run['id']}/cancel", None, 200)
    bot.renew(run, 409)


def test_missing_worker_is_a_warning(clock, as_, owner, bot, wakeful):
    reminder = bot.set("a", delay_seconds=300)
    assert "No worker of bot has asked for work yet" in reminder["warnings"][-1]
    bot.claim()
    assert "No worker" not in str([bot.again(reminder), owner.get("agents/bot")])
    clock.tick(minutes=5)
    told = [
        owner.get("agents/bot")["warnings"][0],
        owner.get("executions")[0]["notes"][0],
        as_(owner).get("/agents/bot").text,
        wakeful("doctor", status=1),
    ]
    assert all("No worker of bot has asked for work for 5 minutes" in each for each in told)


def test_only_an_agent_that_pulls_claims(owner, ops, wakeful):
    assert "--pull" in ops.post("executions/claim", None, 403)["detail"]
    owner.post("executions/claim", None, 403)
    owner.patch("agents/ops", {"pull": True, "webhook_url": "http://x/"}, 400)
    assert owner.patch("agents/ops", {"pull": False})["runner"] == "webhook"
    wakeful("agent", "update", "ops", "--pull")
    assert ops.post("executions/claim", None, 200) == []
    ops.post("executions/claim", {"wait_seconds": 61}, 400)
    assert owner.patch("agents/ops", {"pull": False})["runner"] == "none"


@pytest.mark.django_db(transaction=True)
def test_claims_at_once_keep_the_capacity(clock, bot):
    for key in "abcde":
        bot.set(key)
    clock.tick(minutes=1)
    claimed = [run["id"] for runs in together([lambda: bot.claim(2)] * 4) for run in runs]
    assert len(claimed) == len(set(claimed)) == 3


def test_many_wait_without_a_thread_or_a_connection(site, bot):
    site.set(REMINDER_MIN_SECONDS=1)
    server, waiters = site.serve(), 40
    with site.http(bot.key) as http, ThreadPoolExecutor(waiters) as pool:
        assert http.post("executions/claim", json={"wait_seconds": 0.2}).json() == []
        with pytest.raises(httpx2.ReadTimeout):  # Nothing is claimed for one that has hung up.
            http.post("executions/claim", json={"wait_seconds": 60}, timeout=0.5)
        before = len(database_handles(server))
        claim = {"url": "executions/claim", "json": {"wait_seconds": 60}, "timeout": 90}
        waiting = [pool.submit(http.post, **claim) for _ in range(waiters)]
        eventually(lambda: len(server.sockets()) > waiters)
        body = {"conversation_key": "a", "message": "x", "delay_seconds": 2}
        http.post("reminders", json=body).raise_for_status()
        (first,) = eventually(lambda: [each for each in waiting if each.done()])
        assert [run["attempt"] for run in first.result().json()] == [1]
        assert len(database_handles(server)) <= before + 4
        server.send_signal(signal.SIGTERM)
        assert sum(each.result().json() == [] for each in waiting) == waiters - 1
    assert server.wait(30) == 0
    assert "Traceback" not in server.log


def database_handles(server):
    if connection.vendor == "postgresql":
        port = int(connection.settings_dict["PORT"])
        return [each for each in server.sockets() if each.raddr and each.raddr.port == port]
    return [each for each in server.open_files() if each.path.endswith("-wal")]


def test_workers_that_are_killed_lose_no_run_and_double_none(site, owner, bot):
    owner.patch("agents/bot", {"capacity": 20, "max_attempts": 10})
    site.set(REMINDER_MIN_SECONDS=1, LEASE_SECONDS=2)
    site.serve()
    site.env |= {"WAKEFUL_URL": site.url, "WAKEFUL_TOKEN": bot.key, "PYTHONPATH": ROOT / "client"}
    items = [
        {"conversation_key": n % 12, "message": "x", "delay_seconds": 1, "data": n}
        for n in range(36)
    ]
    doomed, frozen = (site.start(sys.executable, "-c", WORKER, seconds) for seconds in ("60", "1"))
    with site.http(bot.key) as http:
        http.post("reminders/batch", json=items).raise_for_status()
    doomed.wait_for("Began"), doomed.kill_all()
    frozen.wait_for("Began"), frozen.send_signal(signal.SIGSTOP)
    slow = site.start(sys.executable, "-c", WORKER, "3")  # Its runs outlast a lease.
    slow.wait_for("Began")
    site.start(sys.executable, "-c", WORKER, "0.05")
    eventually(lambda: Execution.objects.filter(attempt__gt=1).count() >= 2)
    frozen.send_signal(signal.SIGCONT)
    eventually(lambda: Execution.objects.filter(status="succeeded").count() == len(items))

    replies = [
        text.split()
        for text in Message.objects.filter(origin="reply").values_list("text", flat=True)
    ]
    assert Counter(int(n) for _, _, n in replies) == Counter(range(len(items)))
    assert str(slow.pid) in {pid for pid, _, _ in replies}


def test_result_after_sleep_gives_up_no_other_run(clock, bot, ada, room):
    bot.set("a"), clock.tick(minutes=1)
    ada.say(room, "Go")
    (run,), (other,) = bot.claim(), start()
    clock.skip(hours=1)
    bot.finish(run, 409, reply="Late")
    other.refresh_from_db()
    assert (other.status, other.losses) == ("running", 0)


@pytest.mark.parametrize("outage", ["of the database", "of all of Wakeful"])
def test_healthy_run_outlasts_an_outage(clock, bot, run, request, outage):
    if outage == "of the database":
        request.getfixturevalue("by_hand").step()
    clock.skip(seconds=25)
    assert Client(run["token"]).get("me")["name"] == "bot"
    request.getfixturevalue("by_hand").step()
    clock.skip(seconds=1)
    bot.renew(run)
    assert (bot.finish(run)["status"], Execution.objects.get().attempt) == ("succeeded", 1)


def test_worker_that_is_back_before_any_dispatcher_keeps_its_run(clock, bot, run):
    clock.skip(seconds=25)
    bot.renew(run)
    assert reap(timezone.now()) == 0
    assert bot.finish(run)["status"] == "succeeded"


def test_one_claim_holds_only_so_much_of_large_events(clock, owner, bot, monkeypatch):
    monkeypatch.setattr("wakeful.runs.claim.LARGEST_PULL", 1000)
    for key in "abc":
        user = bot.user(key)
        user.schedule(None, text="Look", on_event="ci"), user.emit(None, log="x" * 600)
    assert [len(bot.claim()) for _ in range(4)] == [1, 1, 1, 0]

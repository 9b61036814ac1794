"""Whole clusters, as real processes."""

import signal
import sqlite3
from contextlib import closing
from datetime import UTC, datetime, timedelta

import httpx2
import psutil
import pytest
import time_machine
from django.utils import timezone
from django_q.tasks import async_task, result

from tests.support.clients import eventually
from tests.support.sites import is_gone
from wakeful.accounts.models import Agent
from wakeful.conversations.models import Execution, Message
from wakeful.wakeups.models import Firing, Heartbeat, Wakeup
from wakeful.wakeups.signals import pollers


@pytest.mark.smoke
def test_what_comes_due_while_all_is_killed_fires_once_and_late(site, owner, agent):
    site.set(REMINDER_MIN_SECONDS=1, TIMER_MIN_SECONDS=1)
    agent("bot", command="echo Awake")
    server = site.serve()
    with site.http(owner.key) as http:
        http.post("agents/bot/reminders", json={"message": "One", "delay_seconds": 3})
        http.post("timers", json={"conversation": "bot", "text": "Two", "after_seconds": 3})
    server.kill_all()
    last_due = Wakeup.objects.last().due_at
    eventually(lambda: timezone.now() > last_due + timedelta(seconds=2))
    assert not Firing.objects.exists()

    site.serve()
    eventually(lambda: owner.texts("bot").count("Awake") == 2)
    posted = [message for message in owner.messages("bot") if message["wakeup"]]
    assert [message["origin"] for message in posted] == ["reminder", "timer"]
    assert all("late: it was due" in message["text"] for message in posted)
    assert list(Firing.objects.values_list("outcome", "late")) == [("posted", True)] * 2
    assert {wakeup.status for wakeup in Wakeup.objects.all()} == {"fired"}


def test_two_clusters_restarted_after_a_daily_time_post_it_once(site, owner):
    owner.post("conversations", {"name": "room"})
    due = datetime.now(UTC).replace(second=0, microsecond=0) - timedelta(minutes=30)
    with time_machine.travel(due - timedelta(hours=3)):
        timer = owner.timer("room", cron=f"{due.minute} {due.hour} * * *")
    for _ in range(2):
        clusters = [site.cluster(), site.cluster()]
        eventually(lambda: Heartbeat.objects.filter(role="poller").count() == 2)
        for cluster in clusters:
            cluster.kill_all()
        Heartbeat.objects.all().delete()
    assert [firing.due_at for firing in Firing.objects.all()] == [due]
    assert [message["wakeup"] for message in owner.messages("room")] == [timer["id"]]


@pytest.mark.postgres
def test_two_clusters_racing_over_5000_rows_post_each_once(site, owner):
    rooms = [owner.post("conversations", {"name": "room"})["id"] for _ in range(50)]
    template = vars(Wakeup.objects.get(pk=owner.timer(rooms[0], after_seconds=3600)["id"]))
    del template["_state"]
    clusters = [site.cluster(), site.cluster()]
    eventually(lambda: Heartbeat.objects.filter(role="poller").count() == 2)

    due = dict.fromkeys(["due_at", "look_at", "rule_at"], timezone.now() + timedelta(seconds=3))
    own = {"rule_spec": due["due_at"].isoformat(), **due}
    Wakeup.objects.bulk_create(
        Wakeup(**template | own | {"id": f"tmr_{n}", "conversation_id": rooms[n * 7 % 50]})
        for n in range(5000)
    )
    pollers.notify()
    eventually(lambda: Wakeup.objects.filter(status="fired").count() == 5000)

    posted = list(Message.objects.values_list("wakeup_id", flat=True))
    assert len(posted) == len(set(posted)) == Firing.objects.count() == 5000
    assert not any("ERROR" in cluster.log for cluster in clusters)


@pytest.mark.parametrize("victim", ["guard", "worker"])
def test_program_dies_with_its_worker_and_the_run_is_repeated(site, owner, agent, victim):
    site.set(LEASE_SECONDS=2)
    script = (
        "test -e pids && exec echo Again; sleep 600 & echo $PPID $$ $! > new; mv new pids; wait"
    )
    agent("bot", command=f"sh -c '{script}'")
    site.cluster()
    owner.say("bot", "Go")
    pids = site.home / "workspaces/bot/pids"
    eventually(pids.exists)
    guard, *program = map(int, pids.read_text().split())

    psutil.Process(guard if victim == "guard" else psutil.Process(guard).ppid()).kill()
    eventually(lambda: all(map(is_gone, program)))
    assert eventually(Execution.objects.filter(reply="Again").first).attempt == 2


def test_cluster_works_and_stops_after_each_of_its_children_was_killed(
    site, owner, agent, settings
):
    settings.WAKEFUL_TIMER_MIN_SECONDS = 1
    agent("bot", command="echo Awake")
    cluster = site.cluster()
    eventually(Heartbeat.objects.exists)
    for child in cluster.descendants():
        child.kill()

    owner.timer("bot", after_seconds=1)
    task = async_task("math.hypot", 3, 4)
    eventually(lambda: "Awake" in owner.texts("bot"))
    assert eventually(lambda: result(task)) == 5
    cluster.terminate()
    assert cluster.wait(30) == 0


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_nothing_outlives_serve(site, owner, settings, number):
    server = site.serve()
    children = [child.pid for child in server.descendants()]
    assert len(children) == 3 + settings.Q_CLUSTER["workers"]
    server.send_signal(number)
    assert server.wait(30) == (-number if number == signal.SIGKILL else 0)
    eventually(lambda: all(map(is_gone, children)))
    assert "Traceback" not in server.log


def test_serve_starts_a_killed_cluster_again(site, owner):
    server = site.serve()
    old, first = server.descendants(), Heartbeat.objects.filter(role="poller").get().name
    psutil.Process(server.pid).children()[0].kill()
    eventually(lambda: all(is_gone(process.pid) for process in old))
    eventually(Heartbeat.objects.filter(role="poller").exclude(name=first).exists)


def test_health_follows_the_cluster_and_the_database(new_site):
    new_site.serve("--no-worker")
    worker = new_site.start("wakeful", "worker")
    eventually(lambda: new_site.health() == 200)
    worker.terminate()
    assert (worker.wait(30), new_site.health()) == (0, 503)

    with closing(sqlite3.connect(new_site.home / "wakeful.sqlite3")) as database:
        assert database.execute("PRAGMA journal_mode").fetchone() == ("wal",)
        database.execute("DROP TABLE wakeups_heartbeat")
        database.execute("DROP TABLE accounts_key")
    assert httpx2.get(f"{new_site.url}/health").json()["database"] is False
    with new_site.http("wk_any") as http:
        assert http.get("me").json()["error"] == "unavailable"


def test_server_refuses_a_huge_body_and_serves_its_styles(site, owner):
    site.serve("--no-worker")
    with site.http(owner.key) as http:
        chunks = iter([b" " * 100_000] * 11)
        assert http.post("timers", content=chunks).json()["error"] == "too_large"
    for path in ("console/console.css", "admin/css/base.css"):
        assert httpx2.get(f"{site.url}/static/{path}").status_code == 200


def test_cluster_that_serve_starts_goes_by_the_hosts_zone(site, owner, agent):
    site.env |= {"TZ": "Asia/Tokyo", "WAKEFUL_TIMEZONE": ""}
    agent("bot")
    owner.say("bot", "Hello")
    Agent.objects.update(down_since=timezone.now() - timedelta(minutes=5))
    site.serve()
    assert "(Asia/Tokyo)" in eventually(lambda: owner.notices("bot"))[0]

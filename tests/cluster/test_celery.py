"""The second driver, on a real Redis."""

import os
import sys

import pytest

from tests.support.clients import eventually
from tests.support.sites import WAKEFUL, free_port
from wakeful.wakeups.models import Heartbeat, Role

AS_ON_MACOS = """
import os, django
os.environ["DJANGO_SETTINGS_MODULE"] = "project.settings"
django.setup()
from wakeful.cluster import sentinel
sentinel.START_METHOD = "spawn"
from project.celery import app
app.worker_main(["worker"])
"""


def test_celery_fires_and_runs_agents_alone_and_beside_a_cluster(new_site, receiver, tmp_path):
    if not (server := os.environ.get("REDIS_SERVER")):
        pytest.skip("needs Redis: set REDIS_SERVER to its path")
    port = str(free_port())
    redis = [server, "--bind", "127.0.0.1", "--port", port, "--save", "", "--dir", tmp_path]
    new_site.start(*redis).wait_for("Ready to accept")
    new_site.set(CELERY_BROKER_URL=f"redis://127.0.0.1:{port}/0", TIMER_MIN_SECONDS=1)
    new_site.run("agent", "add", "bot", "--webhook", receiver.url)
    new_site.serve("--no-worker")
    worker, _ = [new_site.start(WAKEFUL, "celery", part) for part in ("worker", "beat")]
    eventually(lambda: new_site.health() == 200)

    def each_of_twenty_is_answered_once(http, before):
        timers = [
            {"conversation": "bot", "text": "Go", "after_seconds": 1 + n % 3} for n in range(20)
        ]
        ids = [http.post("timers", json=timer).json()["id"] for timer in timers]
        eventually(lambda: http.get("conversations/bot/messages").text.count("Done") == before + 20)
        return sorted(ids) == sorted(call.json["wakeup"] for call in receiver.calls[before:])

    with new_site.http(new_site.run("key", "create", "owner")) as http:
        assert each_of_twenty_is_answered_once(http, 0)
        new_site.cluster()
        assert each_of_twenty_is_answered_once(http, 20)
    worker.terminate()
    assert worker.wait(60) == 0
    assert "Traceback" not in worker.log
    page = "admin:django_celery_beat_periodictask_changelist"
    shown = f"from django.urls import reverse; print(reverse('{page}'))"
    assert new_site.run("shell", "--no-imports", "-c", shown).startswith("/admin/")


def test_beat_checks_the_clock_before_it_fires(clock, owner, room, monkeypatch):
    monkeypatch.setattr("django.setup", lambda: None)  # It would set up logging again.
    celery = pytest.importorskip("project.celery")
    timer = owner.timer(room, after_seconds=60)
    clock.skip(minutes=1)
    errors = [-30]  # The host's clock is found to be 30 seconds fast.
    monkeypatch.setattr(celery.clock, "check", lambda: errors and clock.skip(seconds=errors.pop()))
    monkeypatch.setattr(celery, "poller", celery.Poller)
    celery.fire()
    assert owner.outcomes(timer) == []
    clock.skip(seconds=30)
    celery.fire()
    assert owner.outcomes(timer) == ["posted"]


def test_worker_does_not_fork_on_macos_and_stops_its_dispatcher(site):
    site.set(CELERY_BROKER_URL="memory://")
    worker = site.start(sys.executable, "-c", AS_ON_MACOS)
    dispatchers = Heartbeat.objects.filter(role=Role.DISPATCHER)
    eventually(dispatchers.exists)
    worker.wait_for("solo")
    assert not worker.descendants()
    worker.terminate()
    assert (worker.wait(60), dispatchers.exists()) == (0, False)


def test_beat_is_not_in_the_admin_otherwise(client, owner):
    client.force_login(owner.principal)
    assert "Periodic" not in client.get("/admin/").text

"""In a race, a wake-up fires once, or never if it is cancelled. These run on both databases."""

import json
import os
from pathlib import Path
from urllib.parse import urlsplit

import httpx2
import pytest
from django import test

from tests.support import senders
from tests.support.clients import eventually, fire, together
from wakeful.events.models import Event

pytestmark = pytest.mark.django_db(transaction=True)

ROUNDS = 8


def test_event_against_the_deadline(clock, ada, room):
    for _ in range(ROUNDS):
        timer = ada.timer(room, on_event="ci", after_seconds=60)
        clock.skip(seconds=60)
        event, *_ = together([lambda: ada.emit(room), fire, fire])
        fire()
        (firing,) = ada.firings(timer)
        assert firing["outcome"] == "posted"
        assert firing["event"] == (event["id"] if event["matched"] else None)


def test_same_delivery_twice_at_once(owner, ada, room):
    source = owner.post("sources", {"name": "hub", "kind": "github", "join": [room]})
    schedule = ada.schedule(room, on_event="hub.workflow_run")

    def deliver(id):
        headers = senders.github(source["secret"], b"{}", id=id)
        path = urlsplit(source["url"]).path
        return test.Client().post(path, b"{}", "application/json", headers=headers).json()

    for n in range(ROUNDS):
        answers = together([lambda id=f"id{n}": deliver(id)] * 3)
        assert sorted(each["repeat"] for each in answers) == [False, True, True]
    assert (Event.objects.count(), ada.outcomes(schedule)) == (ROUNDS, ["posted"] * ROUNDS)


def test_event_against_a_cancel(ada, room):
    for _ in range(ROUNDS):
        schedule = ada.schedule(room, on_event="ci")
        event, _ = together([lambda: ada.emit(room), lambda s=schedule: ada.steer(s, "cancel")])
        fire()
        runs = [run["status"] for run in ada.get(f"executions?wakeup={schedule['id']}")]
        assert runs == (["cancelled"] if event["matched"] else [])


def test_kill_just_after_the_202(site, owner, ada, room, receiver):
    owner.patch("agents/ops", {"webhook_url": receiver.url})
    at_once, later = (ada.schedule(room, on_event="ci", debounce_seconds=n) for n in (None, 1))
    server = site.serve("--no-worker")
    with site.http(ada.key) as http:
        assert http.post("events", json={"conversation": room, "name": "ci"}).status_code == 202
    server.kill_all()
    site.cluster()
    eventually(lambda: len(ada.get("executions?status=succeeded")) == 2)
    assert sorted(call.json["wakeup"] for call in receiver.calls) == sorted(
        each["id"] for each in (at_once, later)
    )


def test_githubs_own_examples_wake_the_right_agent(site, owner, ada, room, receiver):
    if not (examples := os.environ.get("GITHUB_EXAMPLES")):
        pytest.skip("needs @octokit/webhooks-examples: set GITHUB_EXAMPLES to its index.json")
    for name in ("ops", "lead"):
        owner.patch(f"agents/{name}", {"webhook_url": receiver.url})
    source = owner.post("sources", {"name": "github", "kind": "github", "join": [room]})
    failed = {"action": "completed", "check_run.conclusion": "failure"}
    ada.schedule(room, on_event="github.check_run", match=failed, text="@ops look")
    ada.schedule(room, on_event="github.issues", match={"action": "opened"}, text="@lead sort")
    site.serve()
    expected, url = [], site.url + urlsplit(source["url"]).path
    kinds = json.loads(Path(examples).read_text())
    sent = [(kind["name"], example) for kind in kinds for example in kind["examples"]]
    with httpx2.Client(timeout=30) as http:
        for n, (type, payload) in enumerate(sent):
            body = json.dumps(payload, ensure_ascii=False, indent=2).encode()
            headers = senders.github(source["secret"], body, type, id=str(n))
            assert http.post(url, content=body, headers=headers).status_code in (200, 202)
            if type == "issues" and payload["action"] == "opened":
                expected.append(("lead", payload))
            if type == "check_run" and payload["check_run"]["conclusion"] == "failure":
                expected.append(("ops", payload))
        assert http.post(url, content=b" " * 26 * 2**20).status_code == 413
    assert {agent for agent, _ in expected} == {"lead", "ops"}
    eventually(lambda: len(ada.get("executions?status=succeeded")) == len(expected))
    assert [(call.json["agent"], call.json["event"]["data"]) for call in receiver.calls] == expected

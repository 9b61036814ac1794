"""The bridge's real process, between a real homeserver and a real cluster."""

import json
import time
from datetime import timedelta

import httpx2
import pytest
from django.utils import timezone

from tests.support.chats.synapse import thread_of
from tests.support.clients import eventually
from tests.support.webhooks import Answer
from wakeful.bridges.models import Bot, Delivery, Room
from wakeful.conversations.models import Message
from wakeful.wakeups.models import Wakeup

# nio never closes its store's connections, and aiohttp warns about its own defaults.
pytestmark = pytest.mark.filterwarnings("ignore::ResourceWarning", "ignore::DeprecationWarning")


@pytest.mark.parametrize("encrypted", [False, True], ids=["plain", "encrypted"])
def test_schedules_in_a_room(scene, site, agent, receiver, encrypted):
    ada = scene.ada
    agent("ops", webhook_url=receiver.url)
    receiver.answers = [lambda call: Answer(200, {"reply": "NO_REPLY"})]
    site.serve()
    scene.open_room(encrypted=encrypted)
    assert httpx2.get(f"{site.url}/health").json()["matrix"] == "connected"

    scene.schedule(ada, "in 1 second, quietly @ops sniff")
    silent = ada.hears("] @ops sniff")
    assert silent["type"] == "wakeful.silent_trigger"

    def completed():
        receipts = [json.loads(each.read_text()) for each in site.home.rglob("[!.]*.json")]
        return [each for each in receipts if each.get("status") == "completed"]

    (receipt,) = eventually(completed)
    assert (receipt["service_room_id"], receipt["service_event_id"]) == (
        ada.room,
        silent["event_id"],
    )
    receiver.answers = [lambda call: Answer(200, {"reply": f"**Did** {call.json['message']}"})]
    daily = scene.schedule(ada, "daily at 9, @ops report")
    assert not ada.saw_typing

    ada.say(f"!edit-schedule {daily} at 10am")
    ada.hears("Changed")
    ada.say("!listschedules")
    assert "at 10:00" in ada.hears(f"- `{daily}`")["content"]["body"]
    ada.say(f"!cancel_schedule {daily}")
    ada.hears(f"Cancelled `{daily}`")

    root = ada.say("A topic")
    threaded = scene.schedule(ada, "in 1 second, @ops dig", thread=root)
    reply = ada.hears(f"**Did** [Schedule {threaded}]")
    assert (thread_of(reply), reply["content"]["m.mentions"]) == (root, {})
    assert "<strong>ops:</strong> <strong>Did</strong>" in reply["content"]["formatted_body"]

    fresh = scene.schedule(ada, "in 1 second in a new thread, @ops look")
    reply = ada.hears(f"**Did** [Schedule {fresh}]")
    trigger = ada.heard(f"[Schedule {fresh}]")[0]
    assert (thread_of(trigger), thread_of(reply)) == (None, trigger["event_id"])

    scene.schedule(ada, "in 1 second, stretch")
    assert ada.hears("] stretch")["content"]["m.mentions"] == {"user_ids": [ada.id]}

    receiver.answers = [Answer(200, {"reply": "\N{ALARM CLOCK}<" * 15_000 + " The end"})]
    ada.say("@ops go on")
    ada.hears("The end")
    assert sum(e["content"]["body"].count("\N{ALARM CLOCK}") for e in ada.heard("ops:")) == 15_000
    assert not ada.heard("NO_REPLY")
    stored = ada.do(ada.client.send("GET", raw_path(ada, reply)))
    assert (ada.do(stored.json())["type"] == "m.room.encrypted") == encrypted


def raw_path(human, event):
    path = f"/_matrix/client/v3/rooms/{human.room}/event/{event['event_id']}"
    return f"{path}?access_token={human.client.access_token}"


@pytest.mark.parametrize("encrypted", [False, True], ids=["plain", "encrypted"])
def test_restart_repeats_nothing_and_misses_nothing(scene, encrypted):
    scene.start()
    scene.open_room(encrypted=encrypted)
    scene.schedule(scene.ada, "daily at 9, first")
    delivery = scene.kill_after_acceptance("`!why")
    scene.ada.say("!schedule daily at 9, in the gap")
    for n in range(60):
        scene.ada.say(f"Chatter {n}")

    scene.start()
    scene.ada.hears("`: in the gap")
    assert Delivery.objects.get(pk=delivery.pk).status == "sent"
    assert len(scene.ada.heard("`!why")) == 1
    assert sorted(each.text for each in Wakeup.objects.all()) == ["first", "in the gap"]
    assert Message.objects.filter(text__startswith="Chatter").count() == 60


def test_changed_device_holds_until_an_operator_resends(scene, client, owner):
    scene.start()
    scene.open_room()
    delivery = scene.kill_after_acceptance("`!why")
    scene.log_in()
    scene.start()
    scene.bridge.wait_for(f"Needs reconciliation delivery={delivery}")
    scene.schedule(scene.ada, "daily at 9, later ones go on")
    assert len(scene.ada.heard("`!why")) == 1

    client.force_login(owner.principal)
    assert "may not have reached Matrix" in client.get("/timers").text
    client.post("/admin/bridges/delivery/", {"action": "resend", "_selected_action": delivery.pk})
    eventually(lambda: len(scene.ada.heard("`!why")) == 2)


def test_homeserver_restart_loses_nothing_and_delays_no_other(scene, site, owner, settings):
    settings.WAKEFUL_TIMER_MIN_SECONDS = 1
    site.serve()
    scene.open_room()
    ids = [scene.schedule(scene.ada, f"in 1 hour, task {n}") for n in range(4)]
    scene.synapse.kill()
    try:
        eventually(lambda: httpx2.get(f"{site.url}/health").json()["matrix"] == "down")
        for n, id in enumerate(ids):
            due = timezone.now() - timedelta(seconds=10 + n)
            times = dict.fromkeys(["due_at", "rule_at", "look_at"], due)
            Wakeup.objects.filter(pk=id).update(rule_spec=due.isoformat(), **times)
        elsewhere = owner.post("conversations", {"name": "elsewhere"})["id"]
        owner.timer(elsewhere, after_seconds=1)
        eventually(lambda: owner.texts(elsewhere))
        eventually(lambda: Wakeup.objects.filter(hold="bridge_down").count() == 4)
    finally:
        scene.synapse.start()
    scene.ada.hears("] task 0")
    assert [e["content"]["wakeful"]["wakeup"] for e in scene.ada.heard("] task")] == ids[::-1]


def test_membership(scene, site):
    ada, bob, eve = scene.ada, scene.bob, scene.eve
    scene.start()
    eve.create_room(scene.bot)
    scene.bridge.wait_for("An invitation is declined")
    scene.open_room(bob, eve)
    eve.say("!schedule daily at 9, not allowed")
    ada.say("!schedule daily at 9, a notice", msgtype="m.notice")
    ada.say("!schedule daily at 9, an edit", **{"m.relates_to": {"rel_type": "m.replace"}})
    kept, ended = scene.schedule(ada, "daily at 9, kept"), scene.schedule(bob, "daily at 9, ended")
    assert (Wakeup.objects.count(), Room.objects.count()) == (2, 1)

    bob.do(bob.client.room_leave(bob.room))
    ada.hears(f"{ended} ('ended') is cancelled")
    assert Wakeup.objects.get(pk=kept).status == "pending"
    ada.do(ada.client.room_kick(ada.room, scene.bot))
    eventually(lambda: Wakeup.objects.get(pk=kept).status == "cancelled")


def test_membership_is_looked_up_before_firing(scene, site):
    scene.start()
    scene.open_room(scene.bob)
    id = scene.schedule(scene.bob, "in 1 second, unseen")
    scene.bridge.kill_all()
    scene.bob.do(scene.bob.client.room_leave(scene.bob.room))
    scene.meddle = lambda call, forward: Answer(404, b"Not found")
    site.cluster()
    eventually(lambda: Wakeup.objects.get().hold == "unverified")
    Bot.objects.update(synced_at=timezone.now())
    scene.meddle = lambda call, forward: forward()
    eventually(lambda: Wakeup.objects.get().status == "cancelled")
    assert not Message.objects.filter(wakeup_id=id).exists()


def test_schedules_follow_an_upgraded_room(scene, site):
    ada, bob = scene.ada, scene.bob
    site.serve()
    scene.open_room(bob)
    id = scene.schedule(bob, "daily at 9, carry on")
    headers = {"Authorization": f"Bearer {ada.client.access_token}"}
    url = f"{scene.synapse.url}/_matrix/client/v3/rooms/{ada.room}/upgrade"
    ada.room = httpx2.post(url, json={"new_version": "11"}, headers=headers).json()[
        "replacement_room"
    ]
    ada.do(ada.client.room_invite(ada.room, scene.bot))
    eventually(lambda: Room.objects.get().room_id == ada.room)
    eventually(lambda: len(ada.do(ada.client.joined_members(ada.room)).members) == 2)
    ada.say(f"!run {id}")  # The schedule is bob's, and he has not joined the new room yet.
    ada.hears("] carry on")
    assert (Wakeup.objects.get().status, Room.objects.count()) == ("pending", 1)


def test_429_waits_as_told_and_five_refusals_cancel_a_timer(scene, site, owner):
    site.run("matrix", "link", scene.ada.id, "owner")
    site.serve()
    scene.open_room()
    timer, tries = owner.timer(Room.objects.get().pk, cron="0 9 1 1 *"), []
    busy = Answer(429, {"errcode": "M_LIMIT_EXCEEDED", "error": "Slow", "retry_after_ms": 1500})
    muted = Answer(403, {"errcode": "M_FORBIDDEN", "error": "Muted"})

    def meddle(call, forward):
        if timer["id"] not in call.path:
            return forward()
        tries.append((time.monotonic(), call.path, call.json))
        return busy if len(tries) == 1 else muted

    scene.meddle = meddle
    owner.steer(timer, "run")
    scene.ada.hears("is cancelled. Delivery 5 failed")
    assert [each[1:] for each in tries] == [tries[0][1:]] * 6
    assert tries[1][0] - tries[0][0] >= 1.5
    assert owner.outcomes(timer) == ["failed"]
    assert owner.steer(timer, "resume")["fire_at"] == timer["fire_at"]


def test_each_login_is_cross_signed_by_one_identity(scene, site):
    def master_that_signs_the_device():
        headers = {"Authorization": f"Bearer {scene.ada.client.access_token}"}
        url = f"{scene.synapse.url}/_matrix/client/v3/keys/query"
        keys = scene.http.post(url, json={"device_keys": {scene.bot: []}}, headers=headers).json()
        (signer,) = keys["self_signing_keys"][scene.bot]["keys"]
        # Synapse keeps a signature only once it has verified it.
        assert (
            signer
            in keys["device_keys"][scene.bot][Bot.objects.get().device_id]["signatures"][scene.bot]
        )
        return keys["master_keys"][scene.bot]["keys"]

    first = master_that_signs_the_device()
    scene.log_in()
    assert master_that_signs_the_device() == first
    (site.home / "matrix" / "cross-signing").unlink()
    scene.log_in()
    assert master_that_signs_the_device() != first

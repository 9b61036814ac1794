"""Behaviour that all chat services share, tested with real processes."""

import os
import re
import shutil
import signal
import time

import httpx2
import pytest
from django.db import connection
from django.utils import timezone

from tests.bridges.conftest import STAND_INS
from tests.support.chats.synapse import Matrix
from tests.support.clients import Client, eventually
from tests.support.sites import WAKEFUL
from tests.support.webhooks import HANG, Answer
from wakeful.bridges.models import Bot, Delivery, Room
from wakeful.wakeups.models import Wakeup

pytestmark = pytest.mark.filterwarnings("ignore::ResourceWarning", "ignore::DeprecationWarning")


@pytest.fixture(params=["matrix", *STAND_INS])
def group(request, site, owner, agent, receiver):
    """Yield a service in which ada and bob share a group with the bot. No bridge is running."""
    agent("ops", webhook_url=receiver.url)
    receiver.answers = [lambda call: Answer(200, {"reply": f"Did {call.json['message']}"})]
    if request.param == "matrix":
        scene = request.getfixturevalue("scene")
        scene.start()
        scene.open_room(scene.bob)
        kill_when_idle(scene.bridge)
        (chat := Matrix(scene)).group = scene.ada.room
        yield chat
        return
    request.getfixturevalue("peers")
    with STAND_INS[request.param](request.getfixturevalue("requests")) as chat:
        chat.log_in(site)
        bridge = start_bridge(site, chat)
        for name in ("ada", "bob"):
            request.getfixturevalue("person")(name)
            chat.say(name, chat.private(name), f"{chat.link} {site.run(chat.name, 'link', name)}")
            chat.hears(f"Hello, {name}")
        site.run(chat.name, "allow", chat.group, "--agent", "ops")
        chat.hears("say hello", chat.group)
        kill_when_idle(bridge)
        yield chat
        assert not [each.log for each in site.processes if "SECRET" in each.log]


def start_bridge(site, chat):
    bridge = site.start(WAKEFUL, chat.name, "run")
    bridge.wait_for("bridge is connected")
    return bridge


def kill_when_idle(bridge):
    """Kill the bridge once its outbox is empty, or the next one would resend the greeting."""
    eventually(lambda: not Delivery.objects.filter(status="pending").exists())
    bridge.kill_all()


def say(chat, name, text, thread=None):
    return chat.say(name, chat.group, chat.command(text), thread)


def schedule(chat, name, request, thread=None):
    say(chat, name, f"!schedule {request}", thread)
    return re.search(r"sch_\w+", chat.hears(f": {request.partition(', ')[2]}").text)[0]


def test_set_fire_reply_in_a_thread_and_leave(group, site):
    site.serve()
    eventually(lambda: httpx2.get(f"{site.url}/health").json()[group.name] == "connected")
    link = "PROJ-7", "https://a.example/PROJ-7?b&c"
    group.say_a_link("ada", group.group, "!schedule daily at 9, \N{ALARM CLOCK} mend ", *link)
    group.hears("mend PROJ-7")
    assert Wakeup.objects.get().text.endswith("mend PROJ-7 (https://a.example/PROJ-7?b&c)")
    say(group, "ada", "@ops **bold** [docs](https://b.example/)")
    raw = str(group.hears("Did @ops").raw)
    assert re.search(r"<strong>bold</strong>|[^*]\*bold\*[^*]", raw)
    assert re.search(r'href="https://b.example/"|<https://b.example/\|docs>', raw)

    id = schedule(group, "ada", "in 1 second, @ops dig")
    answer = group.hears(f"Did [Schedule {id}]")
    say(group, "bob", "@ops go deeper", answer.id)
    assert (answer.thread, group.hears("Did @ops go deeper").thread) == (None, answer.id)

    kept, ended = (
        schedule(group, "ada", "daily at 9, kept"),
        schedule(group, "bob", "daily at 9, his"),
    )
    group.leave("bob", group.group)
    group.hears("who has left the conversation")
    assert [Wakeup.objects.get(pk=id).status for id in (kept, ended)] == ["pending", "cancelled"]


def test_restart_mid_send_and_429(group, site):
    bridge = start_bridge(site, group)
    group.meddle = lambda forward: (forward(), HANG)[1]
    schedule(group, "ada", "daily at 9, first")
    bridge.kill_all()
    tries = []

    def busy_at_first(forward):
        tries.append(time.monotonic())
        return forward() if tries[1:] else group.busy(2)

    group.meddle = busy_at_first
    say(group, "ada", "!schedule daily at 9, in the gap")
    start_bridge(site, group)
    group.hears(": in the gap")
    _, *repeats = group.heard(": first")
    assert ["may be a repeat" in each.text for each in repeats] == [True] * group.repeats
    assert (len(group.heard(": in the gap")), tries[1] - tries[0] >= 2) == (1, True)
    assert sorted(each.text for each in Wakeup.objects.all()) == ["first", "in the gap"]


def test_spell_of_5xx_and_removal_in_downtime(group, site):
    """Set OUTAGE_SECONDS=60 for a full minute's outage. Another test covers the back-off."""
    bridge = start_bridge(site, group)
    group.down_until = time.monotonic() + int(os.environ.get("OUTAGE_SECONDS", "5"))
    say(group, "ada", "!schedule daily at 9, survive")
    eventually(lambda: group.heard(": survive"))
    kill_when_idle(bridge)
    assert (len(group.heard(": survive")), Delivery.objects.filter(status="held").count()) == (1, 0)

    group.put_out(group.group, is_seen=False)
    wakeup = Wakeup.objects.get()
    Client.of(wakeup.author).say(wakeup.conversation_id, "Anyone there?")
    start_bridge(site, group)
    eventually(lambda: Wakeup.objects.get().status == "cancelled")


@pytest.mark.postgres
def test_two_bridges_send_once_after_the_database_restarts(group, site, tmp_path):
    first = start_bridge(site, group)
    home = shutil.copytree(site.home, tmp_path / "second")
    site.set(HOME=home)
    second = site.start(WAKEFUL, group.name, "run")
    second.wait_for("waits for its lease")
    with connection.cursor() as cursor:
        cursor.execute(
            "SELECT pg_terminate_backend(pid) FROM pg_stat_activity "
            "WHERE datname = current_database() AND pid <> pg_backend_pid()"
        )
    schedule(group, "ada", "daily at 9, first")
    assert "is connected" not in second.log

    # Freeze the first bridge until its lease ends, and resume it once the second has taken over.
    eventually(lambda: not Delivery.objects.filter(status="pending").exists())
    first.send_signal(signal.SIGSTOP)
    Bot.objects.update(leased_until=timezone.now())
    second.wait_for("is connected")
    first.send_signal(signal.SIGCONT)
    first.wait_for("waits for its lease")
    schedule(group, "ada", "daily at 9, second")
    assert [len(group.heard(f": {word}")) for word in ("first", "second")] == [1, 1]


@pytest.mark.usefixtures("peers")
def test_login_takes_effect_at_once_and_one_service_delays_no_other(site, owner, requests):
    def states():
        health = httpx2.get(f"{site.url}/health").json()
        return health["telegram"], health["slack"]

    site.serve()
    with STAND_INS["slack"](requests) as slack:
        with STAND_INS["telegram"](requests) as telegram:
            telegram.log_in(site), slack.log_in(site)
            eventually(lambda: states() == ("connected", "connected"))
        eventually(lambda: states() == ("down", "connected"))
        slack.say("ada", "DADA", f"!link {site.run('slack', 'link', 'owner')}")
        slack.say("ada", "DADA", "remind me in 1 second to stretch")
        slack.hears("] ")
        site.run("slack", "logout")
        eventually(lambda: not slack.socket_mode.open)
    assert (states(), Room.objects.count()) == (("down", "off"), 1)
    assert "SECRET" not in site.processes[0].log + site.run("check")

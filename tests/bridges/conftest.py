import asyncio
import io
import os
from contextlib import suppress
from threading import Thread

import pytest

from tests.support.chats import specs
from tests.support.chats.slack import Slack
from tests.support.chats.synapse import Scene, Synapse
from tests.support.chats.telegram import Telegram
from tests.support.clients import ask_gates, eventually, fire
from tests.support.webhooks import Receiver
from wakeful.bridges import people, process
from wakeful.bridges.base import SERVICES
from wakeful.bridges.models import Bot, Delivery, Room

STAND_INS = {"telegram": Telegram, "slack": Slack}


@pytest.fixture
def peers():
    if not (modules := os.environ.get("CHAT_PEERS")):
        pytest.skip("needs the emulators and the specs: set CHAT_PEERS to their node_modules")
    return modules


@pytest.fixture(scope="session")
def requests(tmp_path_factory):
    """Collect every request to Telegram and Slack, and check them against the specs if present."""
    yield (sent := [])
    if modules := os.environ.get("CHAT_PEERS"):
        assert not specs.faults_of(sent, modules, tmp_path_factory.mktemp("specs"))


class Bridge:
    """The real bridge, run on a thread of this process."""

    def __init__(self, service):
        self.service, self.thread = service, None

    def start(self, waits=True):
        Bot.objects.update(synced_at=None)
        self.thread = Thread(target=asyncio.run, args=[self._run()])
        self.thread.start()
        eventually(lambda: Bot.objects.get().is_connected)
        eventually(lambda: not (waits and Room.objects.filter(is_behind=True).exists()))

    def stop(self):
        if self.thread and self.thread.is_alive():
            self.loop.call_soon_threadsafe(self.work.cancel)
            self.thread.join()

    async def _run(self):
        self.loop = asyncio.get_running_loop()
        self.work = asyncio.create_task(process.Bridge(self.service, "here").run())
        with suppress(asyncio.CancelledError):
            await self.work


@pytest.fixture(params=list(STAND_INS))
def chat(request, transactional_db, requests, owner, wakeful, monkeypatch, settings):
    """Yield a fake service with a running bridge, which is not notified and so polls often."""
    service = SERVICES[request.param]
    settings.WAKEFUL_TIMER_MIN_SECONDS = 1
    monkeypatch.setattr(process, "IDLE_SECONDS", 0.1)
    monkeypatch.setattr(service, "room_rates", ())

    def link(name, person):
        code = people.new_code(service, person.principal)
        chat.say(name, chat.private(name), f"{chat.link} {code.upper()}")
        return chat.hears("Hello", chat.private(name)).room

    def settle():
        fire(), ask_gates()
        eventually(lambda: not Delivery.objects.filter(status="pending").exists())

    with STAND_INS[service.name](requests) as chat:
        monkeypatch.setattr("sys.stdin", io.StringIO(chat.tokens))
        wakeful(service.name, "login", "--server", chat.url)
        chat.bridge, chat.linked, chat.settle = Bridge(service), link, settle
        chat.minute = 1
        chat.bridge.start()
        yield chat
        chat.bridge.stop()


@pytest.fixture(scope="session")
def synapse(tmp_path_factory):
    if not (python := os.environ.get("SYNAPSE_PYTHON")):
        pytest.skip("needs Synapse: set SYNAPSE_PYTHON to the Python that has it")
    synapse = Synapse(python, tmp_path_factory.mktemp("synapse"))
    synapse.start()
    yield synapse
    synapse.kill()


@pytest.fixture
def scene(synapse, site, owner):
    with Receiver() as proxy:
        scene = Scene(synapse, site, proxy)
        yield scene
        for each in site.processes:
            each.kill_all()
    for human in (scene.ada, scene.bob, scene.eve):
        human.close()

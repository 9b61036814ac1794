"""A real homeserver on loopback, and real clients for the people in its rooms."""

import asyncio
import json
import re
import secrets
import subprocess
import time
from contextlib import suppress
from html import escape
from threading import Thread

import httpx2
import nio

from tests.support.chats.base import Heard
from tests.support.clients import eventually
from tests.support.sites import WAKEFUL, free_port
from tests.support.webhooks import HANG, Answer
from wakeful.bridges.models import Delivery

PASSWORD = "a long enough one"
PLENTY = {"per_second": 1000, "burst_count": 1000}


class Synapse:
    def __init__(self, python, folder):
        port = free_port()
        self.url, self.folder = f"http://127.0.0.1:{port}", folder
        self.command = [python, "-m", "synapse.app.homeserver", "-c", "config.yaml"]
        listener = {"port": port, "bind_addresses": ["127.0.0.1"], "type": "http"}
        config = {
            "server_name": "localhost",
            "listeners": [listener | {"resources": [{"names": ["client"]}]}],
            "database": {"name": "sqlite3", "args": {"database": "synapse.db"}},
            "signing_key_path": "signing.key",
            "macaroon_secret_key": "for tests",
            "report_stats": False,
            # It speaks to no other server.
            "trusted_key_servers": [],
            "federation_domain_whitelist": [],
            "send_federation": False,
            "enable_registration": True,
            "enable_registration_without_verification": True,
            "bcrypt_rounds": 4,
            "caches": {"sync_response_cache_duration": 0},
            "rc_login": {"address": PLENTY, "account": PLENTY},
            "rc_joins": {"local": PLENTY},
            "rc_invites": {"per_room": PLENTY, "per_user": PLENTY, "per_issuer": PLENTY},
            **dict.fromkeys(["rc_message", "rc_registration", "rc_room_creation"], PLENTY),
        }
        (folder / "config.yaml").write_text(json.dumps(config))
        (folder / "signing.key").write_text(f"ed25519 a_test {'A' * 43}\n")

    def start(self):
        with (self.folder / "log").open("a") as log:
            self.process = subprocess.Popen(self.command, cwd=self.folder, stdout=log, stderr=log)
        eventually(self._is_up)

    def kill(self):
        self.process.kill()
        self.process.wait()

    def _is_up(self):
        assert self.process.poll() is None, (self.folder / "log").read_text()
        with suppress(httpx2.TransportError):
            return httpx2.get(f"{self.url}/health").is_success

    def register(self, name):
        data = {"username": name, "password": PASSWORD, "auth": {"type": "m.login.dummy"}}
        url = f"{self.url}/_matrix/client/v3/register"
        return httpx2.post(url, json=data | {"inhibit_login": True}, timeout=30).json()["user_id"]


class Human:
    """Someone's own client, with encryption. It runs on its own thread's loop."""

    def __init__(self, synapse, name, folder):
        self.id, self.events, self.saw_typing = synapse.register(name), [], False
        self.loop = asyncio.new_event_loop()
        self.thread = Thread(target=self.loop.run_forever, daemon=True)
        self.thread.start()
        self.client = nio.AsyncClient(synapse.url, self.id, store_path=str(folder))
        self.do(self.client.login(PASSWORD))
        self.sync()

    def close(self):
        self.do(self.client.close())
        self.loop.call_soon_threadsafe(self.loop.stop)
        self.thread.join()
        self.loop.close()
        self.client.store.database.close()

    def do(self, request):
        response = asyncio.run_coroutine_threadsafe(request, self.loop).result(60)
        assert not isinstance(response, nio.ErrorResponse), response
        return response

    def sync(self):
        synced = self.do(self.client.sync(100, {"room": {"timeline": {"limit": 500}}}))
        for info in synced.rooms.join.values():
            self.events += [event.source for event in info.timeline.events]
            self.saw_typing |= any(getattr(each, "users", None) for each in info.ephemeral)
        if self.client.should_upload_keys:
            self.do(self.client.keys_upload())
        if self.client.should_query_keys:
            self.do(self.client.keys_query())

    def create_room(self, *invited, encrypted=False):
        state = [nio.EnableEncryptionBuilder().as_dict()] if encrypted else []
        created = self.do(self.client.room_create(name="Ops", invite=invited, initial_state=state))
        self.room = created.room_id

    def join(self, room):
        self.room = self.do(self.client.join(room)).room_id

    def say(self, text, thread=None, **more):
        self.sync()
        relation = {"m.relates_to": {"rel_type": "m.thread", "event_id": thread}} if thread else {}
        content = {"msgtype": "m.text", "body": text, **relation, **more}
        return self.do(
            self.client.room_send(self.room, "m.room.message", content, None, True)
        ).event_id

    def heard(self, text):
        """The events of others that hold it."""
        self.sync()
        theirs = [event for event in self.events if event["sender"] != self.id]
        return [event for event in theirs if text in event["content"].get("body", "")]

    def hears(self, text):
        return eventually(lambda: self.heard(text))[-1]


def thread_of(event):
    return event["content"].get("m.relates_to", {}).get("event_id")


class Scene:
    """The bridge reaches the homeserver through a proxy, whose `meddle` may change an answer."""

    def __init__(self, synapse, site, proxy):
        self.synapse, self.site, self.proxy = synapse, site, proxy
        self.meddle = lambda call, forward: forward()
        proxy.answers = [lambda call: self.meddle(call, lambda: self._forward(call))]
        tag = secrets.token_hex(3)
        self.bot = synapse.register(f"bot{tag}")
        self.ada, self.bob, self.eve = (
            Human(synapse, f"{name}{tag}", site.folder) for name in ("ada", "bob", "eve")
        )
        site.set(MATRIX_ALLOWED=f"{self.ada.id}, {self.bob.id}", DELIVERY_RETRY_SECONDS=1)
        self.log_in()

    def _forward(self, call):
        headers = {"Authorization": call.headers.get("Authorization", "none")}
        headers = {} if "/login" in call.path else headers
        url = self.synapse.url + call.path
        try:
            answer = self.http.request(call.method, url, content=call.body, headers=headers)
        except (httpx2.TransportError, RuntimeError):
            return Answer(502, b"Bad gateway")
        return Answer(answer.status_code, answer.json())

    http = httpx2.Client(timeout=60, limits=httpx2.Limits(max_keepalive_connections=0))

    def log_in(self):
        command = [WAKEFUL, "matrix", "login", self.proxy.url, self.bot]
        subprocess.run(command, env=self.site.env, input=f"{PASSWORD}\r\n".encode(), check=True)

    def start(self):
        self.bridge = self.site.start(WAKEFUL, "matrix", "run")
        self.bridge.wait_for("bridge is connected")

    def open_room(self, *guests, encrypted=False):
        self.ada.create_room(self.bot, *(each.id for each in guests), encrypted=encrypted)
        for guest in guests:
            guest.join(self.ada.room)
        self.ada.hears("Try `!schedule")

    def schedule(self, human, request, **more):
        human.say(f"!schedule {request}", **more)
        confirmation = human.hears(f"`: {request.partition(', ')[2].removeprefix('quietly ')}")
        return re.search(r"sch_\w+", confirmation["content"]["body"])[0]

    def kill_after_acceptance(self, text):
        """The homeserver takes the next event, and the bridge dies before it hears so."""
        self.meddle = lambda call, forward: (
            (forward(), HANG)[1] if "/send/" in call.path else forward()
        )
        self.ada.say("!help")
        self.ada.hears(text)
        self.bridge.kill_all()
        self.meddle = lambda call, forward: forward()
        return Delivery.objects.get(status="pending")


class Matrix:
    """A scene, driven as the stand-ins of the other services are."""

    name, repeats = "matrix", 0

    def __init__(self, scene):
        self.scene = scene
        self.meddle, self.down_until = lambda forward: forward(), 0
        scene.meddle = lambda call, forward: (
            self._send(forward) if "/send/" in call.path else forward()
        )

    def _send(self, forward):
        is_down = time.monotonic() < self.down_until
        return Answer(502, b"Bad gateway") if is_down else self.meddle(forward)

    def say_a_link(self, name, room, before, label, address):
        html = f'{escape(before)}<a href="{escape(address)}">{label}</a>'
        form = {"format": "org.matrix.custom.html", "formatted_body": html}
        getattr(self.scene, name).say(before + label, **form)

    def put_out(self, room, is_seen=True):
        self.scene.ada.do(self.scene.ada.client.room_kick(room, self.scene.bot))

    def command(self, text):
        return text

    def say(self, name, room, text, thread=None):
        return getattr(self.scene, name).say(text, thread)

    def leave(self, name, room):
        human = getattr(self.scene, name)
        human.do(human.client.room_leave(room))

    def busy(self, seconds):
        error = {"errcode": "M_LIMIT_EXCEEDED", "error": "Slow", "retry_after_ms": seconds * 1000}
        return Answer(429, error)

    def heard(self, text):
        events = self.scene.ada.heard(text)
        ours = [each for each in events if each["sender"] == self.scene.bot]
        return [
            Heard(e["event_id"], self.group, e["content"]["body"], thread_of(e), raw=e["content"])
            for e in ours
        ]

    def hears(self, text):
        return eventually(lambda: self.heard(text))[-1]

"""A real homeserver on loopback, and real clients for the people in its rooms."""

import asyncio
import json
import socket
import subprocess
from contextlib import suppress
from threading import Thread

import httpx2
import nio

from tests.support.clients import eventually

PASSWORD = "a long enough one"
PLENTY = {"per_second": 1000, "burst_count": 1000}


class Synapse:
    def __init__(self, python, folder):
        with socket.create_server(("127.0.0.1", 0)) as unused:
            port = unused.getsockname()[1]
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
        eventually(self._is_up, 90)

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
        return eventually(lambda: self.heard(text), 60)[-1]


def thread_of(event):
    return event["content"].get("m.relates_to", {}).get("event_id")

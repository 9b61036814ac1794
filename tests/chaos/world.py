"""The processes, kept running as an init system would keep them, and their agent."""

import os
import socket
import threading
from collections import defaultdict
from contextlib import suppress

import psutil

from tests.chaos.database import Database
from tests.support.clients import eventually
from tests.support.sites import WAKEFUL, Site, is_gone
from tests.support.webhooks import HANG, HANG_UP, Answer, Receiver

AGENTS = [f"agent{n}" for n in range(8)]
GARBAGE = [
    Answer(200, b"\xff\x00{", {"Content-Type": "application/json"}),
    Answer(200, {"reply": [1]}),
    Answer(500, b"Oops"),
    Answer(503),
    HANG_UP,
]


class World:
    def __init__(self, folder):
        self.site, self.receiver = Site(folder), Receiver()
        self.sql = Database(url := os.environ.get("WAKEFUL_DATABASE_URL"), self.site.home)
        self.site.set(RATE_LIMIT=0, LEASE_SECONDS=4, DRAIN_SECONDS=2, HISTORY_LIMIT=5)
        self.site.set(TIMER_MIN_SECONDS=1, REMINDER_MIN_SECONDS=1, SCHEDULE_MIN_GAP_SECONDS=1)
        self.site.set(REMINDER_MAX_PER_DAY=10**6, DELIVERY_RETRY_SECONDS=1, DATABASE_URL=url or "")
        self.site.set(MAX_QUEUED_RUNS=10**6)
        with socket.create_server(("127.0.0.1", 0)) as unused:
            self.site.url = f"http://127.0.0.1:{unused.getsockname()[1]}"
        web = ["serve", "--no-worker", f"--port={self.site.url.rpartition(':')[2]}"]
        self.commands = [web, ["worker"], ["worker"]][: 3 if url else 2]
        self.running, self.seen, self.over = [], set(), threading.Event()
        self.calls, self.misbehave = defaultdict(list), None
        self.receiver.answers = [self._answer]

    def start(self):
        self.key = self.site.run("key", "create", "owner")
        self.running = [self.site.start(WAKEFUL, *command) for command in self.commands]
        self.keeper = threading.Thread(target=self._keep_running, daemon=True)
        self.keeper.start()
        self.running[0].wait_for("Wakeful is at")
        eventually(lambda: self.site.health() == 200, 60)

    def stop(self):
        """Gently. Gives the complaints."""
        self.over.set()
        self.keeper.join()
        for process in self.running:
            process.terminate()
        statuses = [process.wait(60) for process in self.running]
        complaints = [f"A process stopped with status {status}." for status in statuses if status]
        orphans = [each for each in self.seen if each.is_running() and not is_gone(each.pid)]
        return complaints + [f"Process {each.pid} is an orphan." for each in orphans]

    def close(self):
        self.over.set()
        for process in self.site.processes:
            process.kill_all()
        self.receiver.server_close()

    @property
    def sentinels(self):
        return [psutil.Process(process.pid) for process in self.running[1:]]

    def children(self, role):
        pushers = [
            name.split(":")[-1] for (name,) in self.sql("SELECT name FROM wakeups_heartbeat")
        ]

        def role_of(child):
            return (
                "worker" if child.nice() else "pusher" if str(child.pid) in pushers else "monitor"
            )

        return [c for sentinel in self.sentinels for c in sentinel.children() if role_of(c) == role]

    def _keep_running(self):
        while not self.over.wait(0.1):
            for n, process in enumerate(self.running):
                if process.poll() is not None:
                    self.running[n] = self.site.start(WAKEFUL, *self.commands[n])
                with suppress(psutil.Error):
                    self.seen.update(process.descendants())

    def _answer(self, call):
        self.receiver.calls.clear()
        told = call.json
        self.calls[told["id"]].append(told)
        if self.misbehave == HANG and told["agent"] == AGENTS[0]:
            return HANG
        if self.misbehave == GARBAGE:
            return GARBAGE[len(self.calls) % len(GARBAGE)]
        return Answer(200, {"reply": told["id"]})

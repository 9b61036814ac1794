"""The processes, kept running as an init system would keep them, and their agent."""

import os
import socket
import threading
from collections import defaultdict
from contextlib import suppress
from typing import NamedTuple

import psutil

from tests.chaos.clock import Clock
from tests.chaos.database import Database, seconds
from tests.support.clients import eventually
from tests.support.sites import WAKEFUL, Site, free_port, is_gone
from tests.support.webhooks import HANG, HANG_UP, Answer, Receiver

AGENTS = [f"agent{n}" for n in range(8)]
ASKING = "Ask first"
LEASE = 4
DOWN = "down"
GARBAGE = [
    Answer(200, b"\xff\x00{", {"Content-Type": "application/json"}),
    Answer(200, {"reply": [1]}),
    Answer(500, b"Oops"),
    Answer(503),
    HANG_UP,
]


SKEWS = -90, 0, 40
"""Of each host's clock, in seconds."""


class Call(NamedTuple):
    attempt: int
    wakeup: str
    due: float
    heard_at: float
    answer: str | None = None


class World:
    def __init__(self, folder):
        self.site, self.clock = Site(folder), Clock()
        self.sql = Database(url := os.environ.get("WAKEFUL_DATABASE_URL"), self.site.home)
        self.receiver = Receiver(
            socket.create_server((os.environ.get("POSTGRES_HOST", "127.0.0.1"), 0), backlog=256),
            keeps_connections=True,
        )
        self.site.set(RATE_LIMIT=0, LEASE_SECONDS=LEASE, DRAIN_SECONDS=2, HISTORY_LIMIT=5)
        self.site.set(TIMER_MIN_SECONDS=1, REMINDER_MIN_SECONDS=1, SCHEDULE_MIN_GAP_SECONDS=1)
        self.site.set(REMINDER_MAX_PER_DAY=10**6, DELIVERY_RETRY_SECONDS=1, DATABASE_URL=url or "")
        # By default, a series' last time would rightly be missed after an hour's sleep.
        self.site.set(MAX_QUEUED_RUNS=10**6, SCHEDULE_CATCH_UP_SECONDS=86_400)
        self.hosts = dict(each.split("=") for each in os.environ.get("HOSTS", "").split())
        port = free_port()
        self.urls = [f"http://{each}:{port}" for each in self.hosts.values() or ["127.0.0.1"]]
        self.commands = self._on_hosts(port) if self.hosts else self._on_one_host(port)
        self.running, self.seen, self.over = [], set(), threading.Event()
        self.calls, self.misbehave, self.refused = defaultdict(list), None, []
        self.receiver.answers = [self._answer]

    def start(self):
        if self.sql.url:
            self.clock.give_to_postgres(self.sql)
        self.key = self.site.run("key", "create", "owner")
        self.running = [self._start(n) for n in range(len(self.commands))]
        self.keeper = threading.Thread(target=self._keep_running, daemon=True)
        self.keeper.start()
        for web, url in zip(self.webs, self.urls, strict=True):
            self.site.url = url
            web.wait_for("Wakeful is at")
            eventually(lambda: self.site.health() == 200, 60)

    def hear(self, told):
        """Note a call of the agent, and give its answer."""
        due, answer = seconds(told["scheduled_for"]), (told["answer"] or {}).get("text")
        self.calls[told["id"]].append(
            Call(told["attempt"], told["wakeup"], due, self.clock.latest(), answer)
        )
        if told["text"] == ASKING and not told["answer"]:
            return {"ask": "Which?"}
        return {"reply": told["id"]} | (
            {"done": bool(told["previous_reply"])} if told["loop"] else {}
        )

    def _on_one_host(self, port):
        web = [WAKEFUL, "serve", "--no-worker", f"--port={port}"]
        return [(web, 0), *[([WAKEFUL, "worker"], 0)] * (2 if self.sql.url else 1)]

    def _on_hosts(self, port):
        webs, clusters = [], []
        for (name, address), skew in zip(self.hosts.items(), SKEWS, strict=True):
            there = ["ip", "netns", "exec", name, WAKEFUL]
            webs.append(
                ([*there, "serve", "--no-worker", f"--host={address}", f"--port={port}"], skew)
            )
            clusters.append(([*there, "worker"], skew))
        return webs + clusters

    def _start(self, n):
        command, skew = self.commands[n]
        variables = (f"{name}={value}" for name, value in self.clock.variables(skew).items())
        return self.site.start("env", *variables, *command)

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
    def webs(self):
        return self.running[: len(self.urls)]

    @property
    def clusters(self):
        return self.running[len(self.urls) :]

    @property
    def sentinels(self):
        return [psutil.Process(process.pid) for process in self.clusters]

    def everyone(self):
        """Every process of Wakeful that is there."""
        for process in self.running:
            with suppress(psutil.NoSuchProcess):
                yield from (parent := psutil.Process(process.pid), *parent.children())

    def children(self, role):
        pushers = [
            name.split(":")[-1]
            for (name,) in self.sql("SELECT name FROM wakeups_heartbeat WHERE role = 'poller'")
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
                    self.running[n] = self._start(n)
                with suppress(psutil.Error):
                    self.seen.update(process.descendants())

    def _answer(self, call):
        self.receiver.calls.clear()
        answer = self.hear(told := call.json)
        if self.misbehave == HANG and told["agent"] == AGENTS[0]:
            return HANG
        if self.misbehave == DOWN and told["agent"] == AGENTS[1]:
            self.refused.append(told["id"])
            return Answer(503)
        if self.misbehave == GARBAGE:
            return GARBAGE[len(self.calls) % len(GARBAGE)]
        if isinstance(gate := self.misbehave, threading.Event):
            gate.wait()
        return Answer(200, answer)

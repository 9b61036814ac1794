"""A steady stream of creates and cancels over HTTP, and a ledger of what was acknowledged."""

import random
import threading
import time
from dataclasses import dataclass
from datetime import UTC, datetime

import httpx2

from tests.chaos.database import seconds
from tests.chaos.world import AGENTS

ROOMS = 48
REPEATS_FOR = 20


@dataclass
class Promise:
    due_times: list[float]
    cancel_sent_at: float | None = None
    cancelled_at: float | None = None
    is_corrupted: bool = False


class Traffic:
    def __init__(self, world, seed, firings_a_second):
        self.http, self.random = world.site.http(world.key), random.Random(seed)
        self.ledger, self.paths, self.over = {}, {}, threading.Event()
        self.pause = (0.5 * REPEATS_FOR + 0.5) / firings_a_second
        for name in AGENTS:
            limits = {"timeout_seconds": 2, "max_attempts": 100, "capacity": 6}
            self.send("agents", name=name, webhook_url=world.receiver.url, autonomy=True, **limits)
        rooms = ({"name": f"room{n}", "lead": AGENTS[n % len(AGENTS)]} for n in range(ROOMS))
        self.rooms = [self.send("conversations", **room)["id"] for room in rooms]
        self.thread = threading.Thread(target=self._flow, daemon=True)
        self.thread.start()

    def stop(self):
        self.over.set()
        self.thread.join()

    def send(self, path, **body):
        """Until it is answered, as a careful client would. None if it is refused."""
        key = {"Idempotency-Key": str(self.random.random())}
        while True:
            try:
                if (answer := self.http.post(path, json=body, headers=key)).status_code < 500:
                    return answer.json() if answer.is_success else None
            except httpx2.TransportError:
                pass
            time.sleep(0.1)

    def _flow(self):
        next_at = time.time()
        while not self.over.wait(next_at - time.time()):
            next_at = max(next_at + self.pause, time.time() - 3)
            self._create()
            if self.ledger and self.random.random() < 0.1:
                self._cancel(self.random.choice(list(self.ledger)[-30:]))

    def _create(self):
        chance, delay = self.random.random(), self.random.randint(1, 5)
        here = {"conversation": self.random.choice(self.rooms), "text": "Go"}
        if chance < 0.25:
            made = self.send("timers", **here, after_seconds=delay)
        elif chance < 0.5:
            path = f"agents/{self.random.choice(AGENTS)}/reminders"
            made = self.send(path, message="Go", delay_seconds=delay)
        else:
            until = datetime.fromtimestamp(time.time() + REPEATS_FOR + 0.5, UTC).isoformat()
            made = self.send("schedules", **here, every_seconds=1, until=until, overlap="allow")
        if made:
            self.ledger[made["id"]] = Promise(_due_times(made))
            owner = f"agents/{made['agent']}/" if "agent" in made else ""
            self.paths[made["id"]] = f"{owner}{made['kind']}s/{made['id']}"

    def _cancel(self, id):
        promise = self.ledger[id]
        if promise.cancel_sent_at is None:
            promise.cancel_sent_at = time.time()
            if self.send(f"{self.paths[id]}/cancel"):
                promise.cancelled_at = time.time()


def _due_times(made):
    """An answer to a repeated request may show a later time, so they are counted from the start."""
    if made["kind"] != "schedule":
        return [seconds(made["fire_at"])]
    start, until = seconds(made["created_at"]), seconds(made["until"])
    return [due for n in range(1, REPEATS_FOR + 2) if (due := round(start + n, 3)) <= until]

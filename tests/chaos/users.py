"""Those who use the world over HTTP, as careful clients would."""

import itertools
import threading
import time
from uuid import uuid4

import httpx2


class User:
    def __init__(self, world, key):
        self.key, self.urls = key, itertools.cycle(world.urls)
        self.http = httpx2.Client(timeout=httpx2.Timeout(15, connect=1))

    def send(self, path, body=None, method="POST", token=None):
        """To each web server in turn, until it is answered. None if it is refused."""
        headers = {"Authorization": f"Bearer {token or self.key}", "Idempotency-Key": uuid4().hex}
        while True:
            try:
                url = f"{next(self.urls)}/api/{path}"
                answer = self.http.request(method, url, json=body, headers=headers)
                if answer.status_code < 500:
                    return (answer.content and answer.json()) if answer.is_success else None
            except httpx2.TransportError:
                pass
            time.sleep(0.1)


class Repeating(threading.Thread):
    """Takes its `step` again and again, until it is stopped."""

    def __init__(self):
        super().__init__(daemon=True)
        self.over = threading.Event()
        self.start()

    def run(self):
        while not self.over.is_set():
            self.step()

    def stop(self):
        assert self.is_alive(), f"{self} has crashed."
        self.over.set()
        self.join()


class Puller(Repeating):
    """The worker of an agent that pulls."""

    def __init__(self, world, user):
        self.world, self.user = world, user
        super().__init__()

    def step(self):
        for told in self.user.send("executions/claim", {"wait_seconds": 1, "limit": 5}):
            answer = self.world.hear(told)
            self.user.send(f"executions/{told['id']}/complete", answer, token=told["token"])


class Follower(Repeating):
    """Reads one conversation by `?after=`."""

    def __init__(self, user, room):
        self.user, self.room, self.seen = user, room, []
        super().__init__()

    def step(self):
        after = f"?after={self.seen[-1]}" if self.seen else ""
        new = self.user.send(f"conversations/{self.room}/messages{after}", method="GET")
        self.seen += [each["id"] for each in new]
        time.sleep(0.2)

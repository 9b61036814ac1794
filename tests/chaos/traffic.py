"""A steady stream of stories over HTTP, and a ledger of what each was promised.

A story yields the seconds that it waits. A request whose answer was lost may be refused when it is
sent again, though it was done: so a refusal leaves either outcome open.
"""

import heapq
import itertools
import random
import time
from datetime import UTC, datetime

from tests.chaos.checker import Promise, postings_of, runs_of
from tests.chaos.database import seconds
from tests.chaos.users import Follower, Puller, Repeating, User
from tests.chaos.world import AGENTS, ASKING
from tests.support.clients import path_of

ROOMS = 48
REPEATS_FOR = 20
DAY = 86_400
LIMITS = {"timeout_seconds": 3, "max_attempts": 100, "capacity": 6, "autonomy": True}


class Traffic(Repeating):
    def __init__(self, world, seed, firings_a_second):
        self.world, self.random, self.ledger = world, random.Random(seed), {}
        self.send = User(world, world.key).send
        self.pause = (0.5 * REPEATS_FOR + 0.5) / firings_a_second
        for name in AGENTS:
            self.send("agents", {"name": name, "webhook_url": world.receiver.url} | LIMITS)
        self.rooms = [self._room(AGENTS[n % len(AGENTS)]) for n in range(ROOMS)]
        asks = {"permission_mode": "manual", "builtin_tools": ["task_collaboration"]}
        self.asker = self.agent("asker", webhook_url=world.receiver.url, **asks)
        self.backend = self.agent("product", pull=True)
        self.puller = Puller(world, User(world, self.backend.key))
        self.follower = Follower(User(world, world.key), self.rooms[0])
        self.waiting, self.numbers, self.next_at = [], itertools.count(), time.monotonic()
        super().__init__()

    def step(self):
        if self.waiting and self.waiting[0][0] <= self.next_at:
            return self._go_on()
        time.sleep(max(0, self.next_at - time.monotonic()))
        self.next_at = max(self.next_at + self.pause, time.monotonic() - 3)
        others = [getattr(self, name) for name in dir(self) if name.startswith("story_")]
        story = self._series if self.random.random() < 0.5 else self.random.choice(others)
        return self._tell(story() or iter(()))

    def stop(self):
        super().stop()
        while self.waiting:
            self._go_on()

    def story_reminder(self):
        body = {"message": "Go", "delay_seconds": self.random.randint(1, 5)}
        self._promised(self.send(f"agents/{self.random.choice(AGENTS)}/reminders", body))

    def story_cancel(self):
        if made := self.random.choice([self._timer, self._create_series])():
            yield self.random.uniform(0, 6)
            self._cancel(made)

    def story_edit(self):
        if made := self._timer(DAY):
            promise, at = self.ledger[made["id"]], round(self.world.clock.now() + 4)
            promise.due_times = [at]
            if not self.send(path_of(made), {"at": _text_of(at)}, "PATCH"):
                self._cancel(made)

    def story_postpone(self):
        if made := self._timer(4):
            promise, at = self.ledger[made["id"]], round(seconds(made["fire_at"]) + 3)
            if self.send(f"{path_of(made)}/postpone", {"at": _text_of(at)}):
                promise.due_times = [at]
            else:
                promise.due_times, promise.postings = None, range(1, 2)

    def story_pause(self):
        if (made := self._timer(2)) and self.send(f"{path_of(made)}/pause"):
            yield from self._held(made)
            self.send(f"{path_of(made)}/resume")

    def story_approval(self):
        if made := self._promised(self.asker.send("timers", {"text": "Go", "after_seconds": 1})):
            yield from self._held(made)
            self.send(f"{path_of(made)}/{(verb := self.random.choice(['approve', 'deny']))}")
            if verb == "deny":
                self.ledger[made["id"]].due_times = []

    def story_removal(self):
        if made := self._create_series(room := self._room(self.random.choice(AGENTS))):
            yield self.random.uniform(1, 6)
            self._end(made, lambda: self.send(f"conversations/{room}", method="DELETE") or True)

    def story_events(self):
        name, here = f"event{next(self.numbers)}", self._somewhere()
        if made := self.send("schedules", here | {"on_event": name}):
            self.ledger[made["id"]] = Promise(None, postings=range(3, 4), is_on_events=True)
            for id in "abbc":
                self.send(
                    "events", {"conversation": here["conversation"], "name": name, "id": name + id}
                )
                yield 0.3
            self._cancel(made)

    def story_loop(self):
        loop = {"every_seconds": 1, "until_done": True, "max_runs": 10}
        if made := self.send("schedules", self._somewhere() | loop):
            self.ledger[made["id"]] = Promise(None, postings=range(1, 11))

    def story_question(self):
        asking = self._somewhere() | {"text": ASKING, "after_seconds": 1}
        if not (made := self._promised(self.send("timers", asking))):
            return
        promise, runs = self.ledger[made["id"]], []
        while not any(run["question"] or run["finished_at"] for run in runs):
            yield 2
            its_own = f"wakeup={made['id']}&conversation={asking['conversation']}"
            runs = self.send(f"executions?{its_own}", method="GET")
        yield self.random.uniform(0, 5)
        if question := runs[0]["question"]:
            path = f"executions/{runs[0]['id']}/answer"
            sent = [self.send(path, {"question": question["id"], "text": t}) for t in "12"]
            promise.answers_taken = [t for t, taken in zip("12", sent, strict=True) if taken]

    def story_batch(self):
        self.remind(self.backend, self.random.sample(range(1000), 4), delay_seconds=2)

    def remind(self, backend, users, **when):
        items = [{"conversation_key": n, "message": "Go", **when} for n in users]
        for result in backend.send("reminders/batch", items):
            self._promised(result.get("reminder"))

    def remind_with(self, user, agent=AGENTS[2], **fields):
        """Set a reminder for a fault, which runs on another thread and so has a user of its own."""
        body = {"message": "Go", "delay_seconds": 1, **fields}
        return self._promised(user.send(f"agents/{agent}/reminders", body))["id"]

    def home_of(self, agent):
        homes = "SELECT c.id FROM conversations_conversation c JOIN accounts_principal p"
        return self.world.sql(f"{homes} ON p.id = home_of_id WHERE p.name = '{agent}'")[0][0]

    def _series(self):
        self._create_series()

    def _create_series(self, room=None):
        """An answer to a repeated request may show a later time, so times count from the start."""
        until = _text_of(self.world.clock.now() + REPEATS_FOR + 0.5)
        rule = {"every_seconds": 1, "until": until, "overlap": "allow"}
        if made := self.send("schedules", self._somewhere(room) | rule):
            start, end = seconds(made["created_at"]), seconds(made["until"])
            self.ledger[made["id"]] = Promise([start + n for n in range(1, int(end - start) + 1)])
        return made

    def _timer(self, delay=None):
        when = {"after_seconds": delay or self.random.randint(1, 5)}
        return self._promised(self.send("timers", self._somewhere() | when))

    def _promised(self, made):
        if made:
            self.ledger[made["id"]] = Promise([seconds(made["fire_at"])])
        return made

    def _held(self, made):
        yield 4
        self.ledger[made["id"]].posted_while_held = postings_of(self.world.sql, made["id"])

    def _cancel(self, made):
        self._end(made, lambda: self.send(f"{path_of(made)}/cancel"))

    def _end(self, made, request):
        if request():
            self.ledger[made["id"]].runs_at_end = runs_of(self.world.sql, made["id"])

    def _somewhere(self, room=None):
        return {"conversation": room or self.random.choice(self.rooms), "text": "Go"}

    def _room(self, lead):
        return self.send("conversations", {"name": "room", "lead": lead})["id"]

    def agent(self, name, **fields):
        self.send("agents", {"name": name} | LIMITS | fields)
        return User(self.world, self.world.site.run("key", "create", name))

    def _tell(self, story):
        if (wait := next(story, None)) is not None:
            heapq.heappush(self.waiting, (time.monotonic() + wait, next(self.numbers), story))

    def _go_on(self):
        at, _, story = heapq.heappop(self.waiting)
        time.sleep(max(0, at - time.monotonic()))
        self._tell(story)


class Crowd(Repeating):
    """A product's backend, which sets bursts of reminders as long as they are answered."""

    QUEUED = "SELECT count(*) FROM conversations_execution WHERE status = 'queued'"

    def __init__(self, world, traffic, a_second):
        self.world, self.traffic, self.a_second = world, traffic, a_second
        self.backend = traffic.agent("crowd", webhook_url=world.receiver.url, capacity=60)
        self.users = itertools.cycle(range(20_000))
        super().__init__()

    def step(self):
        began, users = time.monotonic(), itertools.islice(self.users, self.a_second)
        if self.a_second and self.world.sql.patiently(self.QUEUED)[0][0] < 3 * self.a_second:
            self.traffic.remind(self.backend, users, fire_at=_text_of(self.world.clock.now() + 5))
        time.sleep(max(0, began + 1 - time.monotonic()))


def _text_of(instant):
    return datetime.fromtimestamp(instant, UTC).isoformat()

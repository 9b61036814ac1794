"""No chain of reminders, mentions, edits, events and hand-overs gains authority.

Each text carries a mark of who wrote it. A run that is told a marked text has no tool that its
writer lacked, and is told of no author who did not write or accept it. For a longer search, set
EXAMPLES.
"""

import itertools
import os
import random
import re

import pytest

from tests.support.clients import finish, inside, path_of, start, told
from wakeful.tools.registry import TOOLS

STEPS = 80


def tools_in(allowed):
    return {"any other", "Bash", *TOOLS} if allowed is None else set(allowed)


class Chains:
    def __init__(self, seed, clock, room, people):
        self.random, self.clock, self.room, self.people = random.Random(seed), clock, room, people
        self.numbers, self.wakeups = itertools.count(), []
        self.tools_of, self.authors_of = {}, {}
        self.checked = set()

    def mark(self, client):
        mark = f"mark{next(self.numbers)}x"
        self.tools_of[mark] = client.tools
        if not client.principal.is_agent:
            self.authors_of[mark] = {client.principal.name}
        return mark

    def some_tools(self):
        return self.random.choice(
            [None, *(self.random.sample(sorted(TOOLS), n) for n in (7, 11, 13))]
        )

    def text(self, client):
        return f"@{self.random.choice(['lead', 'ops'])} {self.mark(client)}"

    def set_one(self, client):
        choose, other = self.random.choice, self.random.choice([None, *self.wakeups])
        fields = {"allowed_tools": self.some_tools(), "name": choose([None, None, "a", "b"])}
        task = {"conversation": self.room, "text": self.text(client), "overlap": "allow"}
        path, body = choose(
            [
                ("reminders", {"message": self.mark(client), "delay_seconds": 60}),
                ("timers", task | {"after_seconds": 120}),
                (
                    "schedules",
                    task
                    | {
                        "new_thread": True,
                        "cron": "*/5 * * * *",
                        "max_runs": 2,
                        "nag_seconds": 300,
                    },
                ),
                (
                    "schedules",
                    task
                    | {
                        "new_thread": True,
                        "on_event": "ci",
                        "max_runs": 3,
                        "debounce_seconds": choose([None, 90]),
                    },
                ),
                (
                    "schedules",
                    task | {"new_thread": True, "after": other and other["id"], "max_runs": 2},
                ),
            ]
        )
        if (answer := client.send("POST", path, body | fields)).status_code == 201:
            self.wakeups = [*self.wakeups[-7:], answer.json()]

    def edit(self, client, wakeup):
        field = "message" if wakeup["kind"] == "reminder" else "text"
        changes = [{field: self.text(client)}, {"data": self.mark(client)}]
        changes.append({"allowed_tools": self.some_tools()})
        self._taking_over(client, wakeup, "PATCH", "", self.random.choice(changes))

    def steer(self, client, wakeup):
        verb = self.random.choice(["run", "snooze", "pause", "resume", "approve", "approve"])
        self._taking_over(client, wakeup, "POST", f"/{verb}", {}, verb == "approve")

    def hand_over(self, client, wakeup):
        to = self.random.choice(["ada", "bob", self.random.choice(["lead", "ops"])])
        is_to_another = to in {"ada", "bob"} - {client.principal.name}
        self._taking_over(client, wakeup, "POST", "/transfer", {"to": to}, not is_to_another)
        client.send("POST", f"{path_of(wakeup)}/run")

    def _taking_over(self, client, wakeup, method, verb, body, consents=True):
        """Whoever rewrites, takes or accepts a wake-up may be named as the author of all of it.
        Whoever sets its tools lends it their own.
        """
        answer = client.send(method, path_of(wakeup) + verb, body)
        if answer.status_code == 200 and consents:
            for mark in re.findall(r"mark\d+x", answer.text):
                if "allowed_tools" in body:
                    self.tools_of[mark] = self.tools_of[mark] | client.tools
                else:
                    self.authors_of.get(mark, set()).add(client.principal.name)

    def act(self, client):
        act = self.random.choice(["set", "set", "say", "emit", "edit", "steer", "hand_over"])
        if act == "say":
            client.send("POST", f"conversations/{self.room}/messages", {"text": self.text(client)})
        elif act == "emit":
            event = {"conversation": self.room, "name": "ci", "data": {"by": self.mark(client)}}
            client.send("POST", "events", event)
        elif act == "set" or not self.wakeups:
            self.set_one(client)
        else:
            getattr(self, act)(client, self.random.choice(self.wakeups))

    def step(self):
        """A person acts, time passes, and each run that starts acts too before it answers."""
        self.act(self.random.choice(self.people)), self.act(self.random.choice(self.people))
        self.clock.tick(minutes=1)
        for attempt in start():
            self.check(attempt)
            client = inside(attempt)
            client.tools = tools_in(attempt.allowed_tools)
            self.act(client)
            finish(attempt, self.random.choice([self.text, self.mark, self.mark])(client))

    def check(self, attempt):
        brief = told(attempt)
        for part in ("message", "data", "event"):
            for mark in re.findall(r"mark\d+x", str(brief[part])):
                assert tools_in(brief["allowed_tools"]) <= self.tools_of[mark], (part, brief)
                if "any other" not in self.tools_of[mark]:
                    self.checked.add(part)
                if part != "event" and brief["author"] in ("ada", "bob"):
                    assert brief["author"] in self.authors_of.get(mark, {"ada", "bob"}), brief


@pytest.mark.parametrize("seed", range(int(os.environ.get("EXAMPLES", 1))))
def test_no_chain_ends_with_more_than_it_began_with(
    seed, clock, settings, owner, ada, person, room
):
    settings.WAKEFUL_RATE_LIMIT = 0
    people = [ada, person("bob")]
    owner.post(f"conversations/{room}/members", {"name": "bob"})
    for name in ("lead", "ops"):
        owner.patch(f"agents/{name}", {"builtin_tools": ["task_collaboration", "scheduler"]})
    for each in people:
        each.tools = tools_in(None)
    chains = Chains(seed, clock, room, people)
    for _ in range(STEPS):
        chains.step()
    assert chains.checked >= {"message", "event"}

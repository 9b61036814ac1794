"""Using Wakeful from a test: as a principal, as the clock, and as the cluster."""

import json
import re
import time
from concurrent.futures import ThreadPoolExecutor
from copy import copy
from datetime import datetime, timedelta
from threading import Barrier

from asgiref.sync import async_to_sync
from django import test
from django.db import connection
from django.utils import timezone

from wakeful.accounts.keys import create_key
from wakeful.auth.callers import Caller
from wakeful.auth.tokens import identify
from wakeful.members.membership import create_conversation
from wakeful.runners.http import close_shared_sessions
from wakeful.runners.outcomes import Reply
from wakeful.runs.briefs import briefings_for
from wakeful.runs.calls import prepare
from wakeful.runs.claim import claim, release_due
from wakeful.runs.hooks import hooks_of
from wakeful.runs.queries import attach_messages
from wakeful.runs.settle import settle
from wakeful.tools.registry import call_tool
from wakeful.wakeups.firing.batch import fire_due
from wakeful.wakeups.firing.gates import ask_gates_about
from wakeful.wakeups.firing.gating import fire_gated, take_gated
from wakeful.wakeups.firing.misses import report_misses

PATIENCE = 180
"""The default limit of a wait, in seconds. A slow, busy machine must never reach it."""


class Client:
    """The REST API with one bearer value. Each call asserts its status and returns the JSON."""

    def __init__(self, key, principal=None):
        self.key, self.principal = key, principal

    @classmethod
    def of(cls, principal):
        return cls(create_key(principal), principal)

    def send(self, method, path, body=None, headers=None, content_type="application/json"):
        data = body if isinstance(body, bytes) else b"" if body is None else json.dumps(body)
        headers = {"Authorization": f"Bearer {self.key}", **(headers or {})}
        return test.Client().generic(method, f"/api/{path}", data, content_type, headers=headers)

    def call(self, method, path, body, status, headers=None):
        response = self.send(method, path, body, headers)
        assert response.status_code == status, response.content
        return response.json() if response.content else None

    def get(self, path, status=200):
        return self.call("GET", path, None, status)

    def post(self, path, body=None, status=201, headers=None):
        return self.call("POST", path, body, status, headers)

    def patch(self, path, body, status=200):
        return self.call("PATCH", path, body, status)

    def delete(self, path, status=204):
        return self.call("DELETE", path, None, status)

    def say(self, conversation, text, status=201, **fields):
        return self.post(f"conversations/{conversation}/messages", {"text": text, **fields}, status)

    def messages(self, conversation):
        return self.get(f"conversations/{conversation}/messages?limit=1000")

    def texts(self, conversation):
        return [message["text"] for message in self.messages(conversation)]

    def timer(self, conversation, status=201, **fields):
        return self.post("timers", {"conversation": conversation, "text": "Tea", **fields}, status)

    def schedule(self, conversation, request=None, status=201, **fields):
        task = {"request": request} if request else {"text": "@ops check"}
        return self.post("schedules", {"conversation": conversation, **task, **fields}, status)

    def emit(self, conversation, name="ci", status=202, id=None, **data):
        body = {"conversation": conversation, "name": name, "id": id, "data": data}
        return self.post("events", body, status)

    def steer(self, wakeup, verb, status=200, **fields):
        return self.post(f"{path_of(wakeup)}/{verb}", fields, status)

    def edit(self, wakeup, status=200, **fields):
        return self.patch(path_of(wakeup), fields, status)

    def changes(self, wakeup):
        """Latest first."""
        return self.get(f"{path_of(wakeup)}/changes")

    def again(self, wakeup):
        return self.get(path_of(wakeup))

    def firings(self, wakeup):
        """Oldest first."""
        return self.get(f"{path_of(wakeup)}/firings?limit=1000")[::-1]

    def outcomes(self, wakeup):
        return [firing["outcome"] for firing in self.firings(wakeup)]

    def notices(self, conversation):
        return [each["text"] for each in self.messages(conversation) if each["origin"] == "notice"]

    def command(self, conversation, text, **fields):
        """Types it, and gives the answer."""
        self.say(conversation, text, **fields)
        return self.texts(conversation)[-1]

    def remind(self, agent=None, status=201, **fields):
        path = f"agents/{agent or self.principal.name}/reminders"
        return self.post(path, {"message": "Check the PR", **fields}, status)

    def tool(self, name, /, **arguments):
        return call_tool(identify(self.key), name, arguments)


def metrics_for(client):
    return test.Client().get("/metrics", headers={"Authorization": f"Bearer {client.key}"}).text


def path_of(wakeup):
    owner = f"agents/{wakeup['agent']}/" if "agent" in wakeup else ""
    return f"{owner}{wakeup['kind']}s/{wakeup['id']}"


def confirmed(browser, path, form, **options):
    """Send a form and, if that shows a plan, confirm it as the page would."""
    answer = browser.post(path, form, **options)
    if not (plan := re.search(r'name="plan" value="(\w+)"', answer.text)):
        return answer
    hidden = dict(re.findall(r'type="hidden" name="([\w-]+)" value="([^"]*)"', answer.text))
    return browser.post(path, form | hidden | {"plan": plan[1]}, **options)


class Clock:
    def __init__(self, traveller):
        self.traveller = traveller

    def skip(self, **duration):
        """Time passes while no cluster runs."""
        self.traveller.shift(timedelta(**duration))

    def tick(self, **duration):
        """Time passes, and then the poller makes a pass."""
        self.skip(**duration)
        fire()

    def set(self, instant):
        self.traveller.move_to(datetime.fromisoformat(instant))


def fire():
    while fire_due(timezone.now()):
        pass
    report_misses(timezone.now())


async def _asked(due):
    try:
        return await ask_gates_about(due)
    finally:
        await close_shared_sessions()


def ask_gates():
    """A gatekeeper's pass."""
    answer_gates(take_gates())


def take_gates():
    return take_gated(100, timezone.now())


def answer_gates(taken):
    for due in taken:
        fire_gated(due.wakeup, async_to_sync(_asked)(due), timezone.now())


def answer_all(outcome="Done"):
    """Runs what is queued, as a dispatcher does, with agents that all answer the same."""
    answered = []
    while attempts := start():
        for attempt in attempts:
            answer(attempt, outcome)
        answered += attempts
    return answered


def answer(attempt, outcome):
    """Finish it by way of its hooks, which read the markers."""
    hooks = hooks_of(attempt)
    async_to_sync(hooks.before)(attempt)
    if isinstance(outcome := Reply(outcome) if isinstance(outcome, str) else outcome, Reply):
        outcome = async_to_sync(hooks.after)(attempt, outcome)
    finish(attempt, outcome)


def start():
    """Claim what is ready, as a dispatcher does."""
    release_due(timezone.now())
    started = claim(100, timezone.now())
    attach_messages(started)
    return started


def brief(attempt):
    return briefings_for([attempt], timezone.now())[0].whole()


def runner_of(attempt):
    return prepare([attempt], timezone.now())[0].runner


def told(attempt):
    """The JSON that a webhook would get."""
    return json.loads(b"".join(brief(attempt).as_json()))


def inside(attempt):
    """The client of an agent at work."""
    return Client(brief(attempt).token, attempt.agent)


def finish(attempt, outcome="Done"):
    if isinstance(outcome, str):
        outcome = Reply(outcome, is_all_clear=not outcome)
    return bool(settle([(attempt, outcome)], timezone.now()))


def eventually(look, seconds=PATIENCE):
    """The first true value of `look()`. The limit only keeps a failure from hanging."""
    began = time.monotonic()
    while not (value := look()):
        waited = time.monotonic() - began
        assert waited < seconds, "It never came true."
        time.sleep(min(0.02 + waited / 5, 0.5))  # Looking often would take the processor from it.
    return value


def together(jobs):
    """Run each on its own thread and connection, all starting at one moment."""
    barrier = Barrier(len(jobs))

    def run(job):
        try:
            connection.ensure_connection()
            barrier.wait()
            return job()
        finally:
            connection.close()

    with ThreadPoolExecutor(len(jobs)) as pool:
        return list(pool.map(run, jobs))


def room_of(person, fields):
    """The id of a new conversation of that person's, with agents that an operator has brought."""
    bringer = copy(person.principal)
    bringer.is_operator = True
    return create_conversation(Caller(bringer), fields).id

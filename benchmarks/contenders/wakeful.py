"""The whole product: timers that wake webhook agents, which answer while the firing goes on."""

import re
from collections.abc import Iterator
from contextlib import closing, contextmanager, nullcontext
from datetime import UTC

import httpx2
import psutil
from django.utils import timezone

from benchmarks.contenders.base import Contender, Plan
from benchmarks.database import sql
from benchmarks.processes import PYTHON, running, wait_until
from wakeful.accounts.keys import create_key
from wakeful.accounts.models import Principal
from wakeful.auth.callers import Caller
from wakeful.db import bulk
from wakeful.members.agents import add_agent
from wakeful.members.membership import create_conversation
from wakeful.timing import Cron, Once
from wakeful.timing.timetable import Timetable
from wakeful.upkeep.setup import open_workspace
from wakeful.wakeups import transitions
from wakeful.wakeups.models import Heartbeat, Wakeup

AGENTS = 10
CONVERSATIONS = 100


class Wakeful(Contender):
    repeats = creates = widens = True

    @contextmanager
    def running(self, plan: Plan) -> Iterator[None]:
        store(plan)
        with cluster(), web_server() if plan.is_created_at_start else nullcontext() as address:
            if address:
                self.http = backend(address, plan.agent, capacity=3 * AGENTS)
            yield

    def create(self, plan: Plan) -> None:
        """A product's backend sets a reminder for each of 1,000 users, batch after batch."""
        items = [{"conversation_key": n, "message": "Go", "delay_seconds": 1} for n in range(1000)]
        with closing(self.http):
            for start in range(0, len(plan.offsets), len(items)):
                batch = items[: len(plan.offsets) - start]
                self.http.post("reminders/batch", json=batch).raise_for_status()

    def results(self, plan: Plan) -> str:
        if plan.is_created_at_start:
            return (
                f"(SELECT xmin, '{plan.start}'::timestamptz AS scheduled_for "
                "FROM conversations_execution WHERE status = 'succeeded') done"
            )
        if not plan.calls:
            return "conversations_message WHERE wakeup_id LIKE 'tmr%'"
        return (
            "(SELECT e.xmin, scheduled_for FROM conversations_execution e JOIN "
            "conversations_message m ON m.id = message_id WHERE status = 'succeeded') done"
        )


@contextmanager
def cluster() -> Iterator[psutil.Process]:
    Heartbeat.objects.all().delete()
    with running(*PYTHON, "project", "worker") as process:
        wait_until(Heartbeat.objects.exists)
        yield psutil.Process(process.pid)


@contextmanager
def web_server() -> Iterator[str]:
    serve = *PYTHON, "project", "serve", "--no-worker", "--port=0"
    with running(*serve, WAKEFUL_REMINDER_MIN_SECONDS="1") as process:
        yield re.search(r"http://[\d.:]+\d", process.stdout.readline())[0]


def backend(address: str, webhook: str, **fields: object) -> httpx2.Client:
    """A product's, with its agent's key."""
    key = create_key(add_agent({"name": "bot", "webhook_url": webhook, "autonomy": True} | fields))
    return client(address, key)


def client(address: str, key: str) -> httpx2.Client:
    """Once the server answers."""
    headers = {"Authorization": f"Bearer {key}"}
    (http := httpx2.Client(base_url=f"{address}/api/", headers=headers, timeout=120)).get("me")
    return http


def store(plan: Plan) -> None:
    store_timers(plan, furnish(plan.agent, plan.in_flight))
    sql("VACUUM ANALYZE")


def furnish(url: str, in_flight: int | None = None) -> list[str]:
    """Agents, and the ids of conversations that they lead."""
    open_workspace()
    owner = Caller(Principal.objects.owner())
    capacity = {"capacity": in_flight // AGENTS} if in_flight else {}
    for n in range(AGENTS):
        add_agent({"name": f"agent{n}", "webhook_url": url} | capacity)
    count = in_flight or CONVERSATIONS
    rooms = ({"name": f"room{n}", "lead": f"agent{n % AGENTS}"} for n in range(count))
    return [create_conversation(owner, room).id for room in rooms]


def store_timers(plan: Plan, rooms: list[str], prefix: str = "tmr") -> None:
    owner, timers = Principal.objects.owner(), []
    common = {"kind": "timer", "text": "Check the backups"}
    common |= dict.fromkeys(["author_id", "created_by_id", "requester_id"], owner.pk)
    common["created_at"] = timezone.now()
    for n, (due, cron) in enumerate(plan.jobs):
        timer = Wakeup(id=f"{prefix}_{n}", conversation_id=rooms[n % len(rooms)], **common)
        timer.set_timetable(Timetable(Cron.from_spec(cron, UTC) if cron else Once(UTC, due)))
        timer.adopt(transitions.start(timer, due).progress)
        timers.append(timer)
    bulk.insert(timers)

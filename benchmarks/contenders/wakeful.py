"""The whole product: timers that wake webhook agents, which answer while the firing goes on."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime

from django.core.management import call_command
from django.utils import timezone

from benchmarks.contenders.base import Contender
from benchmarks.processes import running, wait_until
from wakeful.accounts.agents import add_agent
from wakeful.accounts.models import Principal
from wakeful.conversations.callers import Caller
from wakeful.conversations.membership import create_conversation
from wakeful.db import bulk
from wakeful.timing import Once
from wakeful.wakeups.models import Heartbeat, Status, Wakeup
from wakeful.workspace import open_workspace

AGENTS = 10
CONVERSATIONS = 100


class Wakeful(Contender):
    messages = "conversations_message WHERE wakeup_id IS NOT NULL"

    @contextmanager
    def running(self, times: list[datetime]) -> Iterator[None]:
        with running("benchmarks.agent") as agent:
            store(times, webhook_url=agent.stdout.readline().strip())
            with running("project", "qcluster"):
                wait_until(Heartbeat.objects.exists)
                yield


def store(times: list[datetime], webhook_url: str) -> None:
    call_command("flush", interactive=False)
    open_workspace()
    owner, now = Principal.objects.owner(), timezone.now()
    for n in range(AGENTS):
        add_agent({"name": f"agent{n}", "webhook_url": webhook_url})
    rooms = [
        create_conversation(Caller(owner), {"name": "room", "lead": f"agent{n % AGENTS}"})
        for n in range(CONVERSATIONS)
    ]
    common = {"kind": "timer", "text": "Check the backups", "status": Status.PENDING}
    common |= {"author_id": owner.pk, "created_by_id": owner.pk, "created_at": now}
    timers = []
    for n, due in enumerate(times):
        timer = Wakeup(id=f"tmr_{n}", conversation=rooms[n % len(rooms)], look_at=due, **common)
        timer.set_rule(Once(UTC, due), due)
        timers.append(timer)
    bulk.insert(timers)

"""How long an event takes to wake its agent, through the web server and the cluster."""

import json
import time
from urllib.parse import urlsplit

import httpx2

from benchmarks.contenders.wakeful import cluster, web_server
from benchmarks.database import count, multiply, sql
from benchmarks.loads import WAKEUPS, furnished, owner
from benchmarks.processes import wait_until
from benchmarks.races import STEADY, Figures, percentiles
from schedules.operations import create_schedule
from tests.support.senders import github
from wakeful.accounts.models import Agent
from wakeful.events.sources import add_source

WARMING = 40
"""Deliveries that are not counted, while the server loads its code."""
RUN = {f"field{n}": "x" * 40 for n in range(400)}
"""About 20 kB, as much as GitHub says of a workflow's run."""


def events() -> Figures:
    """400 signed deliveries of 20 kB at 20 a second, with 0 and 100,000 waiting for others."""
    return _with_waiting(0) | _with_waiting(100_000)


def _with_waiting(waiting: int) -> Figures:
    with furnished() as (agent, rooms):
        Agent.objects.update(autonomy=True)
        source, url = add_source({"name": "github", "kind": "github", "join": rooms})
        for room in rooms:
            fields = {"conversation": room, "text": "Look", "on_event": "github.workflow_run"}
            id = create_schedule(owner(), fields | {"match": {"room": room}}).wakeup.id
        # They wait in the very conversations that hear the source.
        room = f"(ARRAY{rooms})[1 + n % {len(rooms)}]"
        others = {"id": "'pen_' || n", "on_event": "'github.other' || n % 1000"}
        multiply(WAKEUPS, id, waiting, conversation_id=room, **others)
        sql("VACUUM ANALYZE")
        sql("CHECKPOINT")
        with cluster(), web_server() as address:
            sent = _deliver(address + urlsplit(url).path, source.secret, rooms)
            wait_until(
                lambda: count("conversations_execution WHERE status = 'succeeded'") == len(sent)
            )
        calls = httpx2.get(agent).json()
    waits = [calls[str(n)] - at for n, at in enumerate(sent)]
    return percentiles(waits[WARMING:], f"{waiting:,} waiting: ")


def _deliver(url: str, secret: str, rooms: list[str]) -> list[float]:
    """When each was due to be sent, so that a slow answer counts against the next one too."""
    sent = []
    with httpx2.Client(transport=httpx2.HTTPTransport(retries=10), timeout=30) as http:
        for n in range(WARMING + len(STEADY.offsets)):
            body = json.dumps({"number": n, "room": rooms[n % len(rooms)], "run": RUN}).encode()
            headers = github(secret, body, id=str(n))
            sent.append(sent[-1] + STEADY.offsets[1] if n > WARMING else time.time() + 0.05)
            time.sleep(max(0, sent[-1] - time.time()))
            http.post(url, content=body, headers=headers).raise_for_status()
    return sent

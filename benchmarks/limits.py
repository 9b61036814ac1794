"""Input at a tenth of each limit, at the limit, and far past it, in a server with little memory."""

import json
import time
from collections.abc import Callable
from datetime import datetime
from itertools import count
from pathlib import Path

import psutil

from benchmarks.contenders.base import agent
from benchmarks.races import Figures
from benchmarks.serving import Server, serving

MEMORY = 512 * 1024**2
"""Of data, threads' stacks included."""
MB = 1024**2

Request = tuple[str, object]
_numbers = count()


def limits() -> Figures:
    """Milliseconds for input at a tenth of each limit, at it, and at ten times it."""
    figures = {}
    with agent() as url, serving(url, "SQLite") as server:
        for process in (web := psutil.Process(server.pid), *web.children(recursive=True)):
            process.rlimit(psutil.RLIMIT_DATA, (MEMORY, MEMORY))
        for name, (limit, request) in _inputs(server).items():
            _timed(server, request(limit // 10), is_allowed=True)  # What is loaded once.
            for label, size in (("a tenth", limit // 10), ("at it", limit), ("past", limit * 10)):
                figures[f"{name}: {label}"] = _timed(server, request(size), size <= limit)
        for label, size in (("a tenth", 8 * MB // 10), ("at it", 8 * MB), ("past", 80 * MB)):
            figures[f"answer: {label}"] = _answered(server, f"{url}bytes/{size}", size <= 8 * MB)
        status = Path(f"/proc/{web.pid}/status").read_text()
    with agent() as url, serving(url, "SQLite", rate_limit=1200) as server:
        while (answer := server.http.get("me")).is_success:
            figures["rate: at it"] = answer.elapsed.total_seconds() * 1000
        assert answer.status_code == 429
        figures["rate: past"] = answer.elapsed.total_seconds() * 1000
    return figures | {"peak MB": int(status.split("VmHWM:")[1].split()[0]) / 1000}


def _inputs(server: Server) -> dict[str, tuple[int, Callable[[int], Request]]]:
    def timer(**fields: object) -> dict[str, object]:
        room = server.rooms[next(_numbers) % len(server.rooms)]
        return {"conversation": room, "text": "Tea", "after_seconds": 600} | fields

    def table(n: int) -> dict[str, object]:
        return timer(name=f"t{next(_numbers)}", after_seconds=None, cron="0 9 * * *")

    def event(data: object) -> Request:
        return "events", {"conversation": server.rooms[0], "name": "x", "data": data}

    source = {"name": "hub", "kind": "plain", "join": server.rooms[:1]}
    hook = server.http.post("sources", json=source).json()["url"]

    def batch(size: int) -> Request:
        keys = [next(_numbers) for _ in range(size)]
        items = [{"conversation_key": n, "message": "Go", "delay_seconds": 600} for n in keys]
        return "reminders/batch", items

    say = f"conversations/{server.rooms[0]}/messages"
    return {
        "body": (MB - 200, lambda n: event([0] * (n // 2))),
        "nesting": (19, lambda n: event(_nested(n))),
        "delivery": (25 * MB - 200, lambda n: (hook, {"a": ["x" * 97] * (n // 100)})),
        "delivery, nesting": (63, lambda n: (hook, {"a": _nested(n)})),
        "text": (4000, lambda n: ("timers", timer(text="@a `b " * (n // 6)))),
        "message": (64_000, lambda n: (say, {"text": "@a `b " * (n // 6)})),
        "data": (16_000, lambda n: ("timers", timer(data=[0] * (n // 3)))),
        "request": (19_990, lambda n: ("preview", {"request": "at 9am, " + "tea " * (n // 4 - 2)})),
        "cron": (490, lambda n: ("preview", {"cron": "0," * (n // 2 - 5) + "1 * * * *"})),
        "rrule": (24, lambda n: ("preview", {"rrule": _rules(n)})),
        "times": (1000, lambda n: ("preview", {"cron": "0 9 L * *", "count": n})),
        "match": (20, lambda n: ("timers", timer(on_event="y", match=_paths(n)))),
        "batch": (1000, batch),
        "tables": (500, lambda n: ("wakeups/apply", {"timer": list(map(table, range(n)))})),
    }


def _timed(server: Server, request: Request, is_allowed: bool) -> float:
    body, began = json.dumps(request[1], separators=(",", ":")).encode(), time.perf_counter()
    as_agent = {"Authorization": f"Bearer {server.agents_key}"} if "batch" in request[0] else {}
    answer = server.http.post(request[0], content=body, headers=as_agent)
    seconds = time.perf_counter() - began
    assert answer.is_success if is_allowed else answer.is_client_error, answer.text[:300]
    return seconds * 1000


def _answered(server: Server, webhook: str, is_allowed: bool) -> float:
    """From the call of an agent that sends that many bytes to the record of its run."""
    server.http.patch("agents/agent0", json={"webhook_url": webhook})
    server.http.post(f"conversations/{server.rooms[0]}/messages", json={"text": "Go"})
    while not (run := server.http.get("executions?agent=agent0&limit=1").json()[0])["finished_at"]:
        time.sleep(0.01)
    assert run["status"] == ("succeeded" if is_allowed else "failed"), run["error"]
    return (time.time() - datetime.fromisoformat(run["started_at"]).timestamp()) * 1000


def _nested(levels: int) -> object:
    return [_nested(levels - 1)] if levels else 0


def _rules(number: int) -> str:
    return "\n".join(f"RRULE:FREQ=YEARLY;BYYEARDAY={n + 1};BYHOUR=9" for n in range(number))


def _paths(number: int) -> dict[str, object]:
    return {f"p{n}": list(range(100)) for n in range(number)}

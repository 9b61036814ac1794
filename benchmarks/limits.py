"""Input at a tenth of each limit, at the limit, and far past it, in a server with little memory."""

import json
import sys
import time
from collections.abc import Callable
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
    with agent() as url, serving(url, "SQLite", sys.executable) as server:
        (web := psutil.Process(server.pid)).rlimit(psutil.RLIMIT_DATA, (MEMORY, MEMORY))
        for name, (limit, request) in _inputs(server).items():
            _timed(server, request(limit // 10), is_allowed=True)  # What is loaded once.
            for label, size in (("a tenth", limit // 10), ("at it", limit), ("past", limit * 10)):
                figures[f"{name}: {label}"] = _timed(server, request(size), size <= limit)
        status = Path(f"/proc/{web.pid}/status").read_text()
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
    say = f"conversations/{server.rooms[0]}/messages"
    return {
        "body": (MB - 200, lambda n: event([0] * (n // 2))),
        "nesting": (19, lambda n: event(_nested(n))),
        "delivery": (25 * MB - 200, lambda n: (hook, {"a": ["x" * 97] * (n // 100)})),
        "delivery, nesting": (63, lambda n: (hook, {"a": _nested(n)})),
        "text": (4000, lambda n: ("timers", timer(text="@a `b " * (n // 6)))),
        "message": (64_000, lambda n: (say, {"text": "@a `b " * (n // 6)})),
        "data": (16_000, lambda n: ("timers", timer(data=[0] * (n // 3)))),
        "request": (3990, lambda n: ("preview", {"request": "at 9am, " + "tea " * (n // 4 - 2)})),
        "cron": (490, lambda n: ("preview", {"cron": "0," * (n // 2 - 5) + "1 * * * *"})),
        "rrule": (24, lambda n: ("preview", {"rrule": _rules(n)})),
        "times": (1000, lambda n: ("preview", {"cron": "0 9 L * *", "count": n})),
        "match": (20, lambda n: ("timers", timer(on_event="y", match=_paths(n)))),
        "tables": (500, lambda n: ("wakeups/apply", {"timer": list(map(table, range(n)))})),
    }


def _timed(server: Server, request: Request, is_allowed: bool) -> float:
    body, began = json.dumps(request[1], separators=(",", ":")).encode(), time.perf_counter()
    answer = server.http.post(request[0], content=body)
    seconds = time.perf_counter() - began
    assert answer.is_success if is_allowed else answer.is_client_error, answer.text[:300]
    return seconds * 1000


def _nested(levels: int) -> object:
    return [_nested(levels - 1)] if levels else 0


def _rules(number: int) -> str:
    return "\n".join(f"RRULE:FREQ=YEARLY;BYYEARDAY={n + 1};BYHOUR=9" for n in range(number))


def _paths(number: int) -> dict[str, object]:
    return {f"p{n}": list(range(100)) for n in range(number)}

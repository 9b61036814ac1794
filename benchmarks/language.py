"""Reading long requests and edits."""

import time
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime
from functools import partial
from statistics import median

from benchmarks.races import Figures
from wakeful.errors import Invalid
from wakeful.language import Present, read_edit, read_request

NOW = datetime(2027, 1, 13, 10, tzinfo=UTC)
FILLINGS = {
    "prose": "check the 3 backups of last week, and tell me if Friday's report is late. ",
    "times": "every day at 9 on Monday and ",
    "lists": "1st, 2nd, 3, four, ",
    "code": "x = f(a, b[1:]); ./run.sh --daily \\; ",
    "one word": "a(b",
    "marks": "**a** 'b \"c (d ",
}
LENGTHS = 2000, 20_000


def language() -> Figures:
    """Time each kind of text in ms, at the slowest place for its time. A refusal counts too."""
    old = Present(read_request("every day at 9 check", UTC, NOW).timetable, "check")
    readers = {"request": partial(read_request, zone=UTC), "edit": partial(read_edit, old=old)}
    figures = {}
    for name, reader in readers.items():
        for kind, filling in FILLINGS.items():
            for length in LENGTHS:
                task = (filling * length)[: length - 20]
                texts = f"every weekday at 9, {task}", f"tomorrow {task}", f"{task} at 5pm", task
                figures[f"{name} of {kind}, {length:,}"] = max(
                    _time(reader, each) for each in texts
                )
    return figures


def _time(reader: Callable[..., object], text: str) -> float:
    """Take the median of five, which leaves out a full garbage collection of the process."""
    durations = []
    for _ in range(5):
        began = time.perf_counter()
        with suppress(Invalid):
            reader(text, now=NOW)
        durations.append(time.perf_counter() - began)
    return median(durations) * 1000

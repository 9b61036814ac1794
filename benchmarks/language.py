"""Reading long requests and edits."""

import time
from contextlib import suppress
from datetime import UTC, datetime
from functools import partial

from benchmarks.races import Figures
from wakeful.errors import Invalid
from wakeful.language import Present, read_edit, read_request

NOW = datetime(2027, 1, 13, 10, tzinfo=UTC)
FILLINGS = {
    "prose": "check the 3 backups of last week, and tell me if Friday's report is late. ",
    "times": "every day at 9 on Monday and ",
    "lists": "1st, 2nd, 3, four, ",
    "marks": "**a** 'b \"c (d ",
}
LENGTHS = 4000, 40_000


def language() -> Figures:
    """Each kind of text at two lengths, in ms. A refusal counts as a reading."""
    old = Present(read_request("every day at 9 check", UTC, NOW).timetable, "check")
    readers = {"request": partial(read_request, zone=UTC), "edit": partial(read_edit, old=old)}
    figures = {}
    for name, reader in readers.items():
        for kind, filling in FILLINGS.items():
            for length in LENGTHS:
                text = ("every weekday at 9, " + filling * length)[:length]
                began = time.perf_counter()
                with suppress(Invalid):
                    reader(text, now=NOW)
                figures[f"{name} of {kind}, {length:,}"] = (time.perf_counter() - began) * 1000
    return figures

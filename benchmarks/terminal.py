"""How long a person waits for a command."""

import os
import subprocess
import sys
import time
from pathlib import Path
from statistics import median

from benchmarks.loads import furnished, owner
from benchmarks.processes import PYTHON, running
from benchmarks.races import Figures
from timers.operations import create_timer

WAKEFUL = Path(sys.executable).with_name("wakeful")
LISTED, TURNS = 20, 9


def terminal() -> Figures:
    """`wakeful ls` of 20 wake-ups, in turn with `wakeful check`, which only starts Django."""
    with furnished() as (_, rooms):
        for n in range(LISTED):
            create_timer(
                owner(), {"conversation": rooms[0], "text": "Look", "cron": f"{n} 9 * * *"}
            )
        with running(*PYTHON, "project", "serve", "--no-worker", "--port=0") as server:
            server.stdout.readline()
            turns = [(_time("ls"), _time("check")) for _ in range(TURNS)]
    ls, check = map(median, zip(*turns, strict=True))
    return {"ls, ms": ls, "check, ms": check, "ls, % of check": 100 * ls / check}


def _time(command: str) -> float:
    variables = os.environ | {"COLUMNS": "80"}
    variables.pop("PYTHONDONTWRITEBYTECODE", None)  # An installed program has its bytecode.
    began = time.perf_counter()
    subprocess.run([WAKEFUL, command], env=variables, stdout=subprocess.DEVNULL, check=True)
    return (time.perf_counter() - began) * 1000

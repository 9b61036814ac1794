import os
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

import psutil

PYTHON = (sys.executable, "-m")


@contextmanager
def running(*command: str, **variables: str) -> Iterator[subprocess.Popen[str]]:
    """A process, killed with its children after the block."""
    with open(f"{os.environ['BENCH_HOME']}/log", "a") as log:  # noqa: PTH123
        options = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": log}
        options |= {"text": True, "process_group": 0}
        with subprocess.Popen(command, env=os.environ | variables, **options) as process:
            try:
                yield process
            except Exception:
                subprocess.run(["tail", "-n", "30", log.name])
                raise
            finally:
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)


def wait_until(is_true: Callable[[], object], seconds: float = 240) -> None:
    deadline = time.monotonic() + seconds
    while not is_true():
        if time.monotonic() > deadline:
            raise TimeoutError(f"Still waiting after {seconds} seconds.")
        time.sleep(0.5)


def megabytes(process: psutil.Process) -> float:
    """The proportional set size of a process and all below it, in which shared pages count once."""
    family = process, *process.children(recursive=True)
    return sum(each.memory_full_info().pss for each in family) / 1e6


def say_ready(**signal: object) -> None:
    """Write to the real standard output, which Celery replaces."""
    print("Ready", file=sys.__stdout__, flush=True)


def wait_for_ready(process: subprocess.Popen[str]) -> None:
    if "Ready\n" not in process.stdout:
        raise RuntimeError(f"It ended before it was ready: {process.args}")

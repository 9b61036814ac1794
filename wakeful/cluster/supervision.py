"""Keeping a child process running beside the web server."""

import logging
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from threading import Event, Thread

logger = logging.getLogger(__name__)

CHECK_SECONDS = 0.5


@contextmanager
def supervised(arguments: Sequence[str]) -> Iterator[None]:
    """Run a program during the block, again whenever it dies, and stop it gently afterwards."""
    over = Event()

    def keep_running() -> None:
        process = subprocess.Popen(arguments)
        while not over.wait(CHECK_SECONDS):
            # Status 0 is a stop that was asked for: Ctrl-C reaches it before it reaches us.
            if process.poll():
                logger.error("Starting again, after status %d: %s", process.returncode, arguments)
                process = subprocess.Popen(arguments)
        process.terminate()
        process.wait()

    thread = Thread(target=keep_running)
    thread.start()
    try:
        yield
    finally:
        over.set()
        thread.join()

"""Keeping a child process running beside the web server."""

import gc
import logging
import multiprocessing
import subprocess
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from threading import Event, Thread

from wakeful.host import host_variables

logger = logging.getLogger(__name__)

CHECK_SECONDS = 0.5


class Fork:
    """A forked child with the methods of a Popen. It shares the memory of all that is loaded.

    Fork before any thread is started, and with no connection open.
    """

    def __init__(self, work: Callable[[], object]) -> None:
        gc.freeze()  # A garbage collection would write to every shared page.
        self.process = multiprocessing.get_context("fork").Process(target=work)
        self.process.start()
        self.terminate, self.wait = self.process.terminate, self.process.join

    def poll(self) -> int | None:
        return self.process.exitcode


@contextmanager
def supervised(
    arguments: Sequence[str],
    is_to_start: Callable[[], bool] | None = None,
    pass_fds: Sequence[int] = (),
    first: "Fork | None" = None,
) -> Iterator[None]:
    """Run a program during the block, restart it if it dies, and terminate it afterwards.

    With `is_to_start`, a program that is not running is started whenever that returns true. `first`
    is the program's process, if it is running already.
    """
    over = Event()
    start = partial(subprocess.Popen, arguments, pass_fds=pass_fds, env=host_variables())

    def keep_running() -> None:
        process = first or (start() if not is_to_start or is_to_start() else None)
        while not over.wait(CHECK_SECONDS):
            # Status 0 is a requested stop, since Ctrl-C can reach the child before this process.
            if status := process.poll() if process else 0:
                logger.error("Starting again, after status %d: %s", status, arguments)
            if status or (status == 0 and is_to_start and is_to_start()):
                process = start()
        if process:
            process.terminate()
            process.wait()

    thread = Thread(target=keep_running)
    thread.start()
    try:
        yield
    finally:
        over.set()
        thread.join()

"""Runs django-q2's sentinel as the cluster's main process, made safe against kill -9."""

import fcntl
import gc
import logging
import multiprocessing
import os
import signal
import tempfile
import time
import uuid
from threading import Thread
from typing import IO

from django.conf import settings
from django.db import connections
from django_q.cluster import Sentinel

from wakeful.cluster.housekeeping import schedule_housekeeping
from wakeful.db.locks import exclusively
from wakeful.db.plans import tune_lasting_connections
from wakeful.runners.http import tls_context
from wakeful.upkeep.setup import check_settings_file, open_workspace

logger = logging.getLogger(__name__)

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)
WATCH_SECONDS = 0.2


def run_cluster(parent: int | None = None) -> None:
    """Until a signal says stop or, if one is given, the parent process is gone."""
    open_workspace()
    check_settings_file()
    with exclusively("housekeeping"):
        schedule_housekeeping()
    connections.close_all()
    tune_lasting_connections()
    stop = StopRequest(parent)
    sentinel = Sentinel(stop, multiprocessing.Event(), uuid.uuid4(), start=False)
    for number in STOP_SIGNALS:
        signal.signal(number, lambda *_: stop.set())
    os.register_at_fork(after_in_child=_follow_the_sentinel)
    tls_context()  # Slow the first time, which must not be when an agent is due.
    gc.collect()
    gc.freeze()  # Keeps the children's collections short, and their memory shared.
    with tempfile.TemporaryFile() as tasks, tempfile.TemporaryFile() as results:
        sentinel.task_queue._rlock = FileLock(tasks)
        sentinel.result_queue._rlock = FileLock(results)
        logger.info("The cluster is running, with %d workers.", settings.WAKEFUL_WORKERS)
        sentinel.start()
    logger.info("The cluster has stopped.")


class StopRequest:
    """Stands in for an Event, which can't safely be set from a signal handler."""

    def __init__(self, parent: int | None) -> None:
        self.parent, self.requested = parent, False

    def set(self) -> None:
        self.requested = True

    def is_set(self) -> bool:
        return self.requested or self.parent not in (None, os.getppid())

    def wait(self, seconds: float) -> bool:
        time.sleep(seconds)
        return self.is_set()


class FileLock:
    """A queue's read lock that the system releases when its holder dies.

    An idle worker holds that lock. Killed with the ordinary kind, it would stop all tasks for good.
    """

    def __init__(self, file: IO[bytes]) -> None:
        self.file = file

    def __enter__(self) -> None:
        fcntl.lockf(self.file, fcntl.LOCK_EX)

    def __exit__(self, *error: object) -> None:
        fcntl.lockf(self.file, fcntl.LOCK_UN)


def _follow_the_sentinel() -> None:
    """In each child: leave stopping to the sentinel, and don't outlive it."""
    sentinel = os.getppid()

    def watch() -> None:
        while os.getppid() == sentinel:
            time.sleep(WATCH_SECONDS)
        os._exit(1)

    for number in STOP_SIGNALS:
        signal.signal(number, lambda *_: None)  # Not SIG_IGN, which agents' programs would inherit.
    Thread(target=watch, daemon=True).start()

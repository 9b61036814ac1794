"""Runs django-q2's sentinel as the cluster's main process, made safe against kill -9."""

import fcntl
import gc
import logging
import multiprocessing
import os
import resource
import signal
import sys
import tempfile
import time
import uuid
from collections.abc import Callable
from multiprocessing.reduction import DupFd
from threading import Thread
from typing import Any

from django.conf import settings
from django.db import connections
from django_q.cluster import Sentinel  # In a spawned child, this import sets Django up.
from django_q.models import Schedule
from django_q.worker import worker

from wakeful.db.connections import tune_lasting_connections
from wakeful.db.locks import exclusively
from wakeful.notifications.sending import send_due
from wakeful.runners import http
from wakeful.runs.worktrees import tidy
from wakeful.upkeep.retention import prune
from wakeful.upkeep.setup import check_settings_file, open_workspace
from wakeful.words import counted

logger = logging.getLogger(__name__)

EVERY_MINUTES: dict[Callable[[], int], int] = {send_due: 1, prune: 30, tidy: 5}
STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)
WATCH_SECONDS = 2
"""The longest that a child takes to notice the sentinel's death. A pipe tells it at once, unless a
frozen sibling holds that pipe open.
"""
START_METHOD = "spawn" if sys.platform == "darwin" else "fork"
"""On macOS a forked child crashes in system libraries: in DNS look-ups, certificate checks and
SQLite. Elsewhere forking is preferred, since forks share their memory.
"""
OPEN_FILES = 10_240


def schedule_housekeeping() -> None:
    for job, minutes in EVERY_MINUTES.items():
        values = {"func": f"{job.__module__}.{job.__name__}", "minutes": minutes}
        Schedule.objects.update_or_create(
            name=job.__name__, defaults=values | {"schedule_type": Schedule.MINUTES}
        )


def run_cluster(parent: int | None = None) -> None:
    """Run the cluster until a stop signal arrives, or until the `parent` process, if any, exits."""
    open_workspace()
    check_settings_file()
    with exclusively("housekeeping"):
        schedule_housekeeping()
    connections.close_all()
    _allow_more_open_files()
    tune_lasting_connections()
    multiprocessing.set_start_method(START_METHOD, force=True)
    # Django has set TZ to UTC, which a spawned child would take for the host's zone.
    os.environ["WAKEFUL_TIMEZONE"] = settings.WAKEFUL_TIMEZONE
    stop = StopRequest(parent)
    sentinel = FollowedSentinel(stop, multiprocessing.Event(), uuid.uuid4(), start=False)
    for number in STOP_SIGNALS:
        signal.signal(number, lambda *_: stop.set())
    gc.collect()
    gc.freeze()  # This keeps the children's garbage collections short, and their memory shared.
    with tempfile.TemporaryFile() as tasks, tempfile.TemporaryFile() as results:
        sentinel.task_queue._rlock = FileLock(tasks.fileno())
        sentinel.result_queue._rlock = FileLock(results.fileno())
        logger.info("The cluster is running, with %s.", counted(settings.WAKEFUL_WORKERS, "worker"))
        sentinel.start()
    logger.info("The cluster has stopped.")


class FollowedSentinel(Sentinel):  # type: ignore[misc]
    """A sentinel whose children exit with it, and start by START_METHOD and not always by fork."""

    def spawn_process(self, target: Callable[..., None], *args: Any) -> multiprocessing.Process:
        process = multiprocessing.Process(target=_run_child, args=[os.getpid(), target, *args])
        process.daemon = True
        if target is worker:
            vars(process)["timer"] = args[2]
            self.pool.append(process)
        process.start()
        return process


class StopRequest:
    """A stand-in for an Event, which can't safely be set from a signal handler."""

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

    An idle worker holds this lock. If it were an ordinary lock, killing that worker would block all
    tasks for ever.
    """

    def __init__(self, descriptor: int) -> None:
        self.descriptor = descriptor

    def __getstate__(self) -> Any:
        return DupFd(self.descriptor)

    def __setstate__(self, passed: Any) -> None:
        self.descriptor = passed.detach()

    def __enter__(self) -> None:
        fcntl.lockf(self.descriptor, fcntl.LOCK_EX)

    def __exit__(self, *error: object) -> None:
        fcntl.lockf(self.descriptor, fcntl.LOCK_UN)


def _run_child(sentinel: int, target: Callable[..., None], *args: Any) -> None:
    """Run a child that ignores stop signals, which the sentinel handles, and exits if that dies."""

    def watch() -> None:
        while (parent := multiprocessing.parent_process()) and os.getppid() == sentinel:
            parent.join(WATCH_SECONDS)
        os._exit(1)

    for number in STOP_SIGNALS:
        signal.signal(number, lambda *_: None)  # Not SIG_IGN, which agents' programs would inherit.
    Thread(target=watch, daemon=True).start()
    tune_lasting_connections()  # A spawned child inherits nothing.
    if target is worker:
        http.connections().tls_context()  # Build the slow TLS context now, not at the first call.
    target(*args)


def _allow_more_open_files() -> None:
    """Raise the limit on open files, since macOS starts at 256 and each run needs a few."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if 0 <= soft < OPEN_FILES:
        resource.setrlimit(
            resource.RLIMIT_NOFILE, (hard if 0 <= hard < OPEN_FILES else OPEN_FILES, hard)
        )

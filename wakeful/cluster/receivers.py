"""Starting the dispatcher and the gatekeeper in each django-q2 worker."""

import os
from multiprocessing.util import Finalize
from typing import Any

from django.dispatch import receiver
from django_q.signals import post_spawn

from wakeful.cluster.dispatcher import Dispatcher
from wakeful.cluster.gatekeeper import Gatekeeper
from wakeful.cluster.loop import Loop


def host_the_loops() -> list[Loop]:
    """Start and return the loops that every worker process runs beside its tasks."""
    loops = [Dispatcher(), Gatekeeper()]
    for loop in loops:
        loop.start()
    return loops


@receiver(post_spawn)
def set_up_a_worker(**kwargs: Any) -> None:
    os.nice(10)  # On a busy host, firing on time comes before the agents' work.
    for loop in host_the_loops():
        # A forked process runs finalizers when it exits, but not atexit handlers.
        Finalize(None, loop.stop, exitpriority=100)

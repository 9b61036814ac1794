import os
from multiprocessing.util import Finalize
from typing import Any

from django.dispatch import receiver
from django_q.signals import post_spawn

from wakeful.cluster.dispatcher import Dispatcher
from wakeful.cluster.gatekeeper import Gatekeeper


@receiver(post_spawn)
def host_the_loops(**kwargs: Any) -> None:
    os.nice(10)  # On a busy host, firing on time comes before the agents' work.
    for loop in (Dispatcher(), Gatekeeper()):
        loop.start()
        # A forked process runs these on its way out, but nothing registered with atexit.
        Finalize(None, loop.stop, exitpriority=100)

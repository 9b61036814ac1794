from multiprocessing.util import Finalize
from time import sleep
from typing import Any

from django.db import Error, connection
from django_q.brokers.orm import ORM

from wakeful.cluster.poller import Poller


class PollingBroker(ORM):  # type: ignore[misc]
    """The ORM broker, which also makes the cluster's pusher host the poller.

    There it keeps firing while the workers are busy or dead, and is started again if it dies.
    """

    poller: Poller | None = None

    def dequeue(self) -> Any:
        # Not in __init__: the broker is made before the fork, and in every process.
        if self.poller is None:
            connection.settings_dict["CONN_MAX_AGE"] = None  # Or it reconnects at each poll.
            self.poller = Poller()
            self.poller.start()
            Finalize(None, self.poller.stop, exitpriority=100)
        try:
            return super().dequeue()
        except Error:
            # Raising would end the pusher, and so the poller, which reports the trouble itself.
            connection.close()
            sleep(1)
            return None

"""Settings for the connections of a cluster, which last."""

from typing import Any

from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.backends.signals import connection_created

SETTINGS = {
    # PostgreSQL keeps the plan that it made while a table was small, and would then scan the
    # whole table in a burst.
    "enable_seqscan": "off",
    # By the default, made for spinning disks, it would read and sort a whole queue for its head.
    "random_page_cost": "1.1",
    # A scan that can't be avoided now looks costly enough to be compiled, which is slow.
    "jit": "off",
    # A process that freezes with a batch locked is cut off, and another fires the batch.
    "idle_in_transaction_session_timeout": "10s",
}
SET_ALL = "SELECT " + ", ".join(f"set_config('{n}', '{v}', false)" for n, v in SETTINGS.items())


def tune_lasting_connections() -> None:
    connection_created.connect(_tune)


def _tune(connection: BaseDatabaseWrapper, **kwargs: Any) -> None:
    if connection.vendor == "postgresql":
        connection.connection.prepare_threshold = 5  # For `lean_cursor`; Django's never prepare.
        with connection.cursor() as cursor:
            cursor.execute(SET_ALL)

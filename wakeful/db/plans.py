"""Settings for the connections of a cluster and of a web server, which last."""

from functools import partial
from typing import Any

from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.backends.signals import connection_created

FOR_ALL = {
    # A host that freezes or loses its link is cut off, and others get the rows that it locked.
    "idle_in_transaction_session_timeout": "30s",
    "tcp_keepalives_idle": "10",
    "tcp_keepalives_interval": "5",
    "tcp_user_timeout": "30s",
}
FOR_A_CLUSTER = FOR_ALL | {
    # PostgreSQL keeps the plan that it made while a table was small, and would then scan the
    # whole table in a burst.
    "enable_seqscan": "off",
    # By the default, made for spinning disks, it would read and sort a whole queue for its head.
    "random_page_cost": "1.1",
    # A scan that can't be avoided now looks costly enough to be compiled, which is slow.
    "jit": "off",
    "idle_in_transaction_session_timeout": "10s",
}


def tune_lasting_connections(settings: dict[str, str] = FOR_A_CLUSTER) -> None:
    connection_created.connect(partial(_tune, settings), weak=False, dispatch_uid=__name__)


def _tune(settings: dict[str, str], connection: BaseDatabaseWrapper, **kwargs: Any) -> None:
    if connection.vendor != "postgresql":
        if settings is FOR_A_CLUSTER:  # A batch's savepoint would be written to a temporary file.
            connection.connection.execute("PRAGMA temp_store = MEMORY")
        return
    each = (f"set_config('{name}', '{value}', false)" for name, value in settings.items())
    with connection.cursor() as cursor:
        cursor.execute(f"SELECT pg_backend_pid(), {', '.join(each)}")
        # A pooler gives an id of its own, and may not be able to keep prepared statements.
        is_direct = cursor.fetchone()[0] == connection.connection.info.backend_pid
    if is_direct:
        connection.connection.prepare_threshold = 5  # For `db.cursors`; Django's never prepare.

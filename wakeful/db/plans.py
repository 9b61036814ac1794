from typing import Any

from django.db.backends.base.base import BaseDatabaseWrapper


def prefer_indexes(connection: BaseDatabaseWrapper, **kwargs: Any) -> None:
    """For connections that last. PostgreSQL keeps the plan that it made while a table was small,
    and would then scan the whole table for each foreign key that it checks in a burst.
    """
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            # A scan that can't be avoided now looks costly enough to be compiled, which is slow.
            cursor.execute("SET enable_seqscan = off; SET jit = off")

"""The same work for all: at each due time, one message is inserted."""

import time
from abc import ABC, abstractmethod
from contextlib import AbstractContextManager
from datetime import datetime, timedelta
from typing import Any

from django.db import connection
from django.utils import timezone

from benchmarks.processes import wait_until


def sql(statement: str) -> list[Any]:
    with connection.cursor() as cursor:
        cursor.execute(statement)
        return cursor.fetchall() if cursor.description else []


class Contender(ABC):
    messages = "bench_message"
    """The table, perhaps with a condition, whose rows have a `scheduled_for`."""

    stores_a_second = 2000
    """At least. It sets how far ahead the first time is put."""

    @abstractmethod
    def running(self, times: list[datetime]) -> AbstractContextManager[object]:
        """Store a job for each time, and run the real processes that fire them."""

    def lateness(self, offsets: list[timedelta]) -> list[float]:
        """Seconds from each due time to its message's commit, by the database's own record."""
        sql("DROP TABLE IF EXISTS bench_message")
        sql("CREATE TABLE bench_message (id serial PRIMARY KEY, scheduled_for timestamptz)")
        start = timezone.now() + timedelta(seconds=10 + len(offsets) / self.stores_a_second)
        with self.running([start + offset for offset in offsets]):
            sql("VACUUM ANALYZE")
            if timezone.now() > start:
                raise RuntimeError(f"{type(self).__name__} was not ready in time.")
            time.sleep((start + max(offsets) - timezone.now()).total_seconds())
            wait_until(lambda: sql(f"SELECT count(*) FROM {self.messages}")[0][0] >= len(offsets))
        late = "extract(epoch FROM pg_xact_commit_timestamp(xmin) - scheduled_for)::float"
        return [seconds for (seconds,) in sql(f"SELECT {late} FROM {self.messages}")]

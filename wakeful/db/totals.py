"""SQL helpers that keep totals fast over a million rows."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from django.db import connection, transaction
from django.db.models import Func, IntegerField

QUARTER_HOUR = 900


class QuarterHour(Func):
    """The number of quarter hours since 1970.

    Grouping by this is far cheaper than by local date, and every zone's midnight is a quarter hour.
    """

    output_field = IntegerField()
    template = f"floor(date_part('epoch', %(expressions)s) / {QUARTER_HOUR})::int"

    def as_sqlite(self, compiler: Any, connection: Any, **extra: Any) -> Any:
        # julianday() would round the last moment of a day up into the next.
        template = f"strftime('%%%%s', substr(%(expressions)s, 1, 19)) / {QUARTER_HOUR}"
        return self.as_sql(compiler, connection, template=template, **extra)


class OverAllGroups(Func):
    """The sum of an aggregate over all groups, including those that a LIMIT leaves out."""

    template = "SUM(%(expressions)s) OVER ()"


@contextmanager
def room_for_many_groups() -> Iterator[None]:
    """Raise PostgreSQL's work_mem, since with the default 4 MB it would group rows on disk."""
    if connection.vendor != "postgresql":
        yield
        return
    with transaction.atomic(), connection.cursor() as cursor:
        cursor.execute("SET LOCAL work_mem = '64MB'")
        yield

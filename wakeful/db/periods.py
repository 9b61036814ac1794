from typing import Any

from django.db.models import Func, IntegerField

QUARTER_HOUR = 900


class QuarterHour(Func):
    """The quarter hours since 1970. Every zone's days begin at one, and it is far cheaper to
    work out for each row than a local date is.
    """

    output_field = IntegerField()
    template = f"floor(date_part('epoch', %(expressions)s) / {QUARTER_HOUR})::int"

    def as_sqlite(self, compiler: Any, connection: Any, **extra: Any) -> Any:
        # julianday() would round the last moment of a day up into the next.
        template = f"strftime('%%%%s', substr(%(expressions)s, 1, 19)) / {QUARTER_HOUR}"
        return self.as_sql(compiler, connection, template=template, **extra)

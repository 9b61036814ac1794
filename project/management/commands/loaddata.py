from typing import Any

from django.core.management.commands import loaddata

from wakeful.errors import Refusal


class Command(loaddata.Command):
    help = "Refused. Use `wakeful move-to` or `wakeful restore`."

    def handle(self, *args: Any, **options: Any) -> None:
        raise Refusal(
            "`dumpdata` cuts times to the millisecond, so what it wrote is not loaded. To move to "
            "PostgreSQL, run `wakeful move-to DATABASE_URL`. For a copy, use `wakeful backup`."
        )

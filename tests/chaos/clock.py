"""The world's clock, which a fault can set. Wakeful and PostgreSQL read it from one file."""

import os
import time
from pathlib import Path
from tempfile import NamedTemporaryFile

SHIM = Path(__file__).parent / "shim"


class Clock:
    def __init__(self):
        self.file, self.offset, self._latest = NamedTemporaryFile(), 0, 0  # noqa: SIM115
        os.fchmod(self.file.fileno(), 0o644)
        self.step(0)

    def now(self):
        return time.time() + self.offset

    def latest(self):
        """The latest time that it has ever shown."""
        return max(self._latest, self.now())

    def step(self, seconds):
        self._latest, self.offset = self.latest(), self.offset + seconds
        os.pwrite(self.file.fileno(), b"%8d" % self.offset, 0)

    def variables(self, skew):
        return {"PYTHONPATH": str(SHIM), "CHAOS_CLOCK": self.file.name, "CHAOS_SKEW": str(skew)}

    def give_to_postgres(self, sql):
        sql("ALTER ROLE CURRENT_USER SET search_path = public, pg_catalog")
        offset = f"pg_read_file('{self.file.name}')::int * interval '1 second'"
        sql(
            "CREATE FUNCTION public.clock_timestamp() RETURNS timestamptz LANGUAGE sql "
            f"AS $$ SELECT pg_catalog.clock_timestamp() + {offset} $$"
        )

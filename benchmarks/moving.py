"""`wakeful move-to`, on homes of two sizes."""

import os
import sqlite3
import subprocess
import time
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import urlsplit

import psutil

from benchmarks.database import sql
from benchmarks.processes import PYTHON
from benchmarks.races import Figures

SAVED_HOME = Path(__file__).parents[1] / "tests/contract/homes/0.2.0.sql"
HISTORY = {
    "wakeups_firing": {"id": "'fir_' || n", "due_at": "datetime(due_at, '-' || n || ' seconds')"},
    "conversations_message": {"id": "'msg_' || n", "text": "printf('%.300c', 'x')"},
    "conversations_execution": {"id": "'exe_' || n", "message_id": "'msg_' || n"},
}


def moving() -> Figures:
    """A home of 100,000 rows and one of a million: firings, messages and runs in equal parts."""
    figures = {}
    for rows in (0, 100_000, 1_000_000):
        seconds, megabytes = _move(rows)
        figures |= {f"{rows:,} rows: seconds": seconds, f"{rows:,} rows: peak MB": megabytes}
    return figures


def _move(rows: int) -> tuple[float, float]:
    sql("DROP DATABASE IF EXISTS moved")
    sql("CREATE DATABASE moved")
    url = urlsplit(os.environ["WAKEFUL_DATABASE_URL"])._replace(path="/moved").geturl()
    with TemporaryDirectory() as home:
        variables = os.environ | {"WAKEFUL_HOME": home, "WAKEFUL_DATABASE_URL": ""}
        quietly = {"env": variables, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        with closing(sqlite3.connect(Path(home, "wakeful.sqlite3"))) as database:
            database.executescript(SAVED_HOME.read_text())
            subprocess.run([*PYTHON, "project", "migrate"], check=True, **quietly)
            for table, columns in HISTORY.items():
                _multiply(database, table, rows // len(HISTORY), columns)
        began, peak = time.perf_counter(), 0
        with psutil.Popen([*PYTHON, "project", "move-to", url], **quietly) as process:
            while process.poll() is None:
                peak = max(peak, process.memory_info().rss)
                time.sleep(0.05)
        assert process.returncode == 0
        return time.perf_counter() - began, peak / 1e6


def _multiply(database: sqlite3.Connection, table: str, times: int, columns: dict) -> None:
    names = [row[1] for row in database.execute(f"PRAGMA table_info({table})")]
    values = ", ".join(columns.get(name, f'"{name}"') for name in names)
    numbers = f"WITH RECURSIVE s(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM s LIMIT {times})"
    with database:
        database.execute(
            f"{numbers} INSERT INTO {table} SELECT {values} FROM (SELECT * FROM {table} LIMIT 1), s"
        )

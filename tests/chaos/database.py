"""The database as an outsider sees it: plain SQL, and none of Wakeful's code."""

import sqlite3
import time
from contextlib import closing, suppress
from datetime import UTC, datetime

import psycopg


class Database:
    def __init__(self, url, home):
        self.url, self.file = url, home / "wakeful.sqlite3"

    def connect(self, timeout=30):
        if self.url:
            return closing(psycopg.connect(self.url, autocommit=True))
        return closing(sqlite3.connect(self.file, timeout, isolation_level=None))

    def __call__(self, statement):
        with self.connect() as database:
            cursor = database.execute(statement)
            return cursor.fetchall() if cursor.description else []

    def patiently(self, statement):
        """Through a fault."""
        while True:
            with suppress(psycopg.OperationalError, sqlite3.OperationalError):
                return self(statement)
            time.sleep(0.1)


def seconds(value):
    """An instant from either database, or from JSON."""
    instant = datetime.fromisoformat(value) if isinstance(value, str) else value
    return round(instant.replace(tzinfo=instant.tzinfo or UTC).timestamp(), 3)

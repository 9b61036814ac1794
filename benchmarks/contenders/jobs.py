"""What a peer's job does."""

import json
import os
import threading
from functools import cache

import httpx2
import psycopg

INSERT = "INSERT INTO bench_message (scheduled_for, text) VALUES (%s, %s)"
URL = os.environ["WAKEFUL_DATABASE_URL"]
_own = threading.local()


def body_for(due: str) -> str:
    """Of about the size that Wakeful sends."""
    said = {"author": "owner", "text": "[Timer] Check the backups", "sent_at": due}
    return json.dumps({"scheduled_for": due, "history": [said] * 30})


@cache
def _client() -> httpx2.Client:
    return httpx2.Client()


def job(due: str, url: str) -> None:
    if not hasattr(_own, "database"):
        _own.database = psycopg.connect(URL, autocommit=True)
    text = _client().post(url, content=body_for(due)).text if url else "Check the backups"
    _own.database.execute(INSERT, [due, text])

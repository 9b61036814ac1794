"""What a peer's job does."""

import asyncio
import json
import os
import threading
from collections.abc import Coroutine
from functools import cache

import aiohttp
import psycopg

INSERT = "INSERT INTO bench_message (scheduled_for, text) VALUES (%s, %s)"
URL = os.environ["WAKEFUL_DATABASE_URL"]
_own = threading.local()


def body_for(due: str) -> str:
    """Of about the size that Wakeful sends."""
    said = {"author": "owner", "text": "[Timer] Check the backups", "sent_at": due}
    return json.dumps({"scheduled_for": due, "history": [said] * 30})


async def call(due: str, url: str) -> str:
    """With aiohttp, as Wakeful calls."""
    if not url:
        return "Check the backups"
    async with _session(asyncio.get_running_loop()).post(url, data=body_for(due)) as answer:
        return await answer.text()


def job(due: str, url: str) -> None:
    if not hasattr(_own, "database"):
        _own.database = psycopg.connect(URL, autocommit=True)
    text = _in_the_background(call(due, url)) if url else "Check the backups"
    _own.database.execute(INSERT, [due, text])


def _in_the_background(call: Coroutine[None, None, str]) -> str:
    return asyncio.run_coroutine_threadsafe(call, _loop()).result()


@cache
def _session(loop: asyncio.AbstractEventLoop) -> aiohttp.ClientSession:
    return aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0))


@cache
def _loop() -> asyncio.AbstractEventLoop:
    threading.Thread(target=(loop := asyncio.new_event_loop()).run_forever, daemon=True).start()
    return loop

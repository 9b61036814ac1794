"""What the runners that speak HTTP share."""

import asyncio
import json
import ssl
from collections.abc import AsyncIterable, Mapping
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from functools import cache, lru_cache
from typing import Any
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass

import aiohttp
import httpx2

from wakeful.runners.outcomes import TooMuchOutput

BUSY_STATUSES = (429, 502, 503, 504)
CONNECT_SECONDS = 10
"""The execution's own time-out bounds everything after the connection."""
IDLE_SECONDS = 1
"""An idle connection that the server closes as it is reused would count as a lost run."""


def shared_client() -> httpx2.AsyncClient:
    return _client_of(asyncio.get_running_loop())


def shared_session() -> aiohttp.ClientSession:
    """For webhooks. A call costs a quarter of one in httpx, which the model SDK needs."""
    return _session_of(asyncio.get_running_loop())


async def close_shared_clients() -> None:
    await shared_client().aclose()
    await shared_session().close()


@cache
def _session_of(loop: asyncio.AbstractEventLoop) -> aiohttp.ClientSession:
    return aiohttp.ClientSession(
        connector=aiohttp.TCPConnector(limit=0, keepalive_timeout=IDLE_SECONDS, ssl=tls_context()),
        timeout=aiohttp.ClientTimeout(connect=CONNECT_SECONDS),
        headers={"user-agent": "Wakeful"},
        cookie_jar=aiohttp.DummyCookieJar(),
    )


@lru_cache(maxsize=1024)
def proxy_for(url: str) -> str | None:
    """By the usual variables. aiohttp would look them up on a thread at each call."""
    parts = urlsplit(url)
    return None if proxy_bypass(parts.hostname or "") else getproxies().get(parts.scheme)


@cache
def _client_of(loop: asyncio.AbstractEventLoop) -> httpx2.AsyncClient:
    return httpx2.AsyncClient(
        headers={"user-agent": "Wakeful"},
        verify=tls_context(),
        timeout=httpx2.Timeout(None, connect=CONNECT_SECONDS),
        limits=httpx2.Limits(
            max_connections=None, max_keepalive_connections=20, keepalive_expiry=IDLE_SECONDS
        ),
    )


@cache
def tls_context() -> ssl.SSLContext:
    return httpx2.create_ssl_context()


async def read_body(chunks: AsyncIterable[bytes], most_bytes: int) -> bytes:
    body = bytearray()
    async for chunk in chunks:
        body += chunk
        if len(body) > most_bytes:
            raise TooMuchOutput
    return bytes(body)


def is_passing(status: object) -> bool:
    """Asking a model again is safe, so more of its statuses are retried than of a webhook's."""
    return status in (*BUSY_STATUSES, 408, 500, 529)


def retry_after(headers: Mapping[str, str]) -> float:
    """The seconds that the server asks us to wait, or 0."""
    value = headers.get("retry-after", "").strip()
    try:
        if value[:1].isdigit():
            return float(value)
        return (parsedate_to_datetime(value) - datetime.now(UTC)).total_seconds()
    except (ValueError, TypeError, OverflowError):
        return 0


def error_in(body: Any) -> tuple[str, str]:
    """The message and the code of a model's error, however deep its endpoint has put them."""
    match body:
        case str(text):
            return text.strip(), ""
        case {"error": dict(inner)} | [dict(inner), *_]:
            return error_in(inner)
        case {"message": str(text)} | {"error": str(text)} | {"detail": str(text)}:
            return text.strip(), str(body.get("code", ""))
    return json.dumps(body) if body else "", ""

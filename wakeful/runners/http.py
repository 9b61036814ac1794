"""What the runners that speak HTTP share."""

import asyncio
import ssl
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from functools import cache

import httpx2

from wakeful.runners.outcomes import TooMuchOutput

BUSY_STATUSES = (429, 502, 503, 504)
NEVER_CONNECTED = (httpx2.ConnectError, httpx2.ConnectTimeout, httpx2.ProxyError)


def shared_client() -> httpx2.AsyncClient:
    return _client_of(asyncio.get_running_loop())


async def close_shared_client() -> None:
    await shared_client().aclose()


@cache
def _client_of(loop: asyncio.AbstractEventLoop) -> httpx2.AsyncClient:
    return httpx2.AsyncClient(
        headers={"user-agent": "Wakeful"},
        # The execution's own time-out bounds everything after the connection.
        timeout=httpx2.Timeout(None, connect=10),
        # An idle connection that the server closes as it is reused would count as a lost run.
        limits=httpx2.Limits(
            max_connections=None, max_keepalive_connections=20, keepalive_expiry=1
        ),
    )


@cache
def tls_context() -> ssl.SSLContext:
    return httpx2.create_ssl_context()


async def read_text(response: httpx2.Response, most_bytes: int) -> str:
    body = bytearray()
    async for chunk in response.aiter_bytes():
        body += chunk
        if len(body) > most_bytes:
            raise TooMuchOutput
    return body.decode(response.encoding or "utf-8", "replace")


def retry_after(response: httpx2.Response) -> float:
    """The seconds that the server asks us to wait, or 0."""
    value = response.headers.get("retry-after", "").strip()
    try:
        if value[:1].isdigit():
            return float(value)
        return (parsedate_to_datetime(value) - datetime.now(UTC)).total_seconds()
    except (ValueError, TypeError, OverflowError):
        return 0

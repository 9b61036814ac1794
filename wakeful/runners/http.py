"""Outgoing HTTP: sessions, proxies and certificates, and what is read from every answer."""

import asyncio
import json
import ssl
from collections.abc import AsyncIterable, Mapping
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from functools import cache
from typing import Any

import aiohttp
import aiohttp_socks
import httpcore2

from wakeful.host import proxy_for
from wakeful.runners.outcomes import TooMuchOutput

BUSY_STATUSES = (429, 502, 503, 504)
CONNECT_SECONDS = 10
"""The execution's own time-out bounds everything after the connection."""
IDLE_SECONDS = 1
"""An idle connection that the server closes as it is reused would count as a lost run."""


NEVER_CONNECTED = (
    aiohttp.ClientConnectorError,
    aiohttp.ConnectionTimeoutError,
    aiohttp.ClientHttpProxyError,
)

_sessions: dict[tuple[asyncio.AbstractEventLoop, str | None], aiohttp.ClientSession] = {}


def shared_session(url: str) -> aiohttp.ClientSession:
    """The running loop's session for this address. There is one for each proxy."""
    key = asyncio.get_running_loop(), proxy_for(url)
    if key not in _sessions:
        _sessions[key] = new_session(url)
    return _sessions[key]


async def close_shared_sessions() -> None:
    for key in [key for key in list(_sessions) if key[0] is asyncio.get_running_loop()]:
        await _sessions.pop(key).close()


def new_session(url: str) -> aiohttp.ClientSession:
    """Every outgoing call but Apprise's is made by such a session."""
    proxy, options = proxy_for(url), {"limit": 0, "keepalive_timeout": IDLE_SECONDS}
    connector: aiohttp.TCPConnector
    if proxy and proxy.startswith("socks"):
        connector, proxy = SocksConnector.from_url(proxy, ssl=tls_context(), **options), None
    else:
        connector = aiohttp.TCPConnector(ssl=tls_context(), **options)  # type: ignore[arg-type]
    return aiohttp.ClientSession(
        connector=connector,
        proxy=proxy,
        timeout=aiohttp.ClientTimeout(connect=CONNECT_SECONDS),
        headers={"user-agent": "Wakeful"},
        cookie_jar=aiohttp.DummyCookieJar(),
    )


class SocksConnector(aiohttp_socks.ProxyConnector):
    """Raises aiohttp's error for a failure to connect, so that callers need know no other."""

    async def connect(self, req: aiohttp.ClientRequest, *args: Any, **kwargs: Any) -> Any:
        try:
            return await super().connect(req, *args, **kwargs)
        except (
            aiohttp_socks.ProxyError,
            aiohttp_socks.ProxyConnectionError,
            aiohttp_socks.ProxyTimeoutError,
            asyncio.IncompleteReadError,
            ssl.SSLError,
        ) as error:
            raise aiohttp.ClientProxyConnectionError(req.connection_key, OSError(error)) from None


@cache
def tls_context() -> ssl.SSLContext:
    """Trust what the system trusts, or else SSL_CERT_FILE and SSL_CERT_DIR where they are set."""
    return httpcore2.default_ssl_context()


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

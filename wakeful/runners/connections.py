"""aiohttp sessions with proxies and certificates. `http.py` imports this module lazily."""

import asyncio
import ssl
from functools import cache
from typing import Any

import aiohttp
import aiohttp_socks
import httpcore2

from wakeful.host import proxy_for
from wakeful.runners.http import CallFailed, Response
from wakeful.runners.outcomes import TooMuchOutput

CONNECT_SECONDS = 10
"""The timeout for connecting. The run's own timeout covers the rest of a request."""
IDLE_SECONDS = 1
"""Keep-alive is short, because a run is lost if the server closes a connection as it is reused."""
NEVER_CONNECTED = (
    aiohttp.ClientConnectorError,
    aiohttp.ConnectionTimeoutError,
    aiohttp.ClientHttpProxyError,
)

_sessions: dict[tuple[asyncio.AbstractEventLoop, str | None], aiohttp.ClientSession] = {}


async def send(
    method: str, url: str, most_bytes: int, is_alone: bool, seconds: float | None, **options: Any
) -> Response:
    if seconds:
        options["timeout"] = aiohttp.ClientTimeout(total=seconds, connect=seconds / 2)
    session, body = new_session(url) if is_alone else shared_session(url), bytearray()
    try:
        async with session.request(method, url, allow_redirects=False, **options) as response:
            async for chunk in response.content.iter_any():
                body += chunk
                if len(body) > most_bytes:
                    raise TooMuchOutput
    except (aiohttp.ClientError, TimeoutError) as error:
        raise CallFailed(type(error).__name__, isinstance(error, NEVER_CONNECTED)) from None
    finally:
        if is_alone:
            await session.close()
    return Response(response.status, response.headers, bytes(body))


def shared_session(url: str) -> aiohttp.ClientSession:
    """Return the session for this URL. There is one for each event loop and proxy."""
    key = asyncio.get_running_loop(), proxy_for(url)
    if key not in _sessions:
        _sessions[key] = new_session(url)
    return _sessions[key]


async def close_shared_sessions() -> None:
    for key in [key for key in list(_sessions) if key[0] is asyncio.get_running_loop()]:
        await _sessions.pop(key).close()


def new_session(url: str) -> aiohttp.ClientSession:
    """Create a session for this URL. All outgoing HTTP but Apprise's uses such a session."""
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
    """Turns SOCKS errors into aiohttp's connection error, so that callers catch only that."""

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
    """Trust SSL_CERT_FILE and SSL_CERT_DIR if they are set, or else the system's certificates."""
    return httpcore2.default_ssl_context()

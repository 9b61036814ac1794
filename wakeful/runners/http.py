"""Outgoing HTTP: sending a request, and reading a response's status, Retry-After and error."""

import json
from collections.abc import Mapping
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from functools import cache
from importlib import import_module
from typing import Any, NamedTuple

from wakeful.runners.outcomes import LARGEST_OUTPUT

BUSY_STATUSES = (429, 502, 503, 504)


class Response(NamedTuple):
    status: int
    headers: Mapping[str, str]
    body: bytes

    @property
    def is_success(self) -> bool:
        return 200 <= self.status < 300


class CallFailed(Exception):
    """No complete response came. The text names only the error's type: a URL may hold a token."""

    def __init__(self, kind: str, was_never_sent: bool) -> None:
        super().__init__(kind)
        self.was_never_sent = was_never_sent


async def fetch(
    method: str,
    url: str,
    most_bytes: int = LARGEST_OUTPUT,
    is_alone: bool = False,
    seconds: float | None = None,
    **options: Any,
) -> Response:
    """Send a request, without following redirects. Raises CallFailed or TooMuchOutput.

    Pass `is_alone` if the event loop ends with this request, and so can't pool a connection.
    """
    sent: Response = await connections().send(method, url, most_bytes, is_alone, seconds, **options)
    return sent


@cache
def connections() -> Any:
    """Import the aiohttp code on first use.

    It costs 14 MB and 150 ms, and most commands and the web server never send a request.
    """
    return import_module("wakeful.runners.connections")


async def close_shared_sessions() -> None:
    await connections().close_shared_sessions()


def is_passing(status: object) -> bool:
    """True if a model's HTTP status means a temporary error.

    More statuses count than for a webhook, because asking a model again is harmless.
    """
    return status in (*BUSY_STATUSES, 408, 500, 529)


def retry_after(headers: Mapping[str, str]) -> float:
    """Return the seconds that the Retry-After header asks for, or 0."""
    value = headers.get("retry-after", "").strip()
    try:
        if value[:1].isdigit():
            return float(value)
        return (parsedate_to_datetime(value) - datetime.now(UTC)).total_seconds()
    except (ValueError, TypeError, OverflowError):
        return 0


def error_in(body: Any) -> tuple[str, str]:
    """Return the message and the code of a model's error, however deeply they are nested."""
    match body:
        case str(text):
            return text.strip(), ""
        case {"error": dict(inner)} | [dict(inner), *_]:
            return error_in(inner)
        case {"message": str(text)} | {"error": str(text)} | {"detail": str(text)}:
            return text.strip(), str(body.get("code", ""))
    return json.dumps(body) if body else "", ""

"""Outgoing HTTP: making a call, and what is read from every answer."""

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
    """No whole answer came. The text is the kind of error, since an address may hold a token."""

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
    """Make a call, which follows no redirect. It raises CallFailed or TooMuchOutput.

    `is_alone` is for an event loop that ends with this call, and so can keep no connection.
    """
    sent: Response = await connections().send(method, url, most_bytes, is_alone, seconds, **options)
    return sent


@cache
def connections() -> Any:
    """aiohttp takes 14 MB and 150 ms, and most commands and the web server never call out."""
    return import_module("wakeful.runners.connections")


async def close_shared_sessions() -> None:
    await connections().close_shared_sessions()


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

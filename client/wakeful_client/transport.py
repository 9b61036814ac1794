"""A request, its retry policy and its errors. Nothing in this module does any I/O."""

import random
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Generic, Self, TypeVar

import httpx2

T = TypeVar("T")

NEVER_SENT = httpx2.ConnectError, httpx2.ConnectTimeout, httpx2.PoolTimeout
LONGEST_WAIT = 120
"""If Retry-After asks for more seconds than this, the error is raised instead."""


class WakefulError(Exception):
    """The server refused a request. `code` is a word such as `invalid` or `over_limit`."""

    def __init__(self, status: int, code: str, detail: str, fields: dict[str, list[str]]) -> None:
        super().__init__(status, code, detail, fields)
        self.status, self.code, self.detail, self.fields = status, code, detail, fields

    def __str__(self) -> str:
        return f"{self.status} {self.code}: {self.detail}"


@dataclass(frozen=True)
class Call(Generic[T]):
    method: str
    path: str
    body: Any = None
    query: Mapping[str, Any] = field(default_factory=dict)
    headers: Mapping[str, str] = field(default_factory=dict, repr=False)
    can_repeat: bool = True
    """True if the request is idempotent, and so safe to retry."""
    waits: float = 0
    """The seconds for which the server may hold the request open. They extend the timeout."""
    read: Callable[[httpx2.Response], T] = field(default=lambda response: json_of(response))

    def wait_after(
        self, failure: httpx2.Response | httpx2.TransportError, tries: int
    ) -> float | None:
        """Return the seconds to wait before a retry, or None if the request must not be retried."""
        back_off = min(0.25 * 2.0**tries, 10) * random.uniform(0.5, 1)
        if isinstance(failure, httpx2.TransportError):
            return back_off if self.can_repeat or isinstance(failure, NEVER_SENT) else None
        status, asked = failure.status_code, failure.headers.get("Retry-After", "")
        # A 429 without Retry-After is a quota, which waiting doesn't lift.
        if not ((status == 429 and asked) or (status in (502, 503, 504) and self.can_repeat)):
            return None
        seconds = int(asked) if asked.isdecimal() else back_off
        return seconds if seconds <= LONGEST_WAIT else None

    def after(self, page: httpx2.Response) -> Self | None:
        """Return the request for the next page, or None after the last.

        Only the link's cursor is used, so that the key is never sent to another address.
        """
        if not (link := page.links.get("next")):
            return None
        return replace(
            self, query={**self.query, "cursor": httpx2.URL(link["url"]).params["cursor"]}
        )


def json_of(response: httpx2.Response) -> Any:
    if response.is_success:
        return response.json() if response.content else None
    try:
        said = response.json()
        error = WakefulError(
            response.status_code, said["error"], said["detail"], said.get("fields", {})
        )
    except (ValueError, LookupError, TypeError):  # The answer came from a proxy, not Wakeful.
        error = WakefulError(response.status_code, "unknown", response.text[:200], {})
    raise error

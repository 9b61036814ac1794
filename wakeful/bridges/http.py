"""HTTP requests to a chat service. Errors never quote the URL, which may contain a token."""

import json
from typing import Any, NamedTuple

from wakeful.bridges.base import Json, NoAnswer
from wakeful.runners.http import CallFailed, fetch, retry_after

LARGEST_ANSWER = 64 * 2**20
USUAL_WAIT = 5


class Answer(NamedTuple):
    status: int
    body: Json
    """Empty if the body is not a JSON object, as with a proxy's error page."""
    wait: float


async def request(title: str, method: str, url: str, seconds: float = 20, **more: Any) -> Answer:
    try:
        response = await fetch(method, url, LARGEST_ANSWER, seconds=seconds, **more)
    except CallFailed as error:
        reason = f"{title} can't be reached ({error})."
        raise NoAnswer(reason, is_surely_undone=error.was_never_sent) from None
    try:
        body = json.loads(response.body)
    except ValueError:
        body = None
    wait = retry_after(response.headers) or USUAL_WAIT
    return Answer(response.status, body if isinstance(body, dict) else {}, wait)

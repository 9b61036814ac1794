"""One request to a service. Its URL may hold a token, so no error quotes it."""

from typing import Any, NamedTuple

import aiohttp

from wakeful.bridges.base import Json, NoAnswer
from wakeful.runners.http import NEVER_CONNECTED, retry_after, shared_session

USUAL_WAIT = 5


class Answer(NamedTuple):
    status: int
    body: Json
    """Empty if it is no JSON object, as when a proxy speaks."""
    wait: float


async def request(title: str, method: str, url: str, seconds: float = 20, **more: Any) -> Answer:
    timeout = aiohttp.ClientTimeout(total=seconds, connect=seconds / 2)
    more |= {"timeout": timeout, "allow_redirects": False}
    try:
        async with shared_session(url).request(method, url, **more) as response:
            wait = retry_after(response.headers) or USUAL_WAIT
            return Answer(response.status, await _body_of(response), wait)
    except (aiohttp.ClientError, TimeoutError) as error:
        is_unsent = isinstance(error, NEVER_CONNECTED)
        reason = f"{title} can't be reached ({type(error).__name__})."
        raise NoAnswer(reason, is_surely_undone=is_unsent) from None


async def _body_of(response: aiohttp.ClientResponse) -> Json:
    try:
        body = await response.json(content_type=None)
    except ValueError:
        return {}
    return body if isinstance(body, dict) else {}

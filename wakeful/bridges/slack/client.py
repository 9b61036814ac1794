"""The client of Slack's Web API."""

import asyncio
import json
from collections import defaultdict
from collections.abc import AsyncIterator, Awaitable, Callable
from typing import Any

from wakeful.bridges.base import Gone, Json, NoAnswer, Outage, Refused
from wakeful.bridges.http import request
from wakeful.bridges.models import Bot
from wakeful.errors import quote

TEMPORARY = "internal_error", "fatal_error", "service_unavailable", "request_timeout"
GONE = "channel_not_found", "not_in_channel", "is_archived"
SIGNED_OUT = "invalid_auth", "not_authed", "token_revoked", "token_expired", "account_inactive"


Call = Callable[..., Awaitable[Json]]


async def call(bot: Bot, method: str, **arguments: Any) -> Json:
    """Call a Web API method. Arguments are form-encoded, since every method accepts that."""
    token = bot.socket_token if method.startswith("apps.") else bot.token
    form = {name: v if isinstance(v, str) else json.dumps(v) for name, v in arguments.items()}
    url, headers = f"{bot.server}/api/{method}", {"Authorization": f"Bearer {token}"}
    status, body, wait = await request("Slack", "POST", url, data=form, headers=headers)
    if body.get("ok"):
        return body
    error = str(body.get("error", ""))
    reason = f"Slack answered {method} with {quote(error) if error else status}."
    if status == 429 or error in ("ratelimited", "rate_limited"):
        raise NoAnswer(reason, wait, is_surely_undone=True)
    if error in SIGNED_OUT:
        advice = "Check the tokens, and run `wakeful slack login`."
        raise NoAnswer(f"{reason} {advice}", 5, is_surely_undone=True)
    if error in GONE:
        raise Gone(reason)
    raise Refused(reason) if error and error not in TEMPORARY and status < 500 else Outage(reason)


class RetryingCaller:
    """Retries calls through a rate limit or an outage.

    Slack's limits are per method, so the callers of one method queue, and other methods don't wait.
    """

    def __init__(self) -> None:
        self.turns: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)

    async def call(self, bot: Bot, method: str, **arguments: Any) -> Json:
        async with self.turns[method]:
            while True:
                try:
                    return await call(bot, method, **arguments)
                except NoAnswer as error:
                    await asyncio.sleep(error.wait)


async def pages(
    bot: Bot, method: str, key: str, by: Call = call, **arguments: Any
) -> AsyncIterator[list[Any]]:
    while True:
        page = await by(bot, method, limit=200, **arguments)
        yield page.get(key) or []
        cursor = (page.get("response_metadata") or {}).get("next_cursor")
        if not cursor:
            return
        arguments["cursor"] = cursor


async def every(bot: Bot, method: str, key: str, **arguments: Any) -> list[Any]:
    return [each async for page in pages(bot, method, key, **arguments) for each in page]

import json
from collections.abc import AsyncIterator
from typing import Any

from wakeful.bridges.base import Json, NoAnswer, Refused
from wakeful.bridges.http import request
from wakeful.bridges.models import Bot
from wakeful.errors import quote

PASSING = "internal_error", "fatal_error", "service_unavailable", "request_timeout"
SIGNED_OUT = "invalid_auth", "not_authed", "token_revoked", "token_expired", "account_inactive"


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
    raise Refused(reason) if error and error not in PASSING and status < 500 else NoAnswer(reason)


async def pages(bot: Bot, method: str, key: str, **arguments: Any) -> AsyncIterator[list[Any]]:
    while True:
        page = await call(bot, method, limit=200, **arguments)
        yield page.get(key) or []
        if not (cursor := (page.get("response_metadata") or {}).get("next_cursor")):
            return
        arguments["cursor"] = cursor


async def every(bot: Bot, method: str, key: str, **arguments: Any) -> list[Any]:
    return [each async for page in pages(bot, method, key, **arguments) for each in page]
